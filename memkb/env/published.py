"""What a repository's default branch says of its bases, whatever is checked out. Hooks import this."""

import os

from memkb.env import answers, paths, project

_TOPIC = "settings"
_MAX_BASES = 20
_ANY_SETTINGS_FILE = f":(top,glob)**/{paths.SETTINGS}"
_BYTES_AS_TEXT = "latin-1"  # lets any bytes pass through JSON unchanged


def _distinct(*names: str) -> list[str]:
    return [name for name in dict.fromkeys(names) if name]


def default_refs(repo: paths.Repo, branch: str = "", upstream: str = "") -> list[str]:
    """The refs that may be the default branch, likeliest first. A fork names its `upstream`."""
    names = _distinct(branch, *project.USUAL_BRANCHES)
    refs = []
    for remote in _distinct(upstream, project.main_remote(repo)):
        start = f"refs/remotes/{remote}/"
        stated = paths.read_text(os.path.join(repo.common_dir, start, "HEAD"))
        refs.append(stated.removeprefix("ref: ") or f"{start}HEAD")
        refs += [start + name for name in names]
    return refs + [f"refs/heads/{name}" for name in names]


def ref_files(repo: paths.Repo, refs: list[str]) -> list[str]:
    """The files of which one changes when one of some refs does."""
    names = ("packed-refs", "reftable/tables.list", *refs)
    return [os.path.join(repo.common_dir, name) for name in names]


def _settings_at(git_dir: str, ref: str) -> dict[str, str]:
    # `ls-tree` takes no glob, so a search that every line matches lists the files.
    search = ("grep", "-lza", "--no-color", "-e", "", ref, "--", _ANY_SETTINGS_FILE)
    names = os.fsdecode(answers.ask_git(git_dir, *search)).split("\0")[:-1]
    texts = {}
    for name in names[:_MAX_BASES]:
        prefix = name.removeprefix(f"{ref}:").removesuffix(paths.SETTINGS)
        texts[prefix] = answers.ask_git(git_dir, "cat-file", "blob", name).decode(_BYTES_AS_TEXT)
    return texts


def _settings_at_first(git_dir: str, refs: list[str]) -> dict[str, str]:
    for ref in refs:
        if answers.ask_git(git_dir, "rev-parse", "--verify", "--quiet", ref):
            return _settings_at(git_dir, ref)
    return {}


def settings(repo: paths.Repo) -> dict[str, bytes]:
    """Each memkb.toml of the default branch, by its base's folder: `kb/`, or nothing."""
    refs = default_refs(repo)
    state = paths.fingerprint(ref_files(repo, refs))
    known_state, texts = answers.kept(_TOPIC, repo.common_dir)
    if known_state != state:
        texts = _settings_at_first(repo.common_dir, refs)
        answers.keep(_TOPIC, repo.common_dir, state, texts)
    return {prefix: text.encode(_BYTES_AS_TEXT) for prefix, text in texts.items()}
