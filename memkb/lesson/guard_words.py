"""What a trigger stops, as a phrase for someone who has never seen one. Only `code` is markup."""

from collections.abc import Iterator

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
_FOLDERS = {".": "the root folder", "**": "a subfolder"}


def _call(form: Trigger) -> str:
    if "program" in form:
        return code(" ".join([form["program"], *form.get("args", ())]))
    tool = form.get("tool", "")
    return _TOOLS.get(tool) or f"a call of {code(tool)}"


def _features(form: Trigger) -> list[str]:
    """What the call has."""
    features = [code(word) for word in form.get("has", ())]
    for word in form.get("unquoted", ()):
        features.append(f"an unquoted {code(word)}")
    for mark in form.get("marks", ()):
        features.append(_MARKS[mark])
    return features


def _any_of(words: list[str]) -> str:
    return " or ".join(code(word) for word in words)


def _of_the_call(form: Trigger) -> Iterator[str]:
    if features := _features(form):
        yield f"with {' and '.join(features)}"
    if form.get("lacks"):
        yield f"without {_any_of(form['lacks'])}"
    if form.get("paths"):
        yield f"on {_any_of(form['paths'])}"
    if form.get("matches"):
        yield f"that matches the pattern {code(form['matches'])}"


def _of_the_surroundings(form: Trigger) -> Iterator[str]:
    if folder := form.get("cwd"):
        yield f"in {_FOLDERS.get(folder) or code(folder)}"
    if form.get("inside"):
        yield f"inside {code(form['inside'])}"
    if form.get("shell"):
        yield f"under {form['shell']}"
    if form.get("sandboxed"):
        yield "within the sandbox"
    if form.get("missing"):
        yield "while that is missing"


def phrase(form: Trigger) -> str:
    """The calls that a trigger fits, such as "`go build` in the root folder"."""
    return " ".join([_call(form), *_of_the_call(form), *_of_the_surroundings(form)])
