"""What can be told of a command line without parsing it. Hooks import this."""

import re

Span = tuple[int, int]  # where something starts and ends, in the bytes of a line

SEPARATORS = str.maketrans(dict.fromkeys(";&|()`'\"<>/\\={}", " "))

# Programs that take several short flags in one word, as in `grep -oP`.
_CLUSTERING = frozenset(
    "cat ls grep egrep rg fd sed stat date du df head tail xargs readlink base64 cp mv rm ln mkdir "
    "mktemp ps sort tar wc uniq cut diff netstat ss lsof nc touch install tree jq git gh docker "
    "podman kubectl curl wget rsync ssh scp unzip zip make pytest pip pnpm psql perl".split()
)
_MAX_CLUSTER_CHARS = 6
_WINDOWS_ENDINGS = (".exe", ".cmd", ".bat")

# What opens a heredoc: `<<EOF`, `<<-'EOF'` or `<<\EOF`, but not the `<<<` of a here-string.
_OPENER = rb"(?<!<)<<-?[ \t]*\\?(?P<quote>['\"]?)(?P<word>[\w.-]+)(?P=quote)"
_MAX_HEREDOCS = 50
# PowerShell's here-string, from `@'` to a line that starts with `'@`.
_HERE_STRING = r"(?s)@(['\"])\r?\n.*?(?:\n\1@|\Z)"
_PATCH = r"(?s)\*\*\* Begin Patch.*?(?:\*\*\* End Patch|\Z)"
_QUOTATION = (
    r"(?s)'[^']*'"
    r'|"(?:[^"\\`]|[\\`].)*"'  # with the escapes of either shell
    r'|"[^"]*"'  # one that only seems to end in an escape: "C:\code\"
    r"|(?<!\S)#[^\n]*"  # a comment
)


def rough_words(line: str) -> set[str]:
    """The words of a line and some more, which is enough to rule a trigger out."""
    return {word.removesuffix(".exe") for word in line.translate(SEPARATORS).split()}


def is_short(word: str) -> bool:
    """Is it a flag of one letter or digit, such as `-n`?"""
    return len(word) == 2 and word[0] == "-" and word[1].isalnum()


def holds(words: list[str], wanted: str, clusters: bool = True) -> bool:
    """Is a word among some words?

    `--depth` is in `--depth=1`, and where flags come in `clusters`, `-P` is in `-oP`.
    """
    may_be_clustered = clusters and is_short(wanted)
    for word in words:
        if word == wanted or word.startswith(wanted + "="):
            return True
        if may_be_clustered and _is_cluster(word) and wanted[1] in word:
            return True
    return False


def _is_cluster(word: str) -> bool:
    return word[:1] == "-" and word[1:].isalpha() and len(word) <= _MAX_CLUSTER_CHARS


def has_clusters(program: str) -> bool:
    """Does it take short flags in clusters? To others, `-race` is one flag and does not hold `-r`."""
    return program in _CLUSTERING


def starts_with(words: list[str], wanted: list[str]) -> bool:
    """Do some arguments start with the wanted ones, flags aside? `-n prod get` starts with `get`."""
    left = list(wanted)
    before = ""
    for word in words:
        is_flag = word[:1] in ("-", "+")
        may_be_a_value = before[:1] == "-" and "=" not in before
        if left and word == left[0]:
            del left[0]
        elif not (is_flag or may_be_a_value):
            break
        before = word
    return not left


def program_name(word: str) -> str:
    """A program without its folder and its Windows ending: `git` for `C:\\bin\\git.exe`."""
    name = word.replace("\\", "/").rpartition("/")[2]
    if name[-4:].lower() in _WINDOWS_ENDINGS:
        return name[:-4]
    return name


def is_absolute(path: str) -> bool:
    """Does it start at a root, a drive, the home folder or a variable?"""
    return path[:1] in ("/", "~", "$", "\\") or path[1:2] == ":"


def blank_quotations(line: str) -> str:
    """A line with underscores for its quoted text and its comments. Offsets stay the same."""
    return re.sub(_QUOTATION, lambda found: "_" * len(found[0]), line)


def _exact_closer(source: bytes, opener: re.Match[bytes], start: int) -> re.Match[bytes] | None:
    """The line that ends a heredoc, as the shell finds it."""
    indent = rb"\t*" if opener[0].startswith(b"<<-") else b""
    return re.compile(rb"(?m)^" + indent + re.escape(opener["word"]) + rb"$").search(source, start)


def _meant_closer(source: bytes, opener: re.Match[bytes], start: int) -> re.Match[bytes] | None:
    """The line that was meant to end a heredoc, though it is indented or ends as on Windows."""
    return re.compile(rb"(?m)^[ \t]*" + re.escape(opener["word"]) + rb"\r?$").search(source, start)


def _body_end(source: bytes, opener: re.Match[bytes], start: int) -> int | None:
    """Where a heredoc ends, its closing line included. None if the opener is not a heredoc's."""
    closer = _exact_closer(source, opener, start) or _meant_closer(source, opener, start)
    if closer:
        return closer.end()
    # With no closing line, only the look of the word tells a heredoc from a shift like `1 << 2`.
    if opener["quote"] or opener["word"].isupper():
        return len(source)
    return None


def blank_heredocs(source: bytes) -> tuple[bytes, dict[int, Span]]:
    """A line with its heredocs hidden, and the span of each body by where its opener starts.

    The grammar misreads heredocs in several forms. Offsets stay the same.
    """
    bodies: dict[int, Span] = {}
    if b"<<" not in source:
        return source, bodies
    blank = bytearray(source)
    at = last_end = 0
    while len(bodies) < _MAX_HEREDOCS:
        opener = re.compile(_OPENER).search(blank, at)
        if not opener:
            break
        at = opener.end()
        # The bodies of several heredocs on one line follow one another.
        start = max(source.find(b"\n", at), last_end)
        end = _body_end(source, opener, start)
        if start and end is not None:
            bodies[opener.start()] = start, end
            blank[start:end] = b" " * (end - start)
            # `<____` reads as a plain redirection from a file.
            blank[opener.start() : at] = b"<".ljust(at - opener.start(), b"_")
            last_end = end
    return bytes(blank), bodies


def heredocs_are_closed(source: bytes) -> bool:
    """Does each heredoc end just where the shell will end it?"""
    blank, bodies = blank_heredocs(source)
    for at, (start, end) in bodies.items():
        opener = re.compile(_OPENER).match(source, at)
        closer = opener and _exact_closer(source, opener, start)
        if not closer or closer.end() != end:
            return False
        # A continued line moves the start of the body, or hides its end.
        if b"\\\n" in source[at : end + 1]:
            return False
    return b"<<" not in blank.replace(b"<<<", b"")


def _closing_word(source: bytes, start: int, end: int) -> bytes:
    """The last line of a heredoc's body or, if the body runs to the end, its opener's word."""
    last_line = source[start:end].rpartition(b"\n")[2]
    if last_line and end < len(source):
        return last_line
    opener = re.match(_OPENER, source[source.rfind(b"<<", 0, start) : start])
    return opener["word"] if opener else b""


def without_heredocs(line: str) -> str:
    """A line with an ellipsis for the body of each heredoc, here-string and patch."""
    if "@'" in line or '@"' in line:
        line = re.sub(_HERE_STRING, "@\\1\n…\n\\1@", line)
    if "*** Begin Patch" in line:
        line = re.sub(_PATCH, "…", line)
    if "<<" not in line:
        return line
    source = line.encode("utf-8", "replace")
    _, bodies = blank_heredocs(source)
    kept = []
    done = 0
    for start, end in bodies.values():
        kept += [source[done:start], "\n…\n".encode(), _closing_word(source, start, end)]
        done = end
    kept.append(source[done:])
    return b"".join(kept).decode("utf-8", "replace")


def flag_name(word: str) -> str:
    """`--depth` for `--depth=1`, and `CI` for `CI=true`."""
    return word.partition("=")[0]
