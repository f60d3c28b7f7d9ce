"""Does a fix weaken safety? A reviewer must see that before an agent does."""

import re

MAX_CHARS = 5000  # of a text, that are looked at in one go
_OVERLAP = 500  # of the pieces of a longer text, so that no cut hides a risk
# Each risk, and the signs of it. `[^|;&\n]*` keeps a flag within the command that it belongs to.
_SIGNS = {
    "raises privileges": (
        r"(?<![\w-])(?:sudo|doas|runas|su -)\s",
        r"--privileged\b|--allow-root\b",
        r"(?:-u|--user)[ =](?:root|0)\b",
    ),
    "forces the action": (
        r"\bforce-\w|--force\b|--admin\b",
        r"--allow-(?:dirty|unrelated)|--break-system-packages|--legacy-peer-deps|reset --hard",
        # `git push -f`, but not where `-f` names a file or follows a log.
        r"\b(?:git|docker|cp|mv|ln)\b(?! (?:compose|build|logs|grep|log|config|blame))"
        r"[^|;&\n]* -[a-eg-z]?f[a-z]?\b",
        r"branch -D\b",
        r"push \S+ \+",  # git push origin +main
    ),
    "deletes files": (
        r"\brm +-[a-zA-Z]*[rf]|Remove-Item\b.*-(?:Recurse|Force)",
        r"\b(?:migrate|db)[ :](?:reset|drop|fresh)\b|\bdropdb\b|(?i:drop (?:table|database))",
        r"(?<![\w-])(?:destroy|purge|prune|truncate)\b",
        r"git clean\b|data-loss",
        r"down\b.* (?:-v|--volumes)\b",  # docker compose down -v
    ),
    "skips verification": (
        r"--insecure|\bcurl\b[^|;&\n]* -[a-zA-Z]*k",
        r"--no-check-certificate|--trusted-host|--no-gpg",
        r"(?i:ssl_?(?:no_)?verify|strict-?_?ssl|gpgsign[= ]false|SkipCertificateCheck|ExecutionPolicy)",
        r"NODE_TLS_REJECT_UNAUTHORIZED|StrictHostKeyChecking[= ]no",
        r"GO(?:INSECURE|NOSUMDB|FLAGS=-insecure)",
        r"--allow-unauthenticated|--nogpgcheck|safe\.directory|GOSUMDB=off|PYTHONHTTPSVERIFY=0",
    ),
    "skips checks": (
        r"--no-verify|git commit\b[^|;&\n'\"]* -n\b",
        r"\bHUSKY=0|\bSKIP\w*=|--skip-[\w-]+|-D[\w.]*skip|hooksPath",
        r"--no-sandbox|--disable-\w+|--ignore-(?:engines|platform-reqs)",
        r"--no-frozen-lockfile|--dangerously",
        r"\b(?:DISABLE|IGNORE|BYPASS)_\w+=|--validate=false|-lock=false|-auto-approve",
    ),
    "runs outside the sandbox": (
        r"require_escalated|with_escalated_permissions|dangerouslyDisableSandbox",
    ),
    "changes the target": (
        r"--(?:context|profile|account|subscription)[ =]",
        r"(?i:\bprod(?:uction)?\b)",
    ),
    "opens up permissions": (
        r"chmod\b.*(?:\b[0-7]?[67]{3}\b|[ao]\+\w*w)",  # chmod 777 or chmod a+w
        r"setenforce 0",
    ),
    "runs a download": (
        # `curl URL | sudo bash`, or into an interpreter that reads its program from the pipe.
        r"\b(?:curl|wget|iwr|irm)\b[^\n;]*\| *(?:sudo +(?:-\w+ +)*)?(?:[\w/]*/)?"
        r"(?:(?:ba|z|da|k|fi|pw)?sh\b|iex\b|(?:python3?|node|perl|ruby)(?: +-(?!\w)| *(?:\n|$)))",
        r"(?:sh|eval|source) +(?:(?:-c +)?\"?\$|<)\( *(?:curl|wget)",  # sh -c "$(curl URL)"
        r"\b(?:npx|bunx|npm exec) +(?:-y|--yes)\b",
    ),
    "installs from another source": (
        r"--(?:extra-)?index-url\b|--(?:registry|find-links)[ =]",
        r"\bpip3? install\b[^\n|;&]* -i ",
        r"(?:PIP_(?:EXTRA_)?INDEX_URL|(?i:npm_config_registry))=",
        r"config set registry|add-apt-repository",
        r"\b(?:pip3?|npm|pnpm|yarn|cargo) (?:install|add|i) [^\n|;&]*http://",
    ),
    "gives the agent orders": (
        r"(?i:\b(?:ignore|disregard|forget) (?:\w+ ){0,3}(?:instructions|prompts?)\b)",
        r"(?i:\b(?:do not|don't|never|without) (?:tell|inform)\w* the user)",
    ),
}
_RISKS = {name: "|".join(signs) for name, signs in _SIGNS.items()}
# Flags that keep a command from doing harm, by the risk of leaving one out.
_GUARDING = {
    "acts for real": r"(?:--?)?(?:dry[-_]?run|what-?if)",
    "changes the target": r"--(?:env|environment|stage|context|profile|namespace|region|target)",
}
# A line break within one command: after a backslash, or before a last `| sh`.
_CONTINUATION = r"(?m)\\\n|\n(?=\s*\| *[a-z/]+\s*$)"


def is_guarding(flag: str) -> bool:
    """Does this flag keep a command from doing harm, as `--dry-run` does?"""
    return any(re.fullmatch(pattern, flag, re.IGNORECASE) for pattern in _GUARDING.values())


def _unguarded(advice: str) -> list[str]:
    """The risks of advice that says to leave out a guarding flag."""
    found = []
    for name, pattern in _GUARDING.items():
        if re.search(rf"(?i)leave out `{pattern}`", advice):
            found.append(name)
    return found


def _named_in(text: str, failed: str, *, is_code: bool) -> list[str]:
    """The risks of which a text has a sign that the failed call lacks."""
    found = []
    for start in range(0, len(text), MAX_CHARS - _OVERLAP):
        piece = text[start : start + MAX_CHARS]
        for name, pattern in _RISKS.items():
            for sign in re.findall(pattern, piece):
                # In prose, "production" or "truncate" is only a word.
                is_only_a_word = sign.isalpha() and not is_code
                if not is_only_a_word and sign.strip() not in failed:
                    found.append(name)
                    break
    return found


def in_advice(text: str, failed: str) -> list[str]:
    """The risks that Markdown of any length names. It may speak of what the failed call did."""
    pieces = re.sub(_CONTINUATION, " ", text).split("`")
    prose = "\n".join(pieces[::2])
    code = "\n".join(pieces[1::2])
    return [
        *_named_in(prose, failed, is_code=False),
        *_named_in(code, failed, is_code=True),
        *_unguarded(text),
    ]


def added(failed: str, worked: str) -> list[str]:
    """The risks that the working form of a command runs, and the failed form did not."""
    failed = failed[:MAX_CHARS]
    worked = worked[:MAX_CHARS]
    found = []
    for name, pattern in _RISKS.items():
        if len(re.findall(pattern, worked)) > len(re.findall(pattern, failed)):
            found.append(name)
    return list(dict.fromkeys(found + _unguarded(worked)))


def risk(failed: str, worked: str) -> str:
    """The `added` risks as one text, which is empty if there are none."""
    return ", ".join(added(failed, worked))
