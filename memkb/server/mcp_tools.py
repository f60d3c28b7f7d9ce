"""The MCP tools over HTTP, each call kept to what its token may do."""

from pathlib import Path

from fastapi import HTTPException
from mcp.server.mcpserver import Context, MCPServer

from memkb import mcp
from memkb.errors import MemkbError
from memkb.kb import KnowledgeBase
from memkb.results.review import FeedbackResult
from memkb.server.access import Grant, identify


class _OneProject(KnowledgeBase):
    """A token for one project neither touches nor hears of another's lessons."""

    def feedback(self, verdict: str, lesson_id: str = "", *, note: str = "") -> FeedbackResult:
        if lesson_id and not self._has_lesson(lesson_id):
            raise MemkbError("No lesson of this project has this id. Give it as `recall` did.")
        return super().feedback(verdict, lesson_id, note=note)

    def _has_lesson(self, lesson_id: str) -> bool:
        return any(lesson["id"] == lesson_id for lesson in self.lessons()["lessons"])


def server(root: str, spool: Path, grants: list[Grant]) -> MCPServer:
    def open_kb(request: Context, project: str, writes: bool) -> KnowledgeBase:
        grant = identify(grants, (request.headers or {}).get("authorization", ""))
        key = ""
        if grant:
            try:
                key = grant.admit(project, writes)
            except HTTPException as refusal:
                raise MemkbError(refusal.detail) from None
        if not key:
            raise MemkbError("Give `project`, the project's key, such as github.com/acme/shop.")
        # Scopes are detected from the working folder, and the server's own must have no say.
        return _OneProject(root, project=key, cwd=spool)

    return mcp.server(open_kb, teaches=False)
