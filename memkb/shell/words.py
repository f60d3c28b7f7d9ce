"""The words of a command line, found without parsing it. Hooks import this."""

import re

_HEREDOC = rb"(?<!<)<<-?[ \t]*\\?(['\"]?)([\w.-]+)\1"
_CLUSTERING = frozenset(
    "cat ls grep egrep rg fd sed stat date du df head tail xargs readlink base64 cp mv rm ln mkdir "
    "mktemp ps sort tar wc uniq cut diff netstat ss lsof nc touch install tree jq git gh docker "
    "podman kubectl curl wget rsync ssh scp unzip zip make pytest pip pnpm psql perl".split()
)
SEPARATORS = str.maketrans(dict.fromkeys(";&|()`'\"<>/\\={}", " "))


def rough_words(line: str) -> set[str]:
    """More than the words of a line, found without parsing it: enough to rule a trigger out."""
    return {word.removesuffix(".exe") for word in line.translate(SEPARATORS).split()}


def is_short(word: str) -> bool:
    return len(word) == 2 and word[0] == "-" and word[1].isalnum()


def holds(words: list[str], wanted: str, clusters: bool = True) -> bool:
    """`--depth` is in `--depth=1`, and where flags come in `clusters`, `-P` is in `-oP`."""
    for word in words:
        if word == wanted or word.startswith(wanted + "="):
            return True
        is_cluster = clusters and word[:1] == "-" and word[1:].isalpha() and len(word) <= 6
        if is_cluster and is_short(wanted) and wanted[1] in word:
            return True
    return False


def has_clusters(program: str) -> bool:
    """To others, `-race` is one flag and does not hold `-r`."""
    return program in _CLUSTERING


def program_name(word: str) -> str:
    name = word.replace("\\", "/").rpartition("/")[2]
    return name[:-4] if name[-4:].lower() in (".exe", ".cmd", ".bat") else name


def is_absolute(path: str) -> bool:
    return path[:1] in ("/", "~", "$", "\\") or path[1:2] == ":"


def _closer(source: bytes, opener: re.Match[bytes], start: int) -> re.Match[bytes] | None:
    """The line that ends a heredoc, as the shell finds it."""
    indent = rb"\t*" if opener[0].startswith(b"<<-") else b""
    return re.compile(rb"(?m)^" + indent + re.escape(opener[2]) + rb"$").search(source, start)


def blank_heredocs(source: bytes) -> tuple[bytes, dict[int, tuple[int, int]]]:
    """Hide heredoc bodies, which the grammar misreads in several forms. Offsets stay the same."""
    bodies: dict[int, tuple[int, int]] = {}
    if b"<<" not in source:
        return source, bodies
    blank, at, free = bytearray(source), 0, 0
    while len(bodies) < 50 and (opener := re.compile(_HEREDOC).search(blank, at)):
        at = opener.end()
        start = max(source.find(b"\n", at), free)
        as_meant = re.compile(rb"(?m)^[ \t]*" + re.escape(opener[2]) + rb"\r?$")
        closer = _closer(source, opener, start) or as_meant.search(source, start)
        if start and (closer or opener[1] or opener[2].isupper()):
            free = closer.end() if closer else len(source)
            bodies[opener.start()] = start, free
            blank[start:free] = b" " * (free - start)
            blank[opener.start() : at] = b"<" + b"_" * (at - opener.start() - 1)
    return bytes(blank), bodies


def heredocs_are_closed(source: bytes) -> bool:
    """Does each heredoc end just where the shell will end it?"""
    blank, bodies = blank_heredocs(source)
    for at, (start, end) in bodies.items():
        opener = re.compile(_HEREDOC).match(source, at)
        closer = opener and _closer(source, opener, start)
        if not closer or closer.end() != end or b"\\\n" in source[at : end + 1]:
            return False  # a continued line moves the start of the body, or hides its end
    return b"<<" not in blank.replace(b"<<<", b"")


def without_heredocs(line: str) -> str:
    """A line with an ellipsis for the body of each heredoc, here-string and patch."""
    if "@'" in line or '@"' in line:
        line = re.sub(r"(?s)@(['\"])\r?\n.*?(?:\n\1@|\Z)", "@\\1\n…\n\\1@", line)
    if "*** Begin Patch" in line:
        line = re.sub(r"(?s)\*\*\* Begin Patch.*?(?:\*\*\* End Patch|\Z)", "…", line)
    if "<<" not in line:
        return line
    source = line.encode("utf-8", "replace")
    kept, done = [], 0
    for start, end in blank_heredocs(source)[1].values():
        closer = source[start:end].rpartition(b"\n")[2] if end < len(source) else b""
        opener = source.rfind(b"<<", 0, start)
        if not closer and (word := re.match(_HEREDOC, source[opener:start])):
            closer = word[2]
        kept += [source[done:start], "\n…\n".encode(), closer]
        done = end
    return b"".join([*kept, source[done:]]).decode("utf-8", "replace")


def blank_quotations(line: str) -> str:
    """A line with underscores for its quoted text and its comments. Offsets stay the same."""
    quoted = r"""(?s)'[^']*'|"(?:[^"\\`]|[\\`].)*"|"[^"]*"|(?<!\S)#[^\n]*"""
    return re.sub(quoted, lambda found: "_" * len(found[0]), line)
