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

_TIMEOUT = 600  # seconds for one reply
_QUOTED_CHARS = 400
# The real instructions go in on stdin with the rest: a command line is short, and others can see it.
_SYSTEM = "Follow the instructions at the start of the message, and reply with nothing else."


class ProgramError(Exception):
    """The program gave no reply. The message says why."""


def _tables() -> dict[str, Json]:
    """The tables `[with.NAME]`, by name."""
    # Only the user's own config is read, so that a cloned repository cannot have a program run.
    section = user_config().get("with")
    if not isinstance(section, dict):
        return {}
    tables = {}
    for name, table in section.items():
        if isinstance(table, dict):
            tables[name.lower()] = {key.lower(): value for key, value in table.items()}
    return tables


def installed() -> list[str]:
    """The names that `--with` would accept here, the user's own programs first."""
    names = [name for name, table in _tables().items() if table.get("command")]
    for name in clients.headless():
        if name not in names and shutil.which(name):
            names.append(name)
    return names


def _timeout(table: Json, where: str) -> int:
    seconds = str(variables.get("llm_timeout") or table.get("timeout", _TIMEOUT))
    if not seconds.isdecimal() or int(seconds) == 0:
        raise MemkbError(
            f"MEMKB_LLM_TIMEOUT (or `timeout` in {where}) must be a number of seconds. Correct it."
        )
    return int(seconds)


def _words(command: object, where: str) -> list[str]:
    """The words of a `command`, which a config may give as a list or as one line."""
    words = command
    if isinstance(command, str):
        with contextlib.suppress(ValueError):
            words = shlex.split(command)
    if isinstance(words, list) and words and all(isinstance(word, str) for word in words):
        return words
    raise MemkbError(f"`command` in {where} must be a list of words. Correct it.")


def _located(words: list[str]) -> tuple[str, ...]:
    """The same command with its program's full path, as it will run in another folder."""
    program, *arguments = words
    found = shutil.which(os.path.expanduser(program))
    if not found:
        raise MemkbError(f"{program} was not found on PATH. Install it, or name another program.")
    return (os.path.abspath(found), *arguments)


def _kill(process: subprocess.Popen[str]) -> None:
    """End a process, and where the system allows it, all that it has started."""
    with contextlib.suppress(OSError):
        if os.name == "posix":
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()
    process.wait()


@dataclass(frozen=True)
class Program:
    """A command that reads a prompt on stdin and prints a reply."""

    name: str
    argv: tuple[str, ...]
    timeout: int
    client: Client | None = None  # which knows how to find the reply in the output
    model: str = ""

    @staticmethod
    def named(name: str, model: str = "") -> "Program":
        """The program of a name: the user's own `command`, or else a client's."""
        name = name.lower()
        if name in clients.CLIENTS and clients.get(name).is_headless:
            name = clients.get(name).program
        table = _tables().get(name, {})
        where = f"[with.{name}] of {paths.user_dir('config', 'config.toml')}"
        timeout = _timeout(table, where)
        known = clients.headless()

        if "command" in table:
            if model:
                raise MemkbError(
                    f"--model is for {', '.join(known)}. Name the model in `command` in {where}."
                )
            return Program(name, _located(_words(table["command"], where)), timeout)

        if name not in known:
            raise MemkbError(
                f"memkb knows no program {name}. "
                f"Use {', '.join(known)}, or give a `command` in {where}."
            )
        model = model or str(table.get("model", ""))
        words = [name, *known[name].headless_arguments(_SYSTEM)]
        if model:
            words += ["--model", model]
        return Program(name, _located(words), timeout, known[name], model)

    def ask(self, prompt: str) -> str:
        """The program's reply. It raises TimeoutError or ProgramError if there is none."""
        try:
            done = self._run(prompt)
        except subprocess.TimeoutExpired:
            raise TimeoutError from None
        reply = done.stdout
        problem = ""
        if self.client:
            reply, problem = self.client.headless_reply(done.stdout)
        if done.returncode == 0 and not problem:
            return reply
        output = plain(done.stderr).strip() or done.stdout.strip()
        said = one_line(problem or output[-_QUOTED_CHARS:], _QUOTED_CHARS)
        raise ProgramError(said or f"it exited with {done.returncode}")

    def _run(self, prompt: str) -> subprocess.CompletedProcess[str]:
        # In an empty folder, it finds no project's files or settings.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            process = subprocess.Popen(
                self.argv,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=scratch,
                # A client may have memkb's hooks, which must not act on memkb's own request.
                env=os.environ | {"MEMKB_DISABLE": "1", "PWD": scratch},
                encoding="utf-8",
                errors="replace",
                # In a session of its own, it can be killed with all that it starts.
                start_new_session=True,
            )
            try:
                stdout, stderr = process.communicate(prompt, self.timeout)
            finally:
                # After a hang or Ctrl+C, nothing of it may go on spending.
                _kill(process)
        return subprocess.CompletedProcess(self.argv, process.returncode, stdout, stderr)
