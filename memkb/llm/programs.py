"""A program on this machine as the model: the user's own logged-in client, or any that they name."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from dataclasses import dataclass

from memkb import clients
from memkb.clients.protocol import Client
from memkb.env import paths, variables
from memkb.env.config import user_config
from memkb.errors import MemkbError
from memkb.util.text import one_line, plain
from memkb.util.types import Json

TIMEOUT = 600  # seconds for one reply
# The real instructions go in on stdin with the rest: a command line is short, and others can see it.
_SYSTEM = "Follow the instructions at the start of the message, and reply with nothing else."


class ProgramError(Exception):
    """It gave no reply. The message says why."""


def _configured() -> dict[str, Json]:
    """The tables `[with.NAME]`, which only the user's own config can hold."""
    tables = user_config().get("with")
    named = tables.items() if isinstance(tables, dict) else ()
    return {
        name.lower(): {key.lower(): value for key, value in table.items()}
        for name, table in named
        if isinstance(table, dict)
    }


def installed() -> list[str]:
    """The names that `--with` would accept here, the user's own programs first."""
    own = [name for name, table in _configured().items() if table.get("command")]
    return list(dict.fromkeys([*own, *filter(shutil.which, clients.headless())]))


def _words(command: object, where: str) -> list[str]:
    with contextlib.suppress(ValueError):
        words = shlex.split(command) if isinstance(command, str) else command
        if isinstance(words, list) and words and all(isinstance(word, str) for word in words):
            return words
    raise MemkbError(f"`command` in {where} must be a list of words. Correct it.")


@dataclass(frozen=True)
class Program:
    name: str
    argv: tuple[str, ...]
    timeout: int
    client: Client | None
    model: str

    @staticmethod
    def named(name: str, model: str = "") -> "Program":
        name = name.lower()
        if name in clients.CLIENTS and clients.get(name).is_headless:
            name = clients.get(name).program
        settings, client = _configured().get(name, {}), clients.headless().get(name)
        where = f"[with.{name}] of {paths.user_dir('config', 'config.toml')}"
        timeout = str(variables.get("llm_timeout") or settings.get("timeout", TIMEOUT))
        if not timeout.isdecimal() or not int(timeout):
            raise MemkbError(
                f"MEMKB_LLM_TIMEOUT (or `timeout` in {where}) must be a number of seconds. Correct it."
            )
        if "command" in settings:
            if model:
                raise MemkbError(
                    f"--model is for {', '.join(clients.headless())}. Name the model in `command` in {where}."
                )
            client, (program, *arguments) = None, _words(settings["command"], where)
        elif client:
            model = model or str(settings.get("model", ""))
            program, arguments = name, client.headless_arguments(_SYSTEM)
            arguments += ["--model", model] if model else []
        else:
            raise MemkbError(
                f"memkb knows no program {name}. Use {', '.join(clients.headless())}, or give a `command` in {where}."
            )
        if not (found := shutil.which(os.path.expanduser(program))):
            raise MemkbError(
                f"{program} was not found on PATH. Install it, or name another program."
            )
        return Program(name, (os.path.abspath(found), *arguments), int(timeout), client, model)

    def _run(self, prompt: str) -> tuple[int, str, str]:
        """In an empty folder, so that it finds no project's files or settings."""
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            process = subprocess.Popen(
                self.argv,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=scratch,
                env=os.environ | {"MEMKB_DISABLE": "1", "PWD": scratch},
                encoding="utf-8",
                errors="replace",
                start_new_session=True,
            )
            try:
                stdout, stderr = process.communicate(prompt, self.timeout)
            finally:  # after a hang or Ctrl+C, nothing of it may go on spending
                with contextlib.suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
                process.wait()
        return process.returncode, stdout, stderr

    def ask(self, prompt: str) -> str:
        try:
            status, stdout, stderr = self._run(prompt)
        except subprocess.TimeoutExpired:
            raise TimeoutError from None
        reply, problem = self.client.headless_reply(stdout) if self.client else (stdout, "")
        if status or problem:
            said = problem or plain(stderr).strip()[-400:] or stdout.strip()[-400:]
            raise ProgramError(one_line(said, 400) or f"it exited with {status}")
        return reply
