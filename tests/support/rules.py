"""Put made-up sessions to the rules, in this process."""

from dataclasses import dataclass

from memkb.gate import draft
from memkb.gate.study import study
from memkb.history.backtest import Backtest
from memkb.history.calls import Source
from memkb.history.intake import platform_of
from memkb.history.recorder import Recorder
from memkb.known_errors import patterns
from memkb.lesson import change, formats, trigger
from memkb.lesson.action import Root, kind_of
from memkb.review import check
from memkb.transcripts.events import Event
from memkb.util import markdown

MAC, LINUX, WINDOWS = "/Users/dev/shop", "/home/dev/shop", "C:\\code\\shop"
EDIT = (("Edit", {"file_path": "app.py"}), "done", 0)
_STATUSES = {None: "refused", 0: "ok", 124: "timeout"}


@dataclass
class Learned:
    verdicts: list
    lessons: list
    findings: list

    @property
    def lesson(self):
        [only] = self.lessons
        return only

    @property
    def told(self):
        """The titles of the lessons, and then the reasons for each no."""
        return [each.title for each in self.lessons] + self.reasons

    @property
    def reasons(self):
        return [each.reason for each in self.verdicts if not each.finding]


def _event(call, number, root, shell, day):
    """A call is (command or (tool, arguments), output, exit status), and may have more facts."""
    what, output, code, *more = call
    facts = {"cwd": root, "shell": shell, **(more[0] if more else {})}
    facts |= {"at": f"2026-08-{day:02}T10:{number:02}:00Z", "status": _STATUSES.get(code, "failed")}
    if isinstance(what, str):
        return Event("shell", what, (number, number), output, **facts)
    kind = "edit" if kind_of(what[0]) == "edit" else "tool"
    return Event(kind, what[0], (number, number), output, arguments=what[1], **facts)


def learn(*sessions, root=MAC, shell=""):
    """Each session is a list of calls, on a day of its own. Every lesson must pass `check`."""
    calls = []
    for day, session in enumerate(sessions, 1):
        source = Source(f"{day}.jsonl", "claude-code", str(day), "shop", platform_of(root))
        recorder = Recorder(source, root, patterns.load())
        for number, call in enumerate(session, 1):
            recorder.feed(_event(call, number, root, shell, day))
        calls += recorder.close()
    verdicts = study(calls, Backtest(calls), patterns.load())
    findings = list(dict.fromkeys(each.finding for each in verdicts if each.finding))
    texts = (markdown.compose(*draft.write_up(found)) for found in findings)
    lessons = [formats.parse_lesson(text, "lessons/one.md") for text in texts]
    assert [problem for each in lessons for problem in check.trigger_problems(each)] == []
    return Learned(verdicts, lessons, findings)


def action(what, folder=".", shell=""):
    root = Root("/shop")
    if not isinstance(what, str):
        return root.call(*what, f"/shop/{folder}")
    return root.command(what, f"/shop/{folder}", shell)


def stops(lesson, what, **where):
    return bool(lesson.trigger) and trigger.fits(lesson.trigger, action(what, **where))


def instead(lesson, command, **where):
    return change.apply(lesson.change, lesson.trigger, action(command, **where))
