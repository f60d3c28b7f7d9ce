"""Which calls a trigger fits. What `prefilter` asks for must be in each of them."""

import pytest
from support.actions import PATCH, sh, tool

from memkb.lesson import front_matter, prefilter, trigger
from memkb.lesson.action import Action, Root
from memkb.shell.words import rough_words

ALL = {"program": "kubectl", "args": ["get"], "has": ["--all"]}
VENDOR = {"tool": "edit", "paths": ["vendor"]}
ISSUE = {"tool": "mcp__tracker__create_issue", "matches": '"note":'}


@pytest.mark.parametrize(
    ("form", "action", "fits"),
    [
        (VENDOR, tool("Edit", file_path="/srv/shop/vendor/x.sh"), True),
        (VENDOR, tool("write_file", file_path="vendor/deep/x.sh"), True),
        (VENDOR, tool("apply_patch", command=PATCH), True),
        (VENDOR, tool("edit", filePath="./src/../vendor/x.sh"), True),
        (VENDOR, tool("Read", file_path="vendor/x.sh"), False),
        (VENDOR, tool("Edit", file_path="vendored/x.sh"), False),
        (VENDOR, tool("Edit", file_path="/srv/shop-old/vendor/x.sh"), False),
        (VENDOR, tool("Edit", file_path="a.sh", new_string="vendor/x.sh"), False),
        (VENDOR, Root("D:\\shop").call("Edit", {"file_path": "d:\\shop\\vendor\\x"}), True),
        ({"tool": "search", "paths": ["**/app.yml"]}, tool("Glob", pattern="**/app.yml"), True),
        ({"tool": "read", "paths": ["*.env"]}, tool("view", path="deep/a.env"), False),
        ({"tool": "*", "paths": ["app/[id]"]}, sh("cat 'app/[id]/page.ts'"), True),
        ({"paths": ["web/*.lock"]}, sh("rm yarn.lock", "web"), True),
        ({"paths": ["web/*.lock"]}, sh("cd web && echo > a.lock"), True),
        ({"paths": ["web/*.lock"]}, sh("rm yarn.lock"), False),
        (ISSUE, tool("mcp__tracker__create_issue", note="x"), True),
        (ISSUE, tool("tracker-create_issue", note="x"), True),
        (ISSUE, tool("mcp_tracker_create_issue", note="x"), True),
        (ISSUE, tool("mcp__tracker__create_issue", title="note"), False),
        ({"tool": "*create_*"}, tool("MCP:create_issue"), True),
        ({"matches": r"push .*\bmain"}, sh("make && git push origin main"), True),
        ({"matches": r"push .*\bmain"}, sh("cat > a <<EOF\ngit push origin main\nEOF"), False),
        ({"matches": "main"}, tool("Read", file_path="main"), False),
        ({"program": "git", "matches": "main"}, sh("git push; echo main"), False),
        ({"program": "git", "matches": "main$"}, sh("git push o main; ls"), True),
        ({"matches": r"cd \$REPO"}, sh("cd /srv/shop && ls"), True),
        ({"matches": "cd $REPO"}, sh("cd /srv/shop && ls"), True),
        ({"program": "./gradlew clean"}, sh("./gradlew clean"), True),
        ({"program": "npm install"}, sh("npm test"), False),
        ({"marks": ["root-path"]}, sh("git -C .. add web/a.js", "web"), False),
        ({"tool": "edit", "marks": ["and-or"]}, tool("Edit", file_path="a && b"), False),
        ({"matches": "main", "outside_quotes": True}, sh("git push origin main"), True),
        ({"matches": "main", "outside_quotes": True}, sh("git commit -m 'main'"), False),
        ({"tool": "Read"}, tool("Grep", pattern="x"), False),
        ({"matches": "npm ", "cwd": "."}, sh("npm test"), True),
        ({"matches": "npm ", "cwd": "."}, sh("cd web && npm test"), False),
        ({"matches": "npm ", "cwd": "."}, sh("cd /srv/shop && npm test", "web"), True),
        ({"matches": "cd web", "cwd": "**"}, sh("cd web", "web"), True),
        ({"matches": "cd web", "cwd": "**"}, sh("cd web"), False),
    ],
)
def test_what_a_trigger_fits(form, action, fits):
    form = front_matter.read_trigger(form)
    assert trigger.fits(form, action) == fits
    assert not fits or any(needle in action.haystack for needle in prefilter.needles(form))


@pytest.mark.parametrize(
    "line",
    [
        "kubectl get pods --all",
        "cd x && kubectl get pods --all | head",
        "A=1 sudo -u ops timeout 5 /usr/bin/kubectl get pods --all=true 2>&1",
        "echo $(kubectl get pods --all)",
        "bash -lc 'kubectl get pods --all'",
        "kubectl -n prod get pods --all",
        "mise exec -- kubectl get pods --all",
        "for n in a b; do\n  kubectl get pods \\\n    --all\ndone",
        "cat <<EOF; ls\ntext\nEOF\nkubectl get pods --all",
    ],
)
def test_a_trigger_sees_through_the_shell(line):
    assert trigger.fits(ALL, Action(line))
    assert prefilter.key_word(ALL) in rough_words(line)


@pytest.mark.parametrize(
    "line",
    [
        "kubectl get pods --all-namespaces",
        "kubectl delete pods --all",
        "echo kubectl get pods --all",
        "git commit -m 'kubectl get pods --all'",
        "cat > a <<'A' && cat <<B\nkubectl get pods --all\nA\nkubectl get pods --all\nB",
        "# kubectl get pods --all",
        "kubectl get pods; ls --all",
        "kubectl get pods --all --help",
        "kubectl get pods -- --all",
        "ssh box kubectl get pods --all",
    ],
)
def test_a_trigger_leaves_other_commands_alone(line):
    assert not trigger.fits(ALL, Action(line))


@pytest.mark.parametrize(
    ("line", "fires"),
    [
        ("python a.py", True),
        ("uv run python a.py", False),
        (".venv/bin/python a.py", False),
        ("source .venv/bin/activate && python a.py", False),
        ("conda activate shop && python a.py", False),
        ("which python && python a.py", False),
    ],
)
def test_a_missing_program_is_only_guarded_where_nothing_supplies_it(line, fires):
    form = {"program": "python", "missing": True}
    assert trigger.fits(form, Action(line)) == fires
    assert not trigger.fits(form, Action(line), is_there=lambda program: True)


@pytest.mark.parametrize(
    ("line", "cwd", "fires"),
    [
        ("go build", ".", True),
        ("go build", "src", False),
        ("cd src && go build", ".", False),
        ("cd .. && go build", "src", True),
    ],
)
def test_a_folder_in_a_trigger_follows_cd(line, cwd, fires):
    assert bool(trigger.fits({"program": "go", "cwd": "."}, Action(line, cwd=cwd))) == fires


def test_a_trigger_for_the_sandbox_lets_an_elevated_call_pass():
    form = {"program": "make", "sandboxed": True}
    action = sh("make fetch")
    assert trigger.fits(form, action)
    action.is_elevated = True
    assert not trigger.fits(form, action)


def test_a_trigger_for_a_container_fits_only_what_runs_in_it():
    form = {"program": "psql", "inside": "shop-*"}
    assert trigger.fits(form, sh("docker exec -u me shop-db psql"))
    assert not trigger.fits(form, sh("docker exec other-db psql"))
    assert not trigger.fits(form, sh("psql"))


def test_a_path_may_repeat_its_folder_if_that_has_such_a_subfolder():
    form = {"marks": ["root-path"]}
    action = sh("pytest tests/a.py", "tests/e2e")
    assert trigger.fits(form, action)
    assert not trigger.fits(form, action, is_there=lambda path: path == "./tests/e2e/tests")
