"""Each client's payloads as one kind of Moment, and one kind of Answer as each client's reply."""

from __future__ import annotations

import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from memkb.util.types import Json

CLIENTS = ("claude-code", "codex", "copilot", "cursor", "gemini", "pi", "opencode")
_MOMENTS = {
    "start": "sessionstart",
    "prompt": "userpromptsubmit userpromptsubmitted beforeagent beforesubmitprompt",
    "before": "pretooluse beforetool beforeshellexecution",
    "after": "posttooluse posttoolusefailure aftertool",
    "compacting": "precompact",  # takes no reply; the next moment that does speaks for it
    "compacted": "",
    "stop": "agentstop afteragent",
}
_SHELL_TOOLS = ("bash", "powershell", "shell", "run_shell_command", "")
_ENDS = 20_000  # of a longer text, the head and the tail are used


class Moment:
    def __init__(self, client: str, event: str, via: str) -> None:
        self.client, self.event, self.via = client, event, via
        name = event.lower()
        self.kind = next(
            (kind for kind, names in _MOMENTS.items() if name in (kind, *names.split())), ""
        )
        self.session = self.cwd = self.transcript = self.prompt = self.command = self.output = ""
        self.failed: bool | None = None  # None if the payload cannot tell


class Answer:
    def __init__(self, text: str = "", deny: bool = False, notice: str = "") -> None:
        self.text, self.deny = text, deny
        self.notice = notice  # for the user, not the agent


def _first(payload: Any, *names: str) -> Any:
    return next(
        (
            payload[name]
            for name in names
            if isinstance(payload, dict) and payload.get(name) is not None
        ),
        None,
    )


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else ""
    return text if len(text) <= 2 * _ENDS else f"{text[:_ENDS]}\n{text[-_ENDS:]}"


def _decoded(value: Any) -> Any:
    """Some clients send an object as JSON text."""
    try:
        return json.loads(value) if isinstance(value, str) and value.startswith("{") else value
    except ValueError:
        return value


def _real_client(named: str, payload: Json) -> str:
    """Codex, Copilot and Cursor also run hooks that were written for Claude Code."""
    if named != "claude-code":
        return named
    if "cursor_version" in payload:
        return "cursor"
    if "timestamp" in payload and os.environ.get("COPILOT_CLI"):
        return "copilot"
    return "codex" if "rollout-" in str(payload.get("transcript_path")) else named


def _code_after(text: str, label: str) -> int | None:
    digits = (
        text.rpartition(label)[2].split(">")[0].split("\n")[0].strip()
        if label in text[-400:]
        else ""
    )
    return int(digits) if digits.lstrip("-").isdecimal() else None


def _codex_exit(transcript: str, call_id: str) -> int | None:
    """Its payload has no exit code, but the transcript has it by now."""
    try:
        with open(transcript, "rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - (1 << 20)))
            lines = file.read().split(b"\n")
        line = next(
            each
            for each in reversed(lines)
            if b'"CommandExecution"' in each and call_id.encode() in each
        )
        return int(json.loads(line)["payload"]["item"]["exit_code"])
    except (OSError, StopIteration, ValueError, KeyError, TypeError):
        return None


def _result(moment: Moment, payload: Json) -> tuple[str, int | None] | None:
    """The output and the exit code; None if the command has not ended."""
    response = _first(payload, "tool_response", "toolResult", "tool_result", "tool_output")
    if moment.client in ("pi", "opencode"):
        return _text(payload.get("output")), payload.get("exit")
    if moment.event.lower() == "posttoolusefailure":
        text = _text(_first(payload, "error", "error_message"))
        return (
            None
            if payload.get("is_interrupt")
            else (text.partition("\n")[2] if text.startswith("Exit code") else text, 1)
        )
    if moment.client == "codex":
        return _text(response), _codex_exit(moment.transcript, str(payload.get("tool_use_id")))
    if moment.client == "copilot":
        text = _text(_first(response, "textResultForLlm", "text_result_for_llm"))
        code = _code_after(text, "with exit code ")
        return None if code is None else (text.rpartition("<")[0], code)
    if moment.client == "gemini":
        text = _text(_first(response, "llmContent"))
        output = (
            text.partition("Output: ")[2]
            .partition("\nExit Code: ")[0]
            .partition("\nProcess Group PGID")[0]
        )
        return output, _code_after(text, "\nExit Code: ") or 0
    response = _decoded(response)
    if _first(response, "backgroundTaskId") or _first(response, "interrupted"):
        return None
    streams = [_text(_first(response, name)) for name in ("output", "stdout", "stderr")]
    return "\n".join(filter(None, streams)) or _text(response), _first(response, "exitCode") or 0


def read(named: str, event: str, data: bytes) -> Moment:
    if named not in CLIENTS:
        raise ValueError(f"the client must be one of {', '.join(CLIENTS)}")
    payload = json.loads(data.decode("utf-8-sig", "replace"), strict=False)
    moment = Moment(
        _real_client(named, payload),
        str(_first(payload, "hook_event_name", "event") or event),
        named,
    )
    moment.session = (
        _text(_first(payload, "session_id", "sessionId", "conversation_id", "session")) or "unknown"
    )
    if helper := _text(payload.get("agent_id")):  # a sub-agent has heard nothing of its parent's
        moment.session += f"/{helper}"
    moment.cwd = (
        _text(payload.get("cwd"))
        or _text((payload.get("workspace_roots") or [""])[0])
        or os.getcwd()
    )
    moment.transcript = _text(_first(payload, "transcript_path", "transcriptPath", "transcript"))
    moment.prompt = _text(payload.get("prompt"))
    if moment.kind == "start" and payload.get("source") == "compact":
        moment.kind = "compacted"
    if moment.kind in ("before", "after"):
        arguments = _decoded(_first(payload, "tool_input", "toolArgs")) or payload
        is_shell = _text(_first(payload, "tool_name", "toolName")).lower() in _SHELL_TOOLS
        moment.command = _text(_first(arguments, "command")) if is_shell else ""
        result = _result(moment, payload) if moment.kind == "after" else ("", None)
        if result and moment.command:
            moment.output, moment.failed = result[0], None if result[1] is None else bool(result[1])
        else:
            moment.kind = ""
    return moment


def can_hear(moment: Moment) -> bool:
    """Does text in the reply to this moment reach the model, other than as a denial?"""
    if moment.client == "cursor":
        return moment.kind == "start" or moment.event.lower() == "posttooluse"
    if moment.kind == "before":
        return moment.client in ("claude-code", "codex")
    return moment.kind in ("start", "prompt", "after", "compacted")


def reply(moment: Moment, answer: Answer) -> str:
    text, client = answer.text, moment.client
    body: Json
    if client in ("pi", "opencode"):
        body = {"deny" if answer.deny else "context": text, "notice": answer.notice}
    elif client == "cursor" and moment.event.lower() in ("beforeshellexecution", "pretooluse"):
        body = {
            "permission": "deny" if answer.deny else "allow",
            "agent_message": text,
        }  # no reply would deny
    elif client in ("cursor", "copilot") and not answer.deny:
        relayed = f"Tell the user: {answer.notice}" if answer.notice else ""
        if relayed:
            from memkb.lesson import marker

            relayed = marker.wrap(relayed)
        body = {
            "additional_context" if client == "cursor" else "additionalContext": "\n".join(
                filter(None, [text, relayed])
            )
        }
    elif client == "copilot":
        body = {"permissionDecision": "deny", "permissionDecisionReason": text}
    elif client == "gemini" and answer.deny:
        body = {"decision": "deny", "reason": text}
    else:
        said = (
            {"permissionDecision": "deny", "permissionDecisionReason": text}
            if answer.deny
            else {"additionalContext": text}
        )
        body = {
            "hookSpecificOutput": text and {"hookEventName": moment.event, **said},
            "systemMessage": answer.notice,
        }
    body = {key: value for key, value in body.items() if value}
    return json.dumps(body) if body else ""
