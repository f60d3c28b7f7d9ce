"""The GitHub workflows that `memkb init --workflow` writes."""

import pytest
import yaml

from memkb.errors import MemkbError
from memkb.store.workflows import public_source


def test_init_writes_workflows_that_need_no_variable_and_warns_of_public_pages(shop):
    source = "git+https://forge.test/acme/memkb@v1"
    both = ("--workflow", "pages", "--workflow", "check")
    assert "no credentials" in shop.error("init", *both, "--source", "https://a:hunter2xyz@b.test")
    assert "may be public" in shop.call("init", *both, "--source", source).stderr
    for name in ("pages", "check"):
        text = (shop.path / f".github/workflows/memkb-{name}.yml").read_text()
        workflow = yaml.safe_load(text)
        step = next(s for s in workflow["jobs"][name]["steps"] if "memkb check" in s.get("run", ""))
        assert step["env"]["MEMKB_KB"] == "kb" and f"|| '{source}'" in text
    triggers = workflow[True]  # YAML reads `on` as a truth value
    assert triggers["pull_request"]["paths"] == ["kb/**", ".github/workflows/memkb-check.yml"]


@pytest.mark.parametrize(("from_fork", "status"), [("true", 0), ("false", 1)])
def test_a_check_workflow_with_no_source_warns_a_fork_and_fails_for_the_team(
    shop, from_fork, status
):
    shop.memkb("init", "--workflow", "check")
    workflow = yaml.safe_load((shop.path / ".github/workflows/memkb-check.yml").read_text())
    script = workflow["jobs"]["check"]["steps"][-1]["run"]
    done = shop.run("bash", "-e", "-c", script, SOURCE="", FROM_FORK=from_fork, status=None)
    assert bool(done.returncode) == bool(status) and "this workflow" in done.stdout + done.stderr


@pytest.mark.parametrize("source", ["https://me:" + "x7Kp2" * 3 + "@git.test/memkb", "${{ x }}"])
def test_a_workflows_source_must_be_plain_and_public(source):
    with pytest.raises(MemkbError, match="MEMKB_SOURCE"):
        public_source(source)
