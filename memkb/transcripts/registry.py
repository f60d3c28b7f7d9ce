"""The registry of transcript formats.

Each name in `_MODULES` is a module of this package, which ends with `ADAPTER = ...`.
"""

from importlib import import_module

from memkb.transcripts.adapter import Adapter

# The first adapter that knows a record gets the file, so a looser test must come after a stricter.
_MODULES = (
    "captures",
    "gemini",
    "pi",
    "codex",
    "copilot",
    "claude_code",
    "cursor",
    "opencode",
    "atif",
    "mini_swe_agent",
    "swe_agent",
)
ADAPTERS: list[type[Adapter]] = [
    import_module(f"memkb.transcripts.{name}").ADAPTER for name in _MODULES
]


def adapter_for(record: object) -> type[Adapter] | None:
    """The adapter whose format a row, or a whole document, is in."""
    if isinstance(record, dict):
        for adapter in ADAPTERS:
            if adapter.knows(record):
                return adapter
    return None
