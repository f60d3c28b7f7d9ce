"""Write small transcripts in each client's format. A call is (command, output, exit status)."""

import json

EDIT = ("<edit>", "", 0)
PODS = (
    (
        "kubectl get pods --all",
        "error: unknown flag: --all\nSee 'kubectl get --help' for usage.",
        1,
    ),
    ("kubectl get pods --all-namespaces", "NAMESPACE  NAME\ndefault    web-1", 0),
)
DIFF = (
    ("gh pr diff 12 --stat", "unknown flag: --stat", 1),
    ("gh pr diff 12 --name-only", "app.py", 0),
)
YAML = (
    ("python3 tools/lint.py", "ModuleNotFoundError: No module named 'yaml'", 1),
    ("pip install pyyaml", "Successfully installed pyyaml-6.0", 0),
    ("python3 tools/lint.py", "clean", 0),
)
SUDO = (
    ("docker ps", "permission denied while trying to connect to the Docker daemon socket", 1),
    ("sudo docker ps", "CONTAINER ID", 0),
)


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def when(number, day=22):
    return f"2026-08-{day:02}T10:{number // 60 % 60:02}:{number % 60:02}.000Z"


def claude(calls, cwd="/work/shop", session="s", day=22):
    """A command may also be (tool, arguments), and have a subfolder last. A text is the agent's."""
    rows = [{"type": "summary", "leafUuid": "x"}]
    for n, call in enumerate(calls):
        common = {"cwd": cwd, "sessionId": session, "timestamp": when(n, day)}
        if isinstance(call, str):
            rows.append({"type": "assistant", "message": {"content": call}, **common})
            continue
        command, output, status, *folder = call
        common["cwd"] = "/".join([cwd, *folder])
        use = {"type": "tool_use", "id": f"t{n}", "name": "Bash", "input": {"command": command}}
        if command == EDIT[0]:
            use |= {"name": "Edit", "input": {"file_path": "app.py"}}
        elif isinstance(command, tuple):
            use |= {"name": command[0], "input": command[1]}
        text = f"Exit code {status}\n{output}" if status else output
        result = {
            "type": "tool_result",
            "tool_use_id": f"t{n}",
            "content": output if status is None else text,
            "is_error": status != 0,
        }
        rows.append({"type": "assistant", "message": {"content": [use]}, **common})
        rows.append({"type": "user", "message": {"content": [result]}, **common})
    return jsonl(rows)


def claude_sub_agent(calls):
    rows = map(json.loads, claude(calls).splitlines()[1:])
    return jsonl(
        {
            "type": "progress",
            "sessionId": "s",
            "cwd": "/work/shop",
            "data": {"type": "agent_progress", "agentId": "a", "message": row},
        }
        for row in rows
    )


def pi(calls):
    rows = [{"type": "session", "version": 3, "id": "s", "cwd": "/work/shop", "timestamp": when(0)}]
    for n, (command, output, status) in enumerate(calls):
        call = {
            "type": "toolCall",
            "id": f"t{n}",
            "name": "bash",
            "arguments": {"command": command},
        }
        text = f"{output}\n\nCommand exited with code {status}" if status else output
        result = {
            "role": "toolResult",
            "toolCallId": f"t{n}",
            "isError": bool(status),
            "content": [{"type": "text", "text": text}],
        }
        rows += [
            {"type": "message", "message": message}
            for message in ({"role": "assistant", "content": [call]}, result)
        ]
    return jsonl(rows)


def _codex(items):
    meta = {
        "type": "session_meta",
        "timestamp": when(0),
        "payload": {"id": "s", "cwd": "/work/shop"},
    }
    return jsonl([meta, *({"type": "response_item", "payload": item} for item in items)])


def _pair(key, name, arguments, output):
    yield {
        "type": "function_call",
        "call_id": key,
        "name": name,
        "arguments": json.dumps(arguments),
    }
    yield {"type": "function_call_output", "call_id": key, "output": output}


def codex_argv(calls):
    return _codex(
        item
        for n, (command, output, status) in enumerate(calls)
        for item in _pair(
            f"c{n}",
            "shell",
            {"command": ["bash", "-lc", command]},
            json.dumps({"output": output, "metadata": {"exit_code": status}}),
        )
    )


def codex_polled(calls):
    items = []
    for n, (command, output, status) in enumerate(calls):
        items += _pair(
            f"c{n}",
            "exec_command",
            {"cmd": command},
            f"Process running with session ID {n + 7}\nOutput:\n{output}",
        )
        items += _pair(
            f"p{n}",
            "write_stdin",
            {"session_id": n + 7},
            f"Process exited with code {status}\nOutput:\n",
        )
    return _codex(items)


def codex_items(calls):
    return _codex(
        {
            "type": "item_completed",
            "item": {
                "type": "CommandExecution",
                "id": f"e{n}",
                "command": ["/bin/bash", "-lc", c],
                "aggregated_output": o,
                "exit_code": s,
            },
        }
        for n, (c, o, s) in enumerate(calls)
    )


def copilot(calls):
    rows = [("session.start", {"sessionId": "s", "context": {"cwd": "/work/shop"}})]
    for n, (command, output, status) in enumerate(calls):
        rows += [
            (
                "tool.execution_start",
                {"toolCallId": f"c{n}", "toolName": "bash", "arguments": {"command": command}},
            ),
            (
                "tool.execution_complete",
                {
                    "toolCallId": f"c{n}",
                    "success": True,
                    "result": {
                        "content": f"{output}\n<command with shellId: {n} is still running after 30 seconds>"
                    },
                },
            ),
            (
                "tool.execution_start",
                {"toolCallId": f"r{n}", "toolName": "read_bash", "arguments": {"shellId": str(n)}},
            ),
            (
                "tool.execution_complete",
                {
                    "toolCallId": f"r{n}",
                    "success": True,
                    "result": {"content": f"<shellId: {n} completed with exit code {status}>"},
                },
            ),
        ]
    return jsonl({"type": kind, "data": data, "timestamp": when(0)} for kind, data in rows)


def _gemini(calls):
    for n, (command, output, status) in enumerate(calls):
        text = (
            f"Output: {output}"
            + (f"\nExit Code: {status}" if status else "")
            + "\nProcess Group PGID: 7"
        )
        call = {
            "id": f"call{n}",
            "name": "run_shell_command",
            "args": {"command": command},
            "status": "success",
            "description": "[current working directory /work/shop]",
        }
        yield {
            "id": f"m{n}",
            "type": "gemini",
            "toolCalls": [
                call | {"result": [{"functionResponse": {"response": {"output": text}}}]}
            ],
        }


def gemini(calls):
    return json.dumps(
        {"sessionId": "s", "projectHash": "h", "messages": list(_gemini(calls))}, indent=2
    )


def gemini_lines(calls):
    rows = [{"sessionId": "s", "projectHash": "h"}]
    for message in _gemini(calls):
        rows += [
            message | {"toolCalls": [message["toolCalls"][0] | {"status": "scheduled"}]},
            message,
            {"$set": {}},
            message,
        ]
    return jsonl(rows)


def opencode(calls):
    parts = [
        {
            "type": "tool",
            "tool": "bash",
            "callID": f"call{n}",
            "state": {
                "status": "completed",
                "input": {"command": c},
                "output": o,
                "metadata": {"exit": s},
            },
        }
        for n, (c, o, s) in enumerate(calls)
    ]
    return json.dumps(
        {
            "info": {"id": "ses_1", "directory": "/work/shop"},
            "messages": [{"info": {"role": "assistant"}, "parts": parts}],
        },
        indent=2,
    )


def opencode_2(calls):
    content = [
        {
            "type": "tool",
            "id": f"call{n}",
            "name": "shell",
            "state": {
                "status": "completed",
                "input": {"command": command},
                "content": [
                    {"type": "text", "text": text}
                    for text in (output, f"Exited with code {status}")
                ],
                "metadata": {"exit": status},
            },
        }
        for n, (command, output, status) in enumerate(calls)
    ]
    info = {"id": "ses_1", "location": {"directory": "/work/shop"}}
    messages = [{"type": "user", "text": "Go on."}, {"type": "assistant", "content": content}]
    return json.dumps({"info": info, "messages": messages}, indent=2)


def swe_agent(calls):
    steps = [
        {"action": c, "observation": o, "state": json.dumps({"working_dir": "/work/shop"})}
        for c, o, _ in calls
    ]
    return json.dumps({"trajectory": steps, "info": {}}, indent=2)


def _mini(messages):
    return json.dumps(
        {
            "info": {"config": {"environment": {"cwd": "/work/shop"}}},
            "messages": messages,
            "trajectory_format": "mini-swe-agent-1",
        },
        indent=2,
    )


def mini_1(calls):
    return _mini(
        [
            m
            for c, o, s in calls
            for m in (
                {"role": "assistant", "content": f"Next.\n```bash\n{c}\n```"},
                {
                    "role": "user",
                    "content": f"<returncode>{s}</returncode>\n<output>\n{o}\n</output>",
                },
            )
        ]
    )


def mini_2(calls):
    return _mini(
        [
            m
            for c, o, s in calls
            for m in (
                {"role": "assistant", "content": None, "extra": {"actions": [{"command": c}]}},
                {"role": "tool", "content": o, "extra": {"returncode": s, "raw_output": o}},
            )
        ]
    )


def _atif(steps):
    steps = [{"step_id": n, "source": "agent", **step} for n, step in enumerate(steps)]
    return json.dumps({"schema_version": "ATIF-v1.5", "session_id": "s", "steps": steps}, indent=2)


def atif_terminal(calls):
    prompt = "dev@box:/work/shop$"
    screen = (
        "New Terminal Output:\n" + "".join(f"{prompt} {c}\n{o}\n" for c, o, _ in calls) + prompt
    )
    typed = [
        {"function_name": "bash_command", "arguments": {"keystrokes": c + "\n"}}
        for c, _, _ in calls
    ]
    return _atif([{"tool_calls": typed, "observation": {"results": [{"content": screen}]}}])


def atif_claude(calls):
    return _atif(
        {
            "tool_calls": [{"function_name": "Bash", "arguments": {"command": c}}],
            "observation": {
                "results": [
                    {"content": f"Exit code {s}\n{o}\n[error] tool reported failure" if s else o}
                ]
            },
            "extra": {"cwd": "/work/shop"},
        }
        for c, o, s in calls
    )


FORMATS = [
    *(claude, claude_sub_agent, pi, codex_argv, codex_polled, codex_items, copilot, gemini),
    *(gemini_lines, opencode, opencode_2, swe_agent, mini_1, mini_2, atif_terminal, atif_claude),
]
