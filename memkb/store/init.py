"""`memkb init`: choose the folder for a base, and make it there."""

from collections.abc import Sequence

from memkb.env import project
from memkb.env.bases import base_roots
from memkb.results.setup import InitResult
from memkb.store import table
from memkb.store.setup import create, usual_root
from memkb.store.workflows import public_source
from memkb.store.workspace import Workspace


def init(
    space: Workspace, folder: str, review: str, workflows: Sequence[str], source: str
) -> InitResult:
    """Make a base in `folder`, or else in the one that the workspace names or in the usual place."""
    if named := folder or space.named:
        root = base_roots(space.cwd, named)[0]
    else:
        root = usual_root(space.cwd)
    source = public_source(source) if workflows else ""
    base, created = create(root, project.clean_key(space.chosen), review, workflows, source)
    # The first hook should find its table ready.
    for each in space.bases:
        table.refresh(each)
    return {
        "path": base.root,
        "project": base.settings.project,
        "review": base.settings.review,
        "created": created,
        "source": source,
    }
