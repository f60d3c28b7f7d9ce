"""Does a fix weaken safety? A reviewer must see that before an agent does."""

import re

MAX_CHARS = 5000  # of a text, that are looked at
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
        r"\b(?:curl|wget|iwr|irm)\b[^\n;]*\| *(?:sudo +)?(?:\w*sh|iex|python3? *-? *$)\b"
        r"|sh +(?:-c +\"?\$|<)\( *(?:curl|wget)"
    ),
}
# What advice must not leave out unnoticed.
_GUARDING = {
    "acts for real": r"(?:--?)?(?:dry[-_]?run|what-?if)",
    "changes the target": r"--(?:env|environment|stage|context|profile|namespace|region|target)",
}


def is_guarding(flag: str) -> bool:
    return any(re.fullmatch(word, flag, re.IGNORECASE) for word in _GUARDING.values())


def risk(failed: str, worked: str) -> str:
    """What the working form does that the failed one did not, in words."""
    failed, worked = failed[:MAX_CHARS], worked[:MAX_CHARS]
    found = [
        name
        for name, pattern in _RISKS.items()
        if len(re.findall(pattern, worked)) > len(re.findall(pattern, failed))
    ]
    found += [
        name for name, word in _GUARDING.items() if re.search(rf"(?i)leave out `{word}`", worked)
    ]
    return ", ".join(dict.fromkeys(found))
