"""`memkb pr` through the real gh and glab, against a mock forge. Run by `make test-forges`."""

import json
import os
from pathlib import Path

import pytest
from support import transcripts as t
from support.folder import Folder, repository
from support.forge import TOKENS, Answer, Forge, invalid

pytestmark = pytest.mark.forges

PUBLIC = {"gh": "github.com", "old gh": "github.com", "glab": "gitlab.com"}
OWN = "code.acme.test"
QUIET = {
    "GH_NO_UPDATE_NOTIFIER": "1",
    "GH_TELEMETRY": "false",
    "GLAB_CHECK_UPDATE": "false",
    "GLAB_SEND_TELEMETRY": "false",
    "DO_NOT_TRACK": "1",
}
every_tool = pytest.mark.parametrize("tool", PUBLIC)


def log_in(kind, host):
    """The settings that `auth login` leaves where there is no keyring."""
    name, settings = {
        "github": ("gh/hosts.yml", {host: {"user": "dana", "oauth_token": TOKENS[kind]}}),
        "gitlab": ("glab-cli/config.yml", {"hosts": {host: {"token": TOKENS[kind]}}}),
    }[kind]
    Folder(Path.home() / ".config").write(name, json.dumps(settings)).chmod(0o600)


@pytest.fixture
def start(tool, tmp_path, monkeypatch):
    """Makes a forge of the tool's kind, and a clone with one proposal. Both tools are on PATH."""
    folders = [str(tmp_path / "forge"), os.environ["TEST_FORGES"], os.environ["PATH"]]
    if tool == "old gh":
        if not Path(os.environ["TEST_OLD_GH"], "gh").exists():
            pytest.skip("apt gave no gh")
        folders.insert(0, os.environ["TEST_OLD_GH"])
    kind, other = ("gitlab", "github") if tool == "glab" else ("github", "gitlab")
    forges = []

    def start(host=PUBLIC[tool], path="acme/shop", fork="", logged_in=True):
        forges.append(forge := Forge(tmp_path / "forge", kind, host))
        for name, value in (QUIET | forge.env | {"PATH": os.pathsep.join(folders)}).items():
            monkeypatch.setenv(name, value)
        log_in(other, f"{other}.com")
        if logged_in:
            log_in(kind, host)
        shop = repository(tmp_path / "shop", forge.create(path))
        shop.git("branch", "-m", "trunk")
        shop.kb.init(review="pr")
        shop.git("push", "-q", "origin", "trunk")
        if fork:
            shop.git("remote", "rename", "origin", "upstream")
            shop.git("remote", "add", "origin", forge.create(fork))
            shop.git("push", "-q", "origin", "trunk")
        shop.live(t.PODS)
        return forge, shop

    yield start
    for forge in forges:
        forge.shutdown()
        forge.server_close()
        assert {token for *_, token in forge.calls} <= {TOKENS[kind], ""}
        assert {host for host, *_ in forge.calls} <= {forge.host, f"api.{forge.host}"}


def opens_and_updates(forge, shop, source="acme/shop", target="acme/shop", **env):
    """Returns the one request that the forge has after two runs."""
    first = shop.json("pr", "--yes", **env)
    arrived = [dict(each) for each in forge.requests]
    assert (first["problem"], len(arrived)) == ("", 1)
    shop.live(t.DIFF, day=2)
    second = shop.json("pr", "--yes", **env)
    assert (second["problem"], len(forge.requests)) == ("", 1)
    for result, request in ((first, arrived[0]), (second, forge.requests[0])):
        wanted = {key: result[key] for key in ("branch", "title", "body", "url")}
        wanted |= {"source": source, "target": target, "base": "trunk"}
        assert result["opened"] and {key: request[key] for key in wanted} == wanted
    assert second["title"] == f"memkb: {len(first['lessons']) + 1} lessons"
    return forge.requests[0]


def by_hand(forge, shop):
    """The warning and the page of a run that pushes the branch and opens nothing."""
    done = shop.run("memkb", "pr", "--yes")
    assert not forge.requests and "memkb/proposals-" in forge.branches("acme/shop")[0]
    page, _, text = done.stdout.partition("Open a pull request at ")[2].partition(
        " with this text:"
    )
    assert "memkb: kubectl" in text and t.PODS[1][0] in text
    return done.stderr, page


@every_tool
def test_a_request_is_opened_and_then_updated(start):
    request = opens_and_updates(*start(), CLICOLOR_FORCE="1", GH_FORCE_TTY="1")
    assert t.PODS[1][0] in request["body"] and t.DIFF[1][0] in request["body"]


@pytest.mark.parametrize(
    ("tool", "path"), [("gh", "acme/gitlab-tools"), ("glab", "Acme/Platform/github-tools")]
)
def test_the_host_decides_and_the_path_may_be_any(start, path):
    forge, shop = start(path=path)
    assert opens_and_updates(forge, shop, path, path)


@every_tool
def test_a_fork_asks_upstream_and_lets_its_reviewers_edit(start):
    assert opens_and_updates(*start(fork="Dana/my-shop"), source="Dana/my-shop")["editable"]


@pytest.mark.parametrize("tool", ["gh"])
def test_a_fork_within_the_organisation(start):
    assert not opens_and_updates(*start(fork="acme/lab"), source="acme/lab")["editable"]


@pytest.mark.parametrize("tool", ["gh", "glab"])
def test_a_project_that_has_moved(start):
    forge, shop = start()
    forge.move("acme/shop", "apex/store")
    assert "/apex/store/" in opens_and_updates(forge, shop, "apex/store", "apex/store")["url"]


@pytest.mark.parametrize(
    ("tool", "alias"), [("gh", "github.com-work"), ("glab", "work"), ("glab", "altssh.gitlab.com")]
)
def test_a_name_that_only_ssh_knows(start, alias):
    forge, shop = start()
    (forge.folder / alias).symlink_to(forge.host)
    shop.git("remote", "set-url", "origin", f"git@{alias}:acme/shop.git")
    assert f"//{alias}/" not in opens_and_updates(forge, shop)["body"]


@every_tool
def test_the_login_tells_what_a_companys_host_is(start, tool):
    """Neither a pipeline file nor a token that is for any host does."""
    forge, shop = start(OWN)
    if tool != "glab":
        shop.write(".gitlab-ci.yml", "")
    stray = "GH_ENTERPRISE_TOKEN" if tool == "glab" else "GITLAB_TOKEN"
    assert OWN in opens_and_updates(forge, shop, **{stray: "for-another-host"})["url"]


@pytest.mark.parametrize("tool", ["gh", "glab"])
def test_a_token_in_the_environment_counts_for_the_host_named_there(start, tool):
    forge, shop = start(OWN, logged_in=False)
    names = ("GH_HOST", "GH_ENTERPRISE_TOKEN") if tool == "gh" else ("GITLAB_HOST", "GITLAB_TOKEN")
    env = dict(zip(names, (OWN, TOKENS[forge.kind]), strict=True))
    assert OWN in opens_and_updates(forge, shop, **env)["url"]


@pytest.mark.parametrize("tool", ["glab"])
def test_nobody_is_logged_in_to_a_companys_host(start, monkeypatch):
    forge, shop = start(OWN, logged_in=False)
    monkeypatch.setenv("GITLAB_TOKEN", "for-another-host")
    warning, page = by_hand(forge, shop)
    assert f"Neither gh nor glab is logged in to {OWN}" in warning
    assert (page, forge.calls) == (f"https://{OWN}/acme/shop", [])


@every_tool
def test_nobody_is_logged_in_to_a_public_forge(start, tool):
    warning, page = by_hand(*start(logged_in=False))
    assert f"`{tool.split()[-1]} auth login --hostname {PUBLIC[tool]}`" in warning
    assert page.startswith(f"https://{PUBLIC[tool]}/acme/shop/")


@pytest.mark.parametrize("tool", ["gh"])
def test_no_forge_hears_of_a_remote_that_is_a_folder(start):
    forge, shop = start()
    shop.git("remote", "set-url", "origin", forge.folder / "github.com/acme/shop.git")
    result = shop.json("pr", "--yes")
    assert (result["pushed"], result["problem"], result["url"], forge.calls) == (True, "", "", [])


@pytest.mark.parametrize("tool", ["gh"])
def test_ninety_lessons_with_long_errors_fit(start):
    forge, shop = start()
    calls = []
    for n in range(89):
        name = f"tool{chr(97 + n // 26)}{chr(97 + n % 26)}"
        error = f"error: unknown flag: --all for {name}, " + "which no – version has had, " * 40
        calls += [
            (f"{name} get pods --all", error, 1),
            (f"{name} get pods --all-namespaces", "ok", 0),
        ]
    shop.live(calls, day=3)
    request = opens_and_updates(forge, shop)
    assert request["title"] == "memkb: 91 lessons" and 30_000 < len(request["body"]) <= 65_536
    assert "[lesson](" not in request["body"]  # it had to be shortened


@pytest.mark.parametrize(
    ("tool", "refusal", "reason"),
    [
        ("gh", invalid(message="No commits"), "Validation Failed: No commits"),
        ("old gh", invalid(field="head", code="invalid"), "Validation Failed: head invalid"),
        ("gh", Answer(403, {"message": "Resource not accessible"}), "Resource not accessible"),
        ("glab", Answer(403, {"message": "403 Forbidden"}), "403 Forbidden"),
        ("glab", Answer(422, {"message": {"base": ["is not a fork"]}}), "base is not a fork"),
    ],
)
def test_a_refusal_gives_its_reason_and_the_text(start, tool, refusal, reason):
    forge, shop = start(OWN)
    forge.refusal = refusal
    warning, page = by_hand(forge, shop)
    assert f"{OWN} refused the request" in warning and warning.endswith(f": {reason}\n")
    form = "-/merge_requests/new?" if tool == "glab" else "compare/trunk...memkb/proposals-"
    assert page.startswith(f"https://{OWN}/acme/shop/{form}")
    forge.refusal = None
    assert shop.json("pr", "--yes")["url"] == forge.requests[0]["url"]
