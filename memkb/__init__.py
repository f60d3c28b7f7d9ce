"""memkb: a git-backed knowledge base that stops coding agents from repeating failures.

The names in `__all__` are public. Every module is private.
"""

TYPE_CHECKING = False  # importing `typing` would slow every hook call
if TYPE_CHECKING:
    from memkb.errors import MemkbError
    from memkb.kb import KnowledgeBase

__version__ = "0.1.0"
__all__ = ["KnowledgeBase", "MemkbError", "__version__"]


def __getattr__(name: str) -> object:
    home = {"KnowledgeBase": "memkb.kb", "MemkbError": "memkb.errors"}.get(name)
    if home is None:
        raise AttributeError(f"module 'memkb' has no attribute {name!r}")
    return getattr(__import__(home, fromlist=[name]), name)
