"""The MCP server. An agent can recall, propose and give feedback, but never approve."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Literal

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from memkb import __version__
from memkb.errors import MemkbError
from memkb.kb import KnowledgeBase
from memkb.lesson import marker

Opener = Callable[[Context, str, bool], KnowledgeBase]  # the request, a project, whether to write
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)


def server(open_kb: Opener) -> MCPServer:
    made = MCPServer("memkb", version=__version__, log_level="WARNING")

    @contextlib.contextmanager
    def using(ctx: Context, project: str, writes: bool = False) -> Iterator[KnowledgeBase]:
        try:
            yield open_kb(ctx, project, writes)
        except (MemkbError, OSError) as error:
            raise ToolError(str(error)) from None

    @made.tool(annotations=_READS, structured_output=False)
    def recall(ctx: Context, text: str, budget: int = 400, project: str = "") -> str:
        """Known pitfalls for a task, a command or an error text. Use before risky work."""
        with using(ctx, project) as kb:
            return str(kb.context(text, budget=budget)["text"]) or "No known pitfall."

    @made.tool(annotations=_ADDS, structured_output=False)
    def record_failure(
        ctx: Context,
        title: str,
        expectation: str,
        mismatch: str,
        impact: str,
        cause: str,
        prevention: str,
        classification: Literal[
            "real_failure",
            "requirement_update",
            "clarification",
            "preference",
            "mixed",
            "uncertain",
        ],
        failed: str = "",
        error: str = "",
        worked: str = "",
        project: str = "",
    ) -> str:
        """Propose a lesson for human review. Leave empty what you do not know; quote commands exactly."""
        said = {
            "title": title,
            "expectation": expectation,
            "mismatch": mismatch,
            "impact": impact,
            "cause": cause,
            "prevention": prevention,
        }
        with using(ctx, project, writes=True) as kb:
            result = kb.add(
                said
                | {
                    "classification": classification,
                    "failed": failed,
                    "error": error,
                    "worked": worked,
                },
                by="agent",
            )
        lines = [
            f"{result['decision'].capitalize()}: {result['reason'] or result['id'] + ' awaits review'}."
        ]
        return marker.wrap(
            "\n".join(
                lines + [f"Related: {each['title']} ({each['id']})" for each in result["related"]]
            )
        )

    @made.tool(annotations=_ADDS, structured_output=False)
    def feedback(
        ctx: Context,
        verdict: Literal["useful", "false-positive", "missed"],
        id: str = "",
        project: str = "",
    ) -> str:
        """Say whether a recalled lesson helped, was off the point, or should have been recalled."""
        with using(ctx, project, writes=True) as kb:
            kb.feedback(verdict, id)
        return "Recorded."

    @made.tool(annotations=_READS, structured_output=False)
    def status(ctx: Context, project: str = "") -> str:
        """The project, and how many lessons are approved and proposed."""
        with using(ctx, project) as kb:
            statuses = [lesson["status"] for lesson in kb.lessons()["lessons"]]
            return f"{kb.project}: {statuses.count('approved')} approved, {statuses.count('proposed')} proposed."

    return made
