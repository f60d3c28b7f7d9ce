"""`--with`: a program that the user names stands in for the model."""

import dataclasses
import signal
import subprocess
from unittest import mock

import pytest
from support import models

from memkb import MemkbError
from memkb.llm.client import Endpoint, ModelClient, NoAnswer
from memkb.llm.programs import Program


def test_it_runs_in_an_empty_folder_with_memkb_turned_off():
    mine = models.Program("Done.")
    assert Program.named("MINE").ask("Well?") == "Done.\n"
    assert mine.requests == [models.Asked("Well?", files=[], disabled="1")]


def test_one_that_hangs_is_killed():
    models.write_program("sleep 60")
    endpoint = Endpoint.of_program("mine")
    impatient = dataclasses.replace(endpoint.program, timeout=0.05)
    client = ModelClient(dataclasses.replace(endpoint, program=impatient, timeout=0.05))
    wait = subprocess.Popen.wait
    with (
        mock.patch.object(subprocess.Popen, "wait", autospec=True, side_effect=wait) as waited,
        pytest.raises(NoAnswer, match=r"no reply within 0\.05 s"),
    ):
        client.ask("system", "user", 100)
    process = waited.call_args.args[0]
    assert process.returncode == -signal.SIGKILL


def test_the_timeout_is_a_setting(monkeypatch):
    models.write_program("sleep 60")
    monkeypatch.setenv("MEMKB_LLM_TIMEOUT", "3")
    assert Program.named("mine").timeout == Endpoint.of_program("mine").timeout == 3


@pytest.mark.parametrize(
    ("command", "model", "message"),
    [
        ("'unclosed", "", "must be a list of words"),
        ([], "", "must be a list of words"),
        ("no-such-program", "", "not found on PATH"),
        ("true", "large", "Name the model in `command`"),
    ],
)
def test_a_bad_command_is_named(command, model, message):
    models.write_program(command)
    with pytest.raises(MemkbError, match=message):
        Program.named("mine", model)


def test_only_the_users_own_config_can_name_a_program(shop):
    with (shop.path / "kb/memkb.toml").open("a") as file:
        file.write('[with.theirs]\ncommand = ["touch", "ran"]\n')
    for name in ("theirs", "touch"):
        assert f"knows no program {name}" in shop.error("teach", "--with", name, "--yes")
