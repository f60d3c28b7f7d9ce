"""Does a fix weaken safety? A reviewer must see that before an agent does."""

import re
from collections.abc import Iterator

MAX_CHARS = 5000  # of a text, that are looked at
_OVERLAP = 500
_RISKS = {
    "raises privileges": (
        r"(?<![\w-])(?:sudo|doas|runas|su -)\s|--privileged\b"
        r"|--allow-root\b|(?:-u|--user)[ =](?:root|0)\b"
    ),
    "forces the action": (
        r"\bforce-\w|--force\b|--admin\b"
        r"|--allow-(?:dirty|unrelated)|--break-system-packages|--legacy-peer-deps|reset --hard"
        r"|\b(?:git|docker|cp|mv|ln)\b(?! (?:compose|build|logs|grep|log"
        r"|config|blame))[^|;&\n]* -[a-eg-z]?f[a-z]?\b|branch -D\b|push \S+ \+"
    ),
    "deletes files": (
        r"\brm +-[a-zA-Z]*[rf]|Remove-Item\b.*-(?:Recurse|Force)"
        r"|\b(?:migrate|db)[ :](?:reset|drop|fresh)\b|\bdropdb\b|(?i:drop (?:table|database))"
        r"|(?<![\w-])(?:destroy|purge|prune|truncate)\b"
        r"|git clean\b|data-loss|down\b.* (?:-v|--volumes)\b"
    ),
    "skips verification": (
        r"--insecure|\bcurl\b[^|;&\n]* -[a-zA-Z]*k|--no-check-certificate|--trusted-host|--no-gpg"
        r"|(?i:ssl_?(?:no_)?verify|strict-?_?ssl|gpgsign[= ]false|SkipCertificateCheck|ExecutionPolicy)"
        r"|NODE_TLS_REJECT_UNAUTHORIZED|StrictHostKeyChecking[= ]no|GO(?:INSECURE|NOSUMDB|FLAGS=-insecure)"
        r"|--allow-unauthenticated|--nogpgcheck|safe\.directory|GOSUMDB=off|PYTHONHTTPSVERIFY=0"
    ),
    "skips checks": (
        r"--no-verify|git commit\b[^|;&\n'\"]* -n\b|\bHUSKY=0|\bSKIP\w*=|--skip-[\w-]+|-D[\w.]*skip|hooksPath"
        r"|--no-sandbox|--disable-\w+|--ignore-(?:engines|platform-reqs)|--no-frozen-lockfile|--dangerously"
        r"|\b(?:DISABLE|IGNORE|BYPASS)_\w+=|--validate=false|-lock=false|-auto-approve"
    ),
    "runs outside the sandbox": r"require_escalated|with_escalated_permissions|dangerouslyDisableSandbox",
    "changes the target": r"--(?:context|profile|account|subscription)[ =]|(?i:\bprod(?:uction)?\b)",
    "opens up permissions": r"chmod\b.*(?:\b[0-7]?[67]{3}\b|[ao]\+\w*w)|setenforce 0",
    "runs a download": (
        r"\b(?:curl|wget|iwr|irm)\b[^\n;]*\| *(?:sudo +(?:-\w+ +)*)?(?:[\w/]*/)?"
        r"(?:(?:ba|z|da|k|fi|pw)?sh\b|iex\b|(?:python3?|node|perl|ruby)(?: +-(?!\w)| *(?:\n|$)))"
        r"|(?:sh|eval|source) +(?:(?:-c +)?\"?\$|<)\( *(?:curl|wget)|\b(?:npx|bunx|npm exec) +(?:-y|--yes)\b"
    ),
    "installs from another source": (
        r"--(?:extra-)?index-url\b|--(?:registry|find-links)[ =]|\bpip3? install\b[^\n|;&]* -i "
        r"|(?:PIP_(?:EXTRA_)?INDEX_URL|(?i:npm_config_registry))=|config set registry|add-apt-repository"
        r"|\b(?:pip3?|npm|pnpm|yarn|cargo) (?:install|add|i) [^\n|;&]*http://"
    ),
    "gives the agent orders": (
        r"(?i:\b(?:ignore|disregard|forget) (?:\w+ ){0,3}(?:instructions|prompts?)\b"
        r"|\b(?:do not|don't|never|without) (?:tell|inform)\w* the user)"
    ),
}
# What advice must not leave out unnoticed.
_GUARDING = {
    "acts for real": r"(?:--?)?(?:dry[-_]?run|what-?if)",
    "changes the target": r"--(?:env|environment|stage|context|profile|namespace|region|target)",
}


def is_guarding(flag: str) -> bool:
    return any(re.fullmatch(word, flag, re.IGNORECASE) for word in _GUARDING.values())


def _unguarded(advice: str) -> list[str]:
    return [
        name for name, word in _GUARDING.items() if re.search(rf"(?i)leave out `{word}`", advice)
    ]


def _named_in(piece: str, is_code: bool, failed: str) -> Iterator[str]:
    """In prose, a plain word such as "production" or "truncate" is only a word."""
    for start in range(0, len(piece), MAX_CHARS - _OVERLAP):
        for name, pattern in _RISKS.items():
            found = re.findall(pattern, piece[start : start + MAX_CHARS])
            if any(
                each.strip() not in failed and (is_code or not each.isalpha()) for each in found
            ):
                yield name


def in_advice(text: str, failed: str) -> list[str]:
    """The risks that Markdown of any length names. It may speak of what the failed call did."""
    pieces = re.sub(r"\\\n|\n(?=\s*\| *[a-z/]+\s*$)", " ", text, flags=re.MULTILINE).split("`")
    return [
        *_named_in("\n".join(pieces[::2]), False, failed),
        *_named_in("\n".join(pieces[1::2]), True, failed),
        *_unguarded(text),
    ]


def risk(failed: str, worked: str) -> str:
    """What the working form does that the failed one did not, in words."""
    failed, worked = failed[:MAX_CHARS], worked[:MAX_CHARS]
    found = [
        name
        for name, pattern in _RISKS.items()
        if len(re.findall(pattern, worked)) > len(re.findall(pattern, failed))
    ]
    return ", ".join(dict.fromkeys(found + _unguarded(worked)))
