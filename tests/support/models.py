"""A scripted model behind a real socket. It speaks the Chat Completions, Responses and Messages dialects."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG = object()


class Model(ThreadingHTTPServer):
    """`script(request)` gives a text, a status code, HANG, or one of `{"cut": text}`,
    `{"refuse": message}` and `{"run": call}`.

    A call is a shell command, or a tool's name and its arguments.
    """

    daemon_threads = True

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.requests, self.closing = script, [], threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()


def in_turn(*replies):
    """A script of replies in order, the last of them for ever."""
    left = list(replies)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]


def tool_call(run, shell, key="command", **more):
    name, arguments = run if isinstance(run, tuple) else (shell, {key: run, **more})
    return name, json.dumps(arguments)


def messages(text, run, cut, number, stream):
    name, arguments = tool_call(run, "Bash")
    block = (
        {"type": "tool_use", "id": f"toolu_{number}", "name": name, "input": {}}
        if run
        else {"type": "text", "text": text}
    )
    reason = "tool_use" if run else "max_tokens" if cut else "end_turn"
    whole = {
        "id": f"msg_{number}",
        "type": "message",
        "role": "assistant",
        "model": "mock",
        "content": [block],
        "stop_reason": reason,
        "usage": {"input_tokens": 10, "output_tokens": 5},
    }
    delta = (
        {"type": "input_json_delta", "partial_json": arguments}
        if run
        else {"type": "text_delta", "text": ""}
    )
    events = [
        {"type": "message_start", "message": whole | {"content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {
            "type": "content_block_delta",
            "index": 0,
            "delta": delta | ({} if run else {"text": text}),
        },
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 5}},
        {"type": "message_stop"},
    ]
    return events if stream else whole


def chat(text, run, cut, number, stream):
    name, arguments = tool_call(run, "bash", description="run")
    function = {"name": name, "arguments": arguments}
    said = {"role": "assistant", "content": text} | (
        {
            "tool_calls": [
                {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
            ]
        }
        if run
        else {}
    )
    ending = "tool_calls" if run else "length" if cut else "stop"
    whole = {
        "id": f"c{number}",
        "model": "mock",
        "created": 1,
        "usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15},
    }
    if not stream:
        return whole | {
            "object": "chat.completion",
            "choices": [{"index": 0, "message": said, "finish_reason": ending}],
        }
    return [
        whole
        | {
            "object": "chat.completion.chunk",
            "choices": [{"index": 0, "delta": delta, "finish_reason": end}],
        }
        for delta, end in ((said, None), ({}, ending))
    ]


def responses(text, run, cut, number, stream):
    item = {
        "type": "message",
        "role": "assistant",
        "id": f"msg_{number}",
        "content": [{"type": "output_text", "text": text}],
    }
    if run:
        name, arguments = tool_call(run, "exec_command", "cmd")
        item = {
            "type": "function_call",
            "call_id": f"call_{number}",
            "name": name.rpartition("/")[2],
            "arguments": arguments,
        }
        if "/" in name:
            item["namespace"] = name.partition("/")[0]
    done = {
        "id": f"r{number}",
        "usage": {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15},
    }
    return [
        {"type": "response.created", "response": done},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": done},
    ]


def gemini(text, run, cut, number, stream):
    name, arguments = tool_call(run, "run_shell_command")
    part = (
        {"functionCall": {"name": name, "args": json.loads(arguments)}} if run else {"text": text}
    )
    whole = {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]
    }
    return [whole] if stream else whole


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.headers = str(self.headers)
        reply = self.server.script(request)
        if reply is HANG:
            self.server.closing.wait(60)
            return
        if isinstance(reply, int):
            self.answer(reply, "application/json", '{"error": {"message": "busy"}}')
            return
        reply = reply if isinstance(reply, dict) else {"text": reply}
        if "refuse" in reply:
            self.answer(
                400, "application/json", json.dumps({"error": {"message": reply["refuse"]}})
            )
            return
        dialects = {
            "/messages": messages,
            "/responses": responses,
            "/chat/": chat,
            "enerateContent": gemini,
        }
        dialect = next(each for part, each in dialects.items() if part in self.path)
        stream = request.get("stream") or "alt=sse" in self.path
        body = dialect(
            reply.get("text") or reply.get("cut", ""),
            reply.get("run"),
            "cut" in reply,
            len(self.server.requests),
            stream,
        )
        if isinstance(body, list):
            events = "".join(
                (f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n"
                for e in body
            )
            self.answer(200, "text/event-stream", events + "data: [DONE]\n\n" * (dialect is chat))
        else:
            self.answer(200, "application/json", json.dumps(body))

    def answer(self, status, kind, text):
        self.send_response(status)
        for name, value in {
            "Content-Type": kind,
            "Content-Length": len(text.encode()),
            "Retry-After-Ms": 10,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *words):
        pass
