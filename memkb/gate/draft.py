"""Write up a fault and its fix as a person would: title, tip, trigger, and the excerpt that proves it."""

import itertools
import posixpath
import re
from typing import cast

from memkb.gate import fixes
from memkb.gate.calls import UNKNOWN, Call, Fault
from memkb.gate.incident import Incident
from memkb.lesson import trigger
from memkb.lesson.model import TOOL_FAILURES, Trigger
from memkb.shell import programs, signature
from memkb.shell.parse import Step
from memkb.shell.risk import risk
from memkb.shell.words import holds, is_absolute
from memkb.util import markdown
from memkb.util.text import one_line
from memkb.util.types import Json

_CATEGORIES = {
    "program": "dependency",
    "dependency": "dependency",
    "permission": "permissions",
    "transient": "network",
    "setup": "build",
    "directory": "build",
    "syntax": "logic",
}
# Programs whose commands come from a file in the folder, and their flags that choose another.
_TASK_RUNNERS = {
    "npm": "--prefix --workspace --workspaces -w",
    "pnpm": "--dir --filter -C -F -r",
    "yarn": "--cwd",
    "bun": "--cwd --filter",
    "make": "-C -f",
    "just": "--justfile -f",
    **dict.fromkeys(["gradle", "gradlew"], "-p"),
    **dict.fromkeys(["rake", "task", "mise", "composer", "mix"], ""),
}
_SHORT = 100  # characters up to which a one-line command is quoted whole


def _part(call: Call, step: Step, with_folder: bool) -> str:
    """The part of a command line that matters, as it was typed."""
    line = call.clean.text.strip()
    travels = any(each.program == "cd" and is_absolute(each.words[-1]) for each in call.steps)
    if len(line) <= _SHORT and "\n" not in line and (with_folder or not travels):
        return line
    part = (
        step.whole
        if len(step.whole) <= 2 * _SHORT or not step.whole.startswith(step.text)
        else step.text
    )
    cds = [each for each in call.steps[: call.steps.index(step)] if each.program == "cd"]
    if with_folder and cds and part in line:
        span = line[line.find(cds[-1].text) : line.find(part) + len(part)]
        return span if len(span) <= len(part) + 2 * _SHORT else f"{cds[-1].text}\n{part}"
    return part if part in line else line


def _name(step: Step, culprit: str = "") -> str:
    """`gh pr diff`, or `manage.py` for a script that an interpreter runs."""
    inner = step.layers[-1]
    if script := programs.script(inner):
        return script
    verbs = signature.subcommand(inner)
    return " ".join([inner.program, *verbs[: verbs.index(culprit) if culprit in verbs else None]])


def _start(step: Step, flag: bool = False) -> str:
    """How a command begins: enough to tell it from the failed one."""
    inner = step.layers[-1]
    launch = [word for word in fixes.launch(inner) if "=" not in word]
    rest = signature.subcommand(inner) or [
        word for word in inner.raw[1:2] if flag and re.fullmatch(r"-\w{1,4}", word)
    ]
    if script := programs.script(inner):
        rest = [script]
    return " ".join(
        re.sub(r"^[~/].*/(?=\.?v?env/)", "", word) for word in [*launch, inner.raw[0], *rest]
    )


def _with_values(raw: list[str], chosen: list[str]) -> str:
    """Some flags of a command, each with its value if that is among the chosen words too."""
    flagged = [
        word
        for before, word in itertools.pairwise(raw)
        if word in chosen
        and (word[0] == "-" or (before[0] == "-" and before in chosen))
        and word != "--"
    ]
    brief = [word for word in flagged if word[0] == "-"]
    return " ".join(flagged if len(" ".join(flagged)) <= 40 else brief)


def _advice(
    first: Call, fault: Fault, outcome: fixes.Outcome, call: Call, step: Step
) -> tuple[str, str]:
    """The fix as a verb and its object, which may be empty."""
    was, now = fault.step.layers[-1], step.layers[-1]
    if outcome.remedies and fault.kind != "directory":
        remedy = outcome.remedies[-1][1]
        if programs.is_inline(remedy) and len(remedy.text) > _SHORT:
            return "repair it with a script first", ""
        return "first run", " ".join(remedy.prefix + remedy.raw)
    if call.event.elevated and not first.event.elevated:
        return "ask to run it outside", ""
    if fixes.moved(first, fault.step, call, step) and (
        fault.kind == "directory" or now.words == was.words
    ):
        return "run it in", re.split(r"[\\/]", (step.cd or call.clean.cwd).rstrip("/"))[-1] + "/"
    if (
        fault.kind == "syntax"
        and now.raw == was.raw
        and "&&" in first.event.text
        and "&&" not in call.event.text
    ):
        return "separate commands with", ";"
    if fault.kind == "syntax" and fault.named and now.program == was.program:
        return "quote it", ""
    if (
        fault.culprit in was.prefix
        and now.words == was.words
        and len(now.prefix) <= len(was.prefix) - 2
        and "-m" not in was.prefix
    ):
        return "leave it out", ""
    old, new = _start(fault.step), _start(step)
    if programs.tool(now) in ("bash", "sh") and "$" in "".join(now.raw[1:2]):
        return "run it as the working command does", ""
    if fault.kind == "program" and "-m" in was.prefix and "-m" in now.prefix:
        return "use", new.partition(" -m ")[0]
    if now.program != was.program or not (
        f"{new} ".startswith(f"{old} ") or f"{old} ".startswith(f"{new} ")
    ):
        return "use", _start(step, flag=fault.kind == "flag")
    if variables := [word for word in now.prefix if "=" in word and word not in was.prefix]:
        return "set", " ".join(variables)
    added = [w for w in now.raw[1:] if w not in was.raw and not holds(was.raw, w)]
    dropped = [word for word in was.raw[1:] if word not in now.raw]
    if flags := _with_values(now.raw, added):
        return "use" if any(word[0] == "-" for word in dropped) else "add", flags
    if (
        fault.kind == "flag"
        and fault.culprit not in now.words
        and (fault.culprit[0] == "-" or not added)
    ):
        return "leave it out", ""
    if flags := _with_values(was.raw, dropped):
        return "leave out", flags
    if dropped and not added:
        return "leave out", " ".join(dropped)
    if added and len(" ".join(added)) <= 40:
        return "use" if dropped else "add", " ".join(added)
    return "use", step.whole if not added else " ".join(now.prefix + now.raw)


def _leading(step: Step) -> list[str]:
    """The arguments that say which part of a program runs, as against what it runs on."""
    if programs.script(step) or step.program in ("npm", "pnpm", "yarn", "bun"):
        return step.operands[: 1 + (step.operands[:1] == ["run"] or "--filter" in step.words)]
    return signature.subcommand(step)


def _trigger(first: Call, fault: Fault, call: Call, step: Step, root: str) -> Trigger | None:
    """Only for a command that is wrong in itself, and as narrow as its culprit."""
    was, now = fault.step.layers[-1], step.layers[-1]
    if fault.kind == "program":
        bare = fault.step.words[0] == fault.culprit or fault.culprit in fault.step.prefix
        return (
            Trigger(program=fault.culprit, missing=True)
            if bare and "/" not in fault.culprit
            else None
        )
    args, has, lacks, unquoted, cwd = _leading(was), [], [], [], ""
    added = [
        word.partition("=")[0] for word in now.words if word not in was.words and word[:1] == "-"
    ]
    if fault.kind == "flag" and fault.culprit[0] == "-":
        has = [fault.culprit]
        lacks = (
            [word for word in fixes.launch(now) if word not in was.prefix][:1]
            if now.program == was.program
            else []
        )
    elif fault.kind == "subcommand" and fault.culprit in was.operands:
        args = was.operands[: was.operands.index(fault.culprit) + 1]
        pairs = itertools.pairwise(was.words)
        has = [word for pair in pairs if pair[0] in fixes.FOLDER_FLAGS for word in pair]
        if was.program in _TASK_RUNNERS:  # another folder has other tasks
            lacks = sorted(_TASK_RUNNERS[was.program].split() if not has else ())
    elif (
        fault.kind == "syntax"
        and fault.named
        and (start := re.match(r"==|--?[\w-]+=", fault.culprit))
    ):
        args, unquoted = [], [start[0]]
    elif fault.kind == "directory" and args:
        args, lacks = args[:1], [word for word in now.words if word in fixes.FOLDER_FLAGS]
    elif (
        fault.kind == "interactive"
        and args
        and (dropped := [w for w in was.words if w[:1] == "-" and w not in now.words])
    ):
        has = dropped[:1]
    elif fault.kind == "interactive" and args and added and set(was.words) < set(now.words):
        lacks = added[:1]
    else:
        return None
    is_task = fault.kind == "subcommand" and was.program in _TASK_RUNNERS
    if (
        is_task
        or fault.kind == "directory"
        or (fixes.moved(first, fault.step, call, step) and now.words == was.words)
    ):
        here = posixpath.normpath(posixpath.join(first.event.cwd.replace("\\", "/"), fault.step.cd))
        root = root.replace("\\", "/").rstrip("/")
        if not root or not f"{here}/".startswith(f"{root}/"):
            return None
        cwd = here[len(root) + 1 :] or "."
    parts = {
        "program": was.program,
        "args": args,
        "has": has,
        "lacks": lacks,
        "unquoted": unquoted,
        "cwd": cwd,
    }
    found = cast(Trigger, {key: value for key, value in parts.items() if value})
    stayed = not fixes.moved(first, fault.step, call, step)
    blocks_fix = (stayed or not cwd) and trigger.fitting_step(
        cast(Trigger, {k: v for k, v in found.items() if k != "cwd"}), [step]
    )
    return (
        None
        if blocks_fix or "[REDACTED" in str(found) or re.match(r"\$|/tmp/", was.words[0])
        else found
    )


def platform_of(cwd: str, output: str) -> str:
    """Of the machine that the transcript came from."""
    if re.match(r"[A-Za-z]:[\\/]|/[a-z]/", cwd) or "is not recognized as" in output:
        return "windows"
    if cwd.startswith(("/Users/", "/private/", "/Volumes/", "/var/folders/")) or re.search(
        r"illegal (?:option|line|time)|sed: (?:1:|-i may)", output
    ):
        return "macos"
    return "linux" if cwd.startswith("/") else ""


def excerpt(output: str, line: str) -> str:
    """Some twenty lines around the error."""
    lines = output.split("\n")
    at = next((n for n, each in enumerate(lines) if line in each), 0)
    return "\n".join(each[:600] for each in lines[max(0, at - 8) : at + 12]).strip("\n")


def _sections(failed: list[str], error: str, worked: list[str]) -> str:
    parts = (("Failed", failed, "sh"), ("Error", [error], "text"), ("Worked", worked, "sh"))
    return "\n\n".join(
        f"## {name}\n\n" + "\n\n".join(markdown.fenced(text, language) for text in texts)
        for name, texts, language in parts
    )


def write_up(first: Call, fault: Fault, outcome: fixes.Outcome, root: str) -> Incident:
    """`root` is the repository's folder on the machine that made the transcript."""
    call, step = outcome.call, outcome.step
    assert call and step
    tool, inner = _name(fault.step, fault.culprit), fault.step.layers[-1]
    with_folder = fault.kind == "directory" or fixes.moved(first, fault.step, call, step)
    failed = _part(first, fault.step, with_folder)
    worked = [_part(c, s, False) for c, s in outcome.remedies] + [_part(call, step, with_folder)]
    worked = list(dict.fromkeys(worked))
    if fault.kind == "program" and fault.pattern.kind == "dependency":
        problem = f"{fault.step.program} has no {fault.culprit} module"
    elif fault.pattern.says != UNKNOWN.says and (fault.named or fault.pattern.kind == fault.kind):
        problem = fault.pattern.says.replace("{tool}", tool).replace(
            "{culprit}", one_line(fault.culprit, 40)
        )
    else:
        said = re.sub(r"(?i)^\W*(?:\w*error|fatal)\W+", "", fault.line)
        problem = f"{tool} fails with “{one_line(said, 50)}”"
    speaker = fault.line.partition(": ")[0]
    if (
        fault.kind == "flag"
        and speaker != inner.program
        and programs.are_kin(speaker, inner.program)
    ):
        problem = f"{inner.program} runs {speaker} here, which has no {fault.culprit}"
    verb, what = _advice(first, fault, outcome, call, step)
    elevated = call.event.elevated and not first.event.elevated
    if elevated:
        problem = f"{tool} fails in the sandbox"
    bound = fault.pattern.platform or (
        fault.kind == "flag" and inner.program in programs.SYSTEM_TOOLS
    )
    tip = f"{verb} {markdown.code(one_line(what, 120))}" if what else verb
    if fault.kind == "flag" and verb == "use" and what[0] == "-":
        tip += f" instead of {markdown.code(fault.culprit)}"
    elif fault.kind in ("flag", "syntax") and not what and fault.named:
        tip = verb.replace(" it", f" {markdown.code(one_line(fault.culprit, 60))}")
    names = [
        inner.program,
        step.layers[-1].program,
        fault.culprit if fault.kind == "dependency" else "",
    ]
    meta: Json = {
        "title": f"{problem}; {verb} {one_line(what, 50)}".strip(),
        "tip": tip[0].upper() + tip[1:] + ".",
        "query": TOOL_FAILURES,
        "category": "api"
        if inner.program in ("curl", "gh") and fault.kind not in ("program", "flag")
        else _CATEGORIES.get(fault.kind, "config"),
        "tags": list(
            dict.fromkeys(
                re.sub(r"[^\w-]+", "-", n.lower()).strip("-")
                for n in names
                if re.search("[A-Za-z]", n)
            )
        ),
        "platform": platform_of(first.event.cwd, first.event.output) if bound else "",
        "trigger": None
        if outcome.remedies or elevated
        else _trigger(first, fault, call, step, root),
        "risk": "runs outside the sandbox" if elevated else risk(failed, "\n".join(worked)),
    }
    failures = [each.clean for each in (first, *outcome.attempts)]
    successes = [each.clean for each in dict.fromkeys([*(c for c, _ in outcome.remedies), call])]
    return Incident(
        failed=tuple(failures),
        error=fault.line,
        lines=(
            min(each.lines[0] for each in failures + successes),
            max(each.lines[1] for each in failures + successes),
        ),
        worked=tuple(successes),
        meta=meta,
        body=_sections([failed], fault.line, worked),
        excerpt=_sections(
            list(dict.fromkeys(each.text for each in failures))[:5],
            excerpt(first.clean.output, fault.line),
            [each.text for each in successes],
        ),
        tentative=fault.kind == "transient" and not elevated,
    )
