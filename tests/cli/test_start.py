"""`memkb start`: what it shows a new user, and what it does only when they agree."""

from pathlib import Path

import pytest
from support import transcripts as t
from support.folder import Folder, repository
from support.models import Program
from support.terminal import answering, typing

from memkb.review import replay


@pytest.fixture
def app(tmp_path):
    """A repository with no base."""
    return repository(tmp_path / "app")


def past_sessions(app, *sessions):
    """Put sessions where the client keeps them."""
    for day, calls in enumerate(sessions, 1):
        text = t.claude(calls, cwd=str(app.path), session=f"s{day}", day=day)
        Folder(Path.home()).write(f".claude/projects/app/s{day}.jsonl", text)


def test_it_shows_each_lesson_and_enter_approves_no_one_off(app):
    past_sessions(app, t.PODS + t.DIFF, t.PODS)
    repeated, once, *_ = answering(app, "memkb start", "]: ", ["", "", "n"])
    assert all(text in repeated for text in (t.PODS[0][0], t.PODS[1][0], "would have stopped 2"))
    assert t.DIFF[0][0] in once
    assert "seen only once" in once
    assert [name[:2] for name in app.ids() + app.ids("proposed")] == ["ku", "gh"]


def test_with_no_terminal_it_approves_and_installs_nothing(app):
    past_sessions(app, t.PODS, t.PODS)
    assert "Next: `memkb install`" in app.memkb("start")
    assert app.ids() == []
    assert not Path.home().joinpath(".claude/settings.json").exists()


def test_yes_approves_no_risk_and_turns_no_repair_on(app):
    past_sessions(app, t.PODS + t.SUDO)
    assert "To turn that on" in typing(app, "", "start", "--yes").stdout
    assert [name[:2] for name in app.ids() + app.ids("proposed")] == ["ku", "do"]
    assert Path.home().joinpath(".claude/skills/memkb-learn/SKILL.md").exists()


def test_it_offers_teaching_and_yes_does_not_agree(app):
    past_sessions(app, [t.PODS[0]])
    mine = Program()
    assert "memkb teach --with mine" in typing(app, "", "start", "--yes").stdout
    assert mine.requests == []

    words = {"title": "kubectl get has no --all", "cause": "It is gone.", "tip": "Use -A."}
    trigger = {"program": "kubectl", "has": ["--all"]}
    mine = Program([{"families": [app.family("kubectl")], **words, "trigger": trigger}])
    assert "tokens in" in typing(app, "n\ny\n", "start").stdout
    assert len(mine.requests) == len(app.ids("proposed")) == 1
    app.memkb("start", "--yes")
    assert app.ids() == []  # a model wrote it


def test_it_does_not_ask_for_hooks_that_are_there(app):
    past_sessions(app, t.PODS)
    app.memkb("install", "claude-code")
    assert "Your agents now learn as they work" in app.memkb("start")


def test_enter_approves_no_guard_that_would_have_blocked_good_calls(app, monkeypatch):
    past_sessions(app, t.PODS, t.PODS)
    monkeypatch.setattr(replay.Past, "counts", lambda *lesson: {"stopped": 2, "blocked": 1})
    assert "would have blocked good calls" in typing(app, "\nn\nn\n", "start").stdout
    assert app.ids() == []
