"""Scripted models: behind a real socket in four dialects, or as a program that `--with` names."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

from support.folder import Folder

HANG = object()
NO = "<think>Nothing.</think><check>no</check><update></update><next>continue</next>"
_POLL_SECONDS = 0.005  # the longest that closing a server takes
_USAGE = {"input_tokens": 10, "output_tokens": 5}


class Model(ThreadingHTTPServer):
    """A server that answers each request by a script, and keeps the `requests`.

    `script(request)` gives a text, a status code, HANG, or one of `{"cut": text}`,
    `{"refuse": message}` and `{"run": call}`. A call is a shell command, or a tool's name and
    its arguments.
    """

    daemon_threads = True

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.requests = []
        self.headers = ""  # of the latest request
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(_POLL_SECONDS,), daemon=True).start()

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def variables(self, api="openai", **settings):
        """The variables that point memkb at this model."""
        settings |= {"url": f"{self.url}/v1", "model": "mock", "api": api}
        return {f"MEMKB_LLM_{name.upper()}": str(value) for name, value in settings.items()}

    def serving(self, folder, api="openai", **settings):
        """A folder in which memkb asks this model."""
        return Folder(folder.path, **self.variables(api, **settings))


def in_turn(*replies):
    """A script of replies in order, the last of them for ever."""
    left = list(replies)

    def script(request):
        if len(left) > 1:
            return left.pop(0)
        return left[0]

    return script


class _Turn(NamedTuple):
    """What the model does in one reply."""

    number: int
    text: str
    run: str | tuple[str, dict] | None
    is_cut: bool
    is_streamed: bool

    def call(self, shell, key="command", **more):
        """The tool's name and its arguments as JSON, given how a client names its shell tool."""
        if isinstance(self.run, tuple):
            name, arguments = self.run
            return name, json.dumps(arguments)
        return shell, json.dumps({key: self.run, **more})

    def ending(self, run, cut, done):
        """Of a dialect's three words for why a reply ends, the one that holds."""
        if self.run:
            return run
        if self.is_cut:
            return cut
        return done


def _messages(turn):
    if turn.run:
        name, arguments = turn.call("Bash")
        block = {"type": "tool_use", "id": f"toolu_{turn.number}", "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": arguments}
    else:
        block = {"type": "text", "text": turn.text}
        delta = {"type": "text_delta", "text": turn.text}
    reason = turn.ending("tool_use", "max_tokens", "end_turn")
    whole = {
        "id": f"msg_{turn.number}",
        "type": "message",
        "role": "assistant",
        "model": "mock",
        "content": [block],
        "stop_reason": reason,
        "usage": _USAGE,
    }
    if not turn.is_streamed:
        return whole
    return [
        {"type": "message_start", "message": whole | {"content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 5}},
        {"type": "message_stop"},
    ]


def _chat(turn):
    said = {"role": "assistant", "content": turn.text}
    if turn.run:
        name, arguments = turn.call("bash", description="run")
        function = {"name": name, "arguments": arguments}
        said["tool_calls"] = [
            {"index": 0, "id": f"call_{turn.number}", "type": "function", "function": function}
        ]
    ending = turn.ending("tool_calls", "length", "stop")
    whole = {
        "id": f"c{turn.number}",
        "model": "mock",
        "created": 1,
        "usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15},
    }
    if not turn.is_streamed:
        choice = {"index": 0, "message": said, "finish_reason": ending}
        return whole | {"object": "chat.completion", "choices": [choice]}
    chunk = whole | {"object": "chat.completion.chunk"}
    return [
        chunk | {"choices": [{"index": 0, "delta": said, "finish_reason": None}]},
        chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": ending}]},
    ]


def _responses(turn):
    if turn.run:
        name, arguments = turn.call("exec_command", "cmd")
        item = {
            "type": "function_call",
            "call_id": f"call_{turn.number}",
            "name": name.rpartition("/")[2],
            "arguments": arguments,
        }
        if "/" in name:
            item["namespace"] = name.partition("/")[0]
    else:
        item = {
            "type": "message",
            "role": "assistant",
            "id": f"msg_{turn.number}",
            "content": [{"type": "output_text", "text": turn.text}],
        }
    done = {"id": f"r{turn.number}", "usage": _USAGE | {"total_tokens": 15}}
    return [
        {"type": "response.created", "response": done},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": done},
    ]


def _gemini(turn):
    part = {"text": turn.text}
    if turn.run:
        name, arguments = turn.call("run_shell_command")
        part = {"functionCall": {"name": name, "args": json.loads(arguments)}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    if turn.is_streamed:
        return [{"candidates": [candidate]}]
    return {"candidates": [candidate]}


# Each is found by a part of the path, and gives one body, or a list of events to stream.
_DIALECTS = {
    "/messages": _messages,
    "/responses": _responses,
    "/chat/": _chat,
    "enerateContent": _gemini,  # generateContent, or streamGenerateContent
}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.headers = str(self.headers)
        reply = self.server.script(request)
        if reply is HANG:
            self.server.closing.wait(60)
        elif isinstance(reply, int):
            self.send_json(reply, {"error": {"message": "busy"}})
        elif not isinstance(reply, dict):
            self.send_turn(request, {"text": reply})
        elif "refuse" in reply:
            self.send_json(400, {"error": {"message": reply["refuse"]}})
        else:
            self.send_turn(request, reply)

    def send_turn(self, request, reply):
        turn = _Turn(
            number=len(self.server.requests),
            text=reply.get("text") or reply.get("cut", ""),
            run=reply.get("run"),
            is_cut="cut" in reply,
            is_streamed=request.get("stream") or "alt=sse" in self.path,
        )
        dialect = next(each for part, each in _DIALECTS.items() if part in self.path)
        body = dialect(turn)
        if isinstance(body, dict):
            self.send_json(200, body)
            return
        stream = ""
        for event in body:
            if "type" in event:
                stream += f"event: {event['type']}\n"
            stream += f"data: {json.dumps(event)}\n\n"
        if dialect is _chat:
            stream += "data: [DONE]\n\n"
        self.send(200, "text/event-stream", stream)

    def send_json(self, status, body):
        self.send(status, "application/json", json.dumps(body))

    def send(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.send_header("Retry-After-Ms", "10")  # so that an SDK's retry does not wait long
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *words):
        pass


_PROGRAM = """
import json, os, sys
folder = os.path.dirname(__file__)
number = sum(name.startswith("asked") for name in os.listdir(folder))
with open(f"{folder}/asked-{number}", "w") as file:
    json.dump([sys.stdin.read(), os.listdir("."), os.environ.get("MEMKB_DISABLE")], file)
reply = json.load(open(f"{folder}/replies"))[number]
if reply == "logged out":
    sys.exit("Please log in")
print(reply if isinstance(reply, str) else json.dumps(reply))
"""


class Asked(NamedTuple):
    """One run of a scripted program."""

    prompt: str
    files: list[str]  # in its folder
    disabled: str | None  # its MEMKB_DISABLE


def write_program(command):
    """Name a command `mine` in the user's config."""
    Folder(Path.home()).write(
        ".config/memkb/config.toml", f"[with.mine]\ncommand = {json.dumps(command)}\n"
    )


class Program:
    """The user's program `mine`, which gives some replies in order. "logged out" makes it fail."""

    def __init__(self, *replies):
        self._folder = Folder(Path.home() / "program")
        self._folder.write("replies", json.dumps(replies))
        script = self._folder.write("model.py", _PROGRAM)
        write_program([sys.executable, "-IS", str(script)])

    @property
    def requests(self):
        paths = sorted(self._folder.path.glob("asked-*"))
        return [Asked(*json.loads(path.read_text())) for path in paths]
