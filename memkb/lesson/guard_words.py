"""What a trigger stops, as a phrase for someone who has never seen one. Only `code` is markup."""

from collections.abc import Iterable

from memkb.lesson.action import SHELL
from memkb.lesson.model import Trigger
from memkb.util.markdown import code

_TOOLS = {
    "": "a command",
    SHELL: "a command",
    "*": "any call",
    "edit": "an edit",
    "read": "a read",
    "search": "a search",
}
_MARKS = {
    "root-path": "a path that repeats the folder it runs in",
    "literal-glob": "an unquoted wildcard that is meant for the program",
    "equals-word": "an unquoted word that starts with `=`",
    "backticks": "a backtick within double quotes",
    "backslash-path": "an unquoted path with backslashes",
    "and-or": "`&&` or `||`",
    "heredoc": "a heredoc",
    "multiline": "an argument of several lines",
}


def _listed(words: Iterable[str], joint: str = " and ") -> str:
    return joint.join(map(code, words))


def _call(form: Trigger) -> str:
    if "program" in form:
        return code(" ".join([form["program"], *form.get("args", ())]))
    tool = form.get("tool", "")
    return _TOOLS.get(tool) or f"a call of {code(tool)}"


def _folder(glob: str) -> str:
    return {"": "", ".": "the root folder", "**": "a subfolder"}.get(glob, code(glob))


def phrase(form: Trigger) -> str:
    features = [
        *map(code, form.get("has", ())),
        *(f"an unquoted {code(word)}" for word in form.get("unquoted", ())),
        *(_MARKS[mark] for mark in form.get("marks", ())),
    ]
    conditions = {
        "with": " and ".join(features),
        "without": _listed(form.get("lacks", ()), " or "),
        "on": _listed(form.get("paths", ()), " or "),
        "that matches the pattern": _listed(filter(None, [form.get("matches")])),
        "in": _folder(form.get("cwd", "")),
        "inside": _listed(filter(None, [form.get("inside")])),
        "under": form.get("shell", ""),
        "within": "the sandbox" if form.get("sandboxed") else "",
        "while": "that is missing" if form.get("missing") else "",
    }
    return " ".join([_call(form), *(f"{word} {it}" for word, it in conditions.items() if it)])
