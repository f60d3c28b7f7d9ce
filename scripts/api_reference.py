"""The manual's page on the Python API, made from the source of `KnowledgeBase` and its results."""

import ast
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "memkb"
LINE_CHARS = 88
OPENING = """# Python API

<!-- `make generate` writes this page from memkb/kb.py and memkb/results/. -->

```python
from memkb import KnowledgeBase, MemkbError

kb = KnowledgeBase()  # or KnowledgeBase(path, project="github.com/acme/shop")
report = kb.ingest(["session.jsonl"])
kb.approve([lesson["id"] for lesson in report["lessons"]])
print(kb.context("kubectl get pods --all")["text"])
```

Each method does what the [command](commands.md) of its name does, and returns that command's
`--json` as a plain dict. `lessons`, `import_notes`, `add_reference` and `build_site` stand for `list`,
`import`, `reference add` and `site build`; `dismiss` and `teach_with` stand for `backlog --dismiss` and
`teach --with`. Bad input raises `MemkbError`, whose text names the cause and the next step. `StrPath`
is a `str` or a path, and `Progress` is called with the work done and the total.

The [results](#results) are typed, so an editor knows their keys. The keys are
[public](architecture.md#the-public-surface); the names of their types are not."""


def signature(name: str, method: ast.FunctionDef) -> str:
    arguments = method.args
    words = []
    for group, defaults in (
        (arguments.args, [None] * len(arguments.args) + arguments.defaults),
        (arguments.kwonlyargs, arguments.kw_defaults),
    ):
        if group and group is arguments.kwonlyargs:
            words.append("*")
        for argument, default in zip(group, defaults[len(defaults) - len(group) :], strict=True):
            word = ast.unparse(argument)
            if default:
                word += f" = {ast.unparse(default)}"
            words.append(word)
    words.remove("self")
    line = f"{name}({', '.join(words)})"
    if len(line) <= LINE_CHARS:
        return line
    return "\n".join([f"{name}(", *(f"    {word}," for word in words), ")"])


def method_entry(method: ast.FunctionDef, result_names: list[str]) -> str:
    call = signature(f"kb.{method.name}", method)
    if method.decorator_list:
        call = f"kb.{method.name}"
    parts = [f"### {method.name}", f"```python\n{call}\n```", ast.get_docstring(method)]
    result = ast.unparse(method.returns)
    if result in result_names:
        parts.append(f"Returns [`{result}`](#{result.lower()}).")
    return "\n\n".join(parts)


def result_entries() -> dict[str, str]:
    """Each definition in memkb/results/ by its name, as it is written there."""
    entries = {}
    for path in sorted((PACKAGE / "results").glob("*.py")):
        source = path.read_text("utf-8")
        lines = source.split("\n")
        for node in ast.parse(source).body:
            if isinstance(node, ast.ClassDef):
                entries[node.name] = "\n".join(lines[node.lineno - 1 : node.end_lineno])
            elif isinstance(node, ast.Assign):
                entries[ast.unparse(node.targets[0])] = ast.get_source_segment(source, node)
    return entries


def with_parts(name: str, entries: dict[str, str], shown: set[str]) -> list[str]:
    """A result's definition, and then those of the types in it that have not been shown yet."""
    shown.add(name)
    found = [entries[name]]
    for node in ast.walk(ast.parse(entries[name])):
        if isinstance(node, ast.Name) and node.id in entries and node.id not in shown:
            found += with_parts(node.id, entries, shown)
    return found


def page() -> str:
    module = ast.parse((PACKAGE / "kb.py").read_text("utf-8"))
    [api] = [node for node in module.body if isinstance(node, ast.ClassDef)]
    methods = {node.name: node for node in api.body if isinstance(node, ast.FunctionDef)}
    public = [method for name, method in methods.items() if not name.startswith("_")]
    entries = result_entries()
    returned = dict.fromkeys(ast.unparse(method.returns) for method in public)
    results = [name for name in returned if name in entries]

    constructor = signature("KnowledgeBase", methods["__init__"])
    parts = [OPENING, "## KnowledgeBase", f"```python\n{constructor}\n```", ast.get_docstring(api)]
    parts += [method_entry(method, results) for method in public]
    parts += ["## Results", "A type that several results hold stands under the first of them."]
    shown = set(results)
    for name in results:
        definitions = "\n\n".join(with_parts(name, entries, shown))
        parts += [f"### {name}", f"```python\n{definitions}\n```"]
    return "\n\n".join(parts) + "\n"
