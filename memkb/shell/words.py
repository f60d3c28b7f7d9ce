"""The words of a command line, found without parsing it. Hooks import this."""

_SEPARATORS = str.maketrans(dict.fromkeys(";&|()`'\"<>/\\={}", " "))


def rough_words(line: str) -> set[str]:
    """More than the words of a line, found without parsing it: enough to rule a trigger out."""
    return {word.removesuffix(".exe") for word in line.translate(_SEPARATORS).split()}


def is_short(word: str) -> bool:
    return len(word) == 2 and word[0] == "-" and word[1].isalnum()


def holds(words: list[str], wanted: str) -> bool:
    """`--depth` is in `--depth=1`, and `-P` is in `-oP`."""
    for word in words:
        if word == wanted or word.startswith(wanted + "="):
            return True
        cluster = word[:1] == "-" and word[1:].isalpha() and len(word) <= 6
        if cluster and is_short(wanted) and wanted[1] in word:
            return True
    return False
