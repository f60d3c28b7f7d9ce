"""The MCP server. An agent can recall, propose, teach and give feedback, but never approve."""

import contextlib
from collections import Counter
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

# Opens the base for a request, given the project that it names and whether it will write.
Opener = Callable[[Context, str, bool], KnowledgeBase]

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
# These schemas only describe. memkb checks the values itself, so that one bad lesson does not
# cost the others.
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
    """The description of one of `record_failure`'s fields, which `memkb add` shares."""
    return Field(description=FIELDS[name])


def _in_words(error: ValidationError) -> str:
    """What is wrong with each field of a call."""
    # A field with a choice of types fails once for each, and is named only once.
    faults = {}
    for fault in error.errors():
        field = fault["loc"][0]
        if fault["type"] == "missing":
            faults[field] = "is missing"
        else:
            faults[field] = fault["msg"].removeprefix("Input ")
    return "; ".join(f"`{field}` {fault}" for field, fault in faults.items())


class _Server(MCPServer):
    """Tells a bad call what is wrong in a sentence, and not in the validator's words."""

    async def call_tool(self, name: str, arguments: Json, context: Any = None) -> Any:
        fields = {tool.name: tool.input_schema["properties"] for tool in await self.list_tools()}
        if name not in fields:
            raise ToolError(f"There is no tool {name}. Use one of {', '.join(fields)}.")
        if unknown := arguments.keys() - fields[name].keys():
            raise ToolError(
                f"{name} has no field `{min(unknown)}`. Its fields are {', '.join(fields[name])}."
            )
        try:
            return await super().call_tool(name, arguments, context)
        except ToolError as error:
            if not isinstance(error.__cause__, ValidationError):
                raise
            faults = _in_words(error.__cause__)
            raise ToolError(f"{faults}. Correct it and call {name} again.") from None


class _Tools:
    """Each public method is a tool. Its docstring and its signature are what an agent reads."""

    def __init__(self, open_kb: Opener) -> None:
        self._open_kb = open_kb

    @contextlib.contextmanager
    def _opened(self, ctx: Context, project: str, *, writes: bool) -> Iterator[KnowledgeBase]:
        """The request's base. What goes wrong with it reaches the agent as the tool's error."""
        try:
            yield self._open_kb(ctx, project, writes)
        except (MemkbError, OSError) as error:
            raise ToolError(str(error)) from None

    def recall(
        self,
        ctx: Context,
        text: Annotated[
            str, Field(description="A task in a sentence, a command, or an error text.")
        ],
        budget: Annotated[int, Field(description="Most tokens of the answer.")] = 400,
        project: Project = "",
    ) -> str:
        """Known pitfalls for a task, a command or an error text. Use before risky work."""
        with self._opened(ctx, project, writes=False) as kb:
            return kb.context(text, budget=budget)["text"] or "No known pitfall."

    def record_failure(
        self,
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
        # The schema needs a parameter for each field, and the API takes them as one mapping.
        arguments = locals()
        fields = {name: arguments[name] for name in FIELDS}
        with self._opened(ctx, project, writes=True) as kb:
            result = kb.add(fields, by="agent")
        outcome = result["reason"] or f"{result['id']} awaits review"
        lines = [f"{result['decision'].capitalize()}: {outcome}.", *record.as_text(result)]
        # The reply quotes lessons, so it is marked, and is not learned again from the transcript.
        return marker.wrap("\n".join(lines))

    def feedback(
        self,
        ctx: Context,
        verdict: Annotated[
            Literal["useful", "false-positive", "missed"], Field(description="What came of it.")
        ],
        id: Annotated[str, Field(description="The lesson's id; optional for missed.")] = "",
        note: Annotated[str, Field(description="What was missed, in a sentence.")] = "",
        project: Project = "",
    ) -> str:
        """Say whether a recalled lesson helped, was off the point, or should have been recalled."""
        with self._opened(ctx, project, writes=True) as kb:
            kb.feedback(verdict, id, note=note)
        return "Recorded."

    def status(self, ctx: Context, project: Project = "") -> str:
        """The project, and how many lessons are approved and proposed."""
        with self._opened(ctx, project, writes=False) as kb:
            statuses = Counter(lesson["status"] for lesson in kb.lessons()["lessons"])
        return f"{kb.project}: {statuses['approved']} approved, {statuses['proposed']} proposed."

    def backlog(
        self,
        ctx: Context,
        page: Annotated[int, Field(description="The page, from 1.")] = 1,
        budget: Annotated[int, Field(description="Most tokens of a page.")] = backlog.BUDGET,
        project: Project = "",
    ) -> str:
        """This project's recurring failures that have no good lesson. See the memkb-learn skill."""
        with self._opened(ctx, project, writes=False) as kb:
            return backlog.as_text(kb.backlog(budget=budget, page=page))

    def teach(
        self,
        ctx: Context,
        lessons: Lessons = [],  # noqa: B006 (it is never changed)
        dry_run: Annotated[bool, Field(description="Only backtest, and change nothing.")] = False,
        dismiss: Annotated[
            list[str], Field(description="The ids of families or rules that teach nothing.")
        ] = [],  # noqa: B006
        project: Project = "",
    ) -> str:
        """Backtest lessons for the backlog's families, and propose them for human review."""
        lines = []
        with self._opened(ctx, project, writes=True) as kb:
            if dismiss and not dry_run:
                lines.append(f"Dismissed {', '.join(kb.dismiss(dismiss)['dismissed'])}.")
            result = kb.teach(lessons, dry_run=dry_run)
        # A call that only dismisses need not be told that it gave no lessons.
        if lessons or not lines:
            lines.append(teach.as_text(result))
        if result["lessons"] and dry_run:
            lines.append("A dry run: nothing was proposed.")
        elif result["lessons"]:
            lines.append("They await `memkb review`.")
        return "\n".join(lines)


def server(open_kb: Opener, teaches: bool = True) -> MCPServer:
    """A server with memkb's tools. One for many users never `teaches`: a history is one user's."""
    tools = _Tools(open_kb)
    made = _Server("memkb", version=__version__, log_level="WARNING")

    def add(tool: Callable[..., str], annotations: ToolAnnotations) -> None:
        made.add_tool(tool, annotations=annotations, structured_output=False)

    add(tools.recall, _READS)
    add(tools.record_failure, _ADDS)
    add(tools.feedback, _ADDS)
    add(tools.status, _READS)
    if teaches:
        add(tools.backlog, _READS)
        add(tools.teach, _ADDS)
    return made
