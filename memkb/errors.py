"""The errors that reach users."""


class MemkbError(Exception):
    """Something that the user can put right. The message names the cause and the next step."""


class FormatError(MemkbError):
    """A text cannot be read. The caller knows the file and adds its name."""

    def __init__(self, message: str, line: int = 1) -> None:
        super().__init__(message)
        self.line = line


class QueriesError(MemkbError):
    """A file of standing questions is wrong. The message names it, and `path` is for `check`."""

    def __init__(self, message: str, path: str) -> None:
        super().__init__(message)
        self.path = path


class TooDeepError(FormatError):
    """A text is nested past the limit, so no more lenient way of reading it should be tried."""
