"""The MCP server. An agent can recall, propose, teach and give feedback, but never approve."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field, ValidationError, WithJsonSchema

from memkb import __version__
from memkb.errors import MemkbError
from memkb.kb import KnowledgeBase
from memkb.learn import backlog, record, teach
from memkb.learn.record import FIELDS
from memkb.lesson import marker
from memkb.shell import marks
from memkb.util.types import Json

Opener = Callable[[Context, str, bool], KnowledgeBase]  # the request, a project, whether to write
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)


def _text(description: str) -> Json:
    return {"type": "string", "description": description}


def _texts(description: str) -> Json:
    return {"type": "array", "items": {"type": "string"}, "description": description}


_TRIGGER = {
    "type": "object",
    "description": "The calls to stop before they run. All the keys that are given must hold.",
    "properties": {
        "tool": _text(
            "shell if left out; edit, read, search, or a tool's name, in which * is a wildcard."
        ),
        "program": _text("The program of one command of a shell line."),
        "args": _texts("Its leading subcommands."),
        "has": _texts("Words that it has."),
        "lacks": _texts("Words that it does not have."),
        "missing": {"type": "boolean", "description": "Only while the program is not installed."},
        "matches": _text(
            "A regular expression over the command, or another tool's JSON arguments."
        ),
        "marks": _texts(f"Marks of syntax that it has: {', '.join(marks.NEEDLES)}."),
        "shell": _text("Only under this shell: zsh, bash or powershell."),
        "paths": _texts("Globs from the repository's root, one of which the call names."),
        "cwd": _text("The folder that it runs in, from the root; ** for any subfolder."),
    },
}
_LESSON = {
    "type": "object",
    "properties": {
        "families": _texts("The ids of the backlog's families that have this cause."),
        "rule": _text(
            "In place of families: the id of a backlog's rule. It takes a trigger and a tip."
        ),
        "title": _text("What goes wrong, as one true sentence."),
        "cause": _text("Why."),
        "tip": _text("What to do instead, with the exact flag, command or path."),
        "trigger": _TRIGGER,
        "error": _text("A regular expression that knows the failure in an output."),
    },
}
# memkb checks these two itself, so that one bad lesson does not cost the others.
Trigger = Annotated[Any, WithJsonSchema(_TRIGGER)]
Lessons = Annotated[
    list[Any],
    WithJsonSchema({"type": "array", "items": _LESSON}),
    Field(description="The lessons."),
]
Project = Annotated[
    str, Field(description="The project's key. Leave it out unless the server asks for it.")
]


def _field(name: str) -> Any:
    return Field(description=FIELDS[name])


class _Server(MCPServer):
    async def call_tool(self, name: str, arguments: Json, context: Any = None) -> Any:
        """A bad call is told in a sentence what is wrong, and not in the validator's words."""
        schemas = {tool.name: tool.input_schema["properties"] for tool in await self.list_tools()}
        if name not in schemas:
            raise ToolError(f"There is no tool {name}. Use one of {', '.join(schemas)}.")
        if unknown := arguments.keys() - schemas[name].keys():
            raise ToolError(
                f"{name} has no field `{min(unknown)}`. Its fields are {', '.join(schemas[name])}."
            )
        try:
            return await super().call_tool(name, arguments, context)
        except ToolError as error:
            if not isinstance(error.__cause__, ValidationError):
                raise
            faults = {
                str(each["loc"][0]): "is missing"
                if each["type"] == "missing"
                else each["msg"].removeprefix("Input ")
                for each in error.__cause__.errors()
            }
            said = "; ".join(f"`{field}` {fault}" for field, fault in faults.items())
            raise ToolError(f"{said}. Correct it and call {name} again.") from None


@contextlib.contextmanager
def _plainly() -> Iterator[None]:
    try:
        yield
    except (MemkbError, OSError) as error:
        raise ToolError(str(error)) from None


def _add_teaching(made: MCPServer, open_kb: Opener) -> None:
    @made.tool("backlog", annotations=_READS, structured_output=False)
    def backlog_(
        ctx: Context,
        page: Annotated[int, Field(description="The page, from 1.")] = 1,
        budget: Annotated[int, Field(description="Most tokens of a page.")] = backlog.BUDGET,
        project: Project = "",
    ) -> str:
        """This project's recurring failures that have no good lesson. See the memkb-learn skill."""
        with _plainly():
            return backlog.as_text(open_kb(ctx, project, False).backlog(budget=budget, page=page))

    @made.tool("teach", annotations=_ADDS, structured_output=False)
    def teach_(
        ctx: Context,
        lessons: Lessons = [],  # noqa: B006 (it is never changed)
        dry_run: Annotated[bool, Field(description="Only backtest, and change nothing.")] = False,
        dismiss: Annotated[
            list[str], Field(description="The ids of families or rules that teach nothing.")
        ] = [],  # noqa: B006
        project: Project = "",
    ) -> str:
        """Backtest lessons for the backlog's families, and propose them for human review."""
        with _plainly():
            kb, lines = open_kb(ctx, project, True), []
            if dismiss and not dry_run:
                lines.append(f"Dismissed {', '.join(kb.dismiss(dismiss)['dismissed'])}.")
            result = kb.teach(lessons, dry_run=dry_run)
        if lessons or not lines:
            lines.append(teach.as_text(result))
        if result["lessons"]:
            lines.append(
                "A dry run: nothing was proposed." if dry_run else "They await `memkb review`."
            )
        return "\n".join(lines)


def server(open_kb: Opener, teaches: bool = True) -> MCPServer:
    """The history is one user's own, so a server for many does not `teach`."""
    made = _Server("memkb", version=__version__, log_level="WARNING")

    @made.tool(annotations=_READS, structured_output=False)
    def recall(
        ctx: Context,
        text: Annotated[
            str, Field(description="A task in a sentence, a command, or an error text.")
        ],
        budget: Annotated[int, Field(description="Most tokens of the answer.")] = 400,
        project: Project = "",
    ) -> str:
        """Known pitfalls for a task, a command or an error text. Use before risky work."""
        with _plainly():
            found = open_kb(ctx, project, False).context(text, budget=budget)
        return str(found["text"]) or "No known pitfall."

    @made.tool(annotations=_ADDS, structured_output=False)
    def record_failure(
        ctx: Context,
        title: Annotated[str, _field("title")] = "",
        expectation: Annotated[str, _field("expectation")] = "",
        mismatch: Annotated[str, _field("mismatch")] = "",
        impact: Annotated[str, _field("impact")] = "",
        cause: Annotated[str, _field("cause")] = "",
        prevention: Annotated[str, _field("prevention")] = "",
        classification: Annotated[str, _field("classification")] = "",
        failed: Annotated[str, _field("failed")] = "",
        error: Annotated[str, _field("error")] = "",
        worked: Annotated[str, _field("worked")] = "",
        tags: Annotated[str | list[str], _field("tags")] = "",
        category: Annotated[str, _field("category")] = "",
        scope: Annotated[str, _field("scope")] = "",
        trigger: Trigger = None,
        project: Project = "",
    ) -> str:
        """Propose a failure or a user's correction for human review. Leave empty what you do not know."""
        given = locals()
        with _plainly():
            result = open_kb(ctx, project, True).add(
                {name: given[name] for name in FIELDS}, by="agent"
            )
        outcome = result["reason"] or f"{result['id']} awaits review"
        lines = [f"{result['decision'].capitalize()}: {outcome}.", *record.as_text(result)]
        return marker.wrap("\n".join(lines))

    @made.tool(annotations=_ADDS, structured_output=False)
    def feedback(
        ctx: Context,
        verdict: Annotated[
            Literal["useful", "false-positive", "missed"], Field(description="What came of it.")
        ],
        id: Annotated[str, Field(description="The lesson's id; optional for missed.")] = "",
        note: Annotated[str, Field(description="What was missed, in a sentence.")] = "",
        project: Project = "",
    ) -> str:
        """Say whether a recalled lesson helped, was off the point, or should have been recalled."""
        with _plainly():
            open_kb(ctx, project, True).feedback(verdict, id, note=note)
        return "Recorded."

    @made.tool(annotations=_READS, structured_output=False)
    def status(ctx: Context, project: Project = "") -> str:
        """The project, and how many lessons are approved and proposed."""
        with _plainly():
            kb = open_kb(ctx, project, False)
            statuses = [lesson["status"] for lesson in kb.lessons()["lessons"]]
        return f"{kb.project}: {statuses.count('approved')} approved, {statuses.count('proposed')} proposed."

    if teaches:
        _add_teaching(made, open_kb)
    return made
