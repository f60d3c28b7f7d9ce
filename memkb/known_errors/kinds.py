"""The kinds of error. A kind says what sort of fix the rules should look for."""

from typing import Literal, get_args

Kind = Literal[
    "program",
    "flag",
    "subcommand",
    "syntax",
    "usage",
    "interactive",
    "directory",
    "dependency",
    "environment",
    "setup",
    "permission",
    "transient",
    "typo",
    "findings",
    "code",
    "path",
    "unknown",
]
KINDS: tuple[Kind, ...] = get_args(Kind)

# The command is wrong in itself.
INTRINSIC: tuple[Kind, ...] = ("program", "flag", "subcommand", "syntax", "usage", "interactive")

# The command is right, and something around it is wrong.
SITUATIONAL: tuple[Kind, ...] = ("directory", "dependency", "environment", "setup", "permission")

# The project's code is at fault, so these teach only if the fix leaves the code untouched.
CODE: tuple[Kind, ...] = ("findings", "code")

# These are never a lesson by themselves. Each has the reason that is then given.
REFUSED: dict[Kind, str] = {
    "transient": "transient",
    "typo": "typo",
    "findings": "code_fix",
    "code": "code_fix",
    "path": "probing",
}
