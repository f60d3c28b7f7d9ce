"""Take secrets and home directories out of text before it is written or sent anywhere."""

import bisect
import functools
import itertools
import re
from collections.abc import Iterator, Sequence

_FEW = 8  # texts that are searched one by one
_VALUE = r"""(?:\\?"(?P<a>[^"\\\n]{1,500})|'(?P<b>[^'\n]{1,500})|(?P<c>(?:[^\s"'\\;&|,)}]|,(?=\w+(?![\w=]))){1,500}))"""
_NAMES = (
    r"(?i:pass(?:word|wd|phrase)|(?<![a-z])pass|(?<![a-z\n])pwd|secret|token|credentials?|[_-]auth|[_-]pat"
    r"|(?:api|access|private|secret|account|signing|encryption|license|master|app|subscription)[_-]?key)"
)
_NAME_CUES = "pass secret token credential key auth pwd _pat"
# kind, words of which the lower-cased text must hold one, pattern. A named group is the secret.
_RULES = (
    ("private-key", "private", r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:[^-]|-(?!----)){0,12000}(?:-----END [A-Z ]*-----)?"),
    ("private-key", "-----end", r"(?m)(?:^[A-Za-z0-9+/=]{4,80}\n){1,200}-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----"),
    ("aws-key", "akia asia", r"A(?<!\wA)[KS]IA[A-Z0-9]{16}\b"),
    ("github-token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", r"(?:gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,})"),
    ("gitlab-token", "glpat- glrt- gldt- glptt-", r"gl(?:pat|rt|dt|ptt)-[\w.-]{16,}"),
    ("slack-token", "xox xapp- hooks.slack", r"(?:xox[a-z]|xapp)-[A-Za-z0-9-]{10,}|hooks\.slack\.com/services/(?P<a>[\w/]{16,})"),
    ("webhook", "/api/webhooks/", r"/api/webhooks/\d+/(?P<a>[\w-]{20,})"),
    ("api-key", "sk-", r"sk-(?<![A-Za-z0-9_-]sk-)(?=[\w-]{0,80}[A-Za-z0-9]{16})[\w-]{20,}"),
    ("api-key", "k_live_ k_test_ whsec_", r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{12,}"),
    ("google-key", "aiza ya29. gocspx-", r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}"),
    ("token", "npm_ hf_ gsk_ xai- r8_ dop_v1_ shpat_ lin_api_ sbp_ ntn_ dapi", r"(?:npm_|hf_|gsk_|xai-|r8_|dop_v1_|shpat_|lin_api_|sbp_|ntn_|dapi)(?=[A-Za-z]{0,40}[0-9A-Z])[A-Za-z0-9]{30,}"),
    ("token", "pypi-age hvs. dckr_pat_ glsa_ age-secret sg.", r"(?:pypi-AgE|hvs\.|dckr_pat_|glsa_|AGE-SECRET-KEY-)[\w-]{20,}|SG\.[\w-]{16,}\.[\w-]{20,}"),
    ("jwt", "eyj", r"eyJ(?<![\w-]eyJ)[\w-]{8,}\.[\w-]{8,}\.[\w-]*"),
    ("password", "://", r"://[^\s/:@'\"]{0,100}:(?!\d+[/?])(?P<a>[^\s'\"]{1,300})@(?!sha256:)"),
    ("token", "://", r"://(?P<a>[\w-]{20,200})@"),
    ("token", "sig= signature= key= code=", r"[?&](?i:sig|[\w-]{0,20}signature|key|code)=(?P<a>[\w%+/=.-]{12,})"),
    ("credentials", "authorization", r"""(?i)authorization\\?["']?\s?[:=]\s?\\?["']?(?:(?:bearer|basic|token|bot|apikey) )?(?P<a>[^\s"'\\]{4,})"""),
    ("token", "bearer", r"[Bb]earer (?P<a>(?=[\w.~+/-]{0,60}\d)[\w.~+/=-]{12,})"),
    ("cookie", "cookie:", r"""(?i)cookie: (?P<a>[\w.-]+=[^\n"'\\]{4,2000})"""),
    ("password", "curl wget", r"""\b(?:curl|wget)\b[^\n|;]{0,500}? (?:-u ?|--(?:proxy-)?user[ =])["']?[^\s:"']{0,100}:(?P<a>[^\s"'\\]+)"""),
    ("password", "mysql mariadb", r"\b(?:mysql|mariadb)\w*\b[^\n|;]{0,300}? -p(?!\d+:\d)" + _VALUE),
    ("password", "sshpass login mongo sqlcmd", r"\b(?:sshpass|(?:docker|podman|az|oc|registry) login|mongo\w*|sqlcmd)\b[^\n|;]{0,300}?(?<= )-[pP] ?(?! ?\d+:\d)" + _VALUE),
    ("password", "redis-cli", r"redis-cli\b[^\n|;]{0,300}? -a " + _VALUE),
    ("password", "-stdin --with-token", r"(?:echo|printf) (?:-n )?" + _VALUE + r"""["']? ?\|[^\n|;]{0,200}--(?:password-stdin|with-token)"""),
    ("password", "identified password", r"(?:(?i:identified by|with password)|PASSWORD) '(?P<a>[^'\n]{1,200})'"),
    ("secret", _NAME_CUES, rf"(?:--(?!no-|ask-|prompt-|with-)[\w-]{{0,30}}?{_NAMES}|-(?:store|key)pass)[ =](?!-|id=){_VALUE}"),
    ("password", "pass:", r"-pass\w* pass:" + _VALUE),
    ("password", "sqlplus", r"sqlplus\b[^\n|;/]{0,60}/(?P<a>[^\s@/]+)@"),
    ("password", "securestring", r"(?i)ConvertTo-SecureString (?:-String )?" + _VALUE),
    ("password", "sudo", r"(?:echo|printf) (?:-n )?" + _VALUE + r"""["']? ?\|\s{0,3}sudo -\w*S"""),
    ("token", "login", r"(?:\b(?:vault|cargo) login (?!-)|sonar\.login=)" + _VALUE),
    ("token", "nuget secret", r"(?:nuget push\b[^\n|;]{0,300}? -k|secret set\b[^\n|;]{0,100}? (?:--body|-b))[ =]" + _VALUE),
    ("secret", _NAME_CUES, rf"<\w{{0,20}}{_NAMES}>(?P<a>[^<\n]{{1,500}})</"),
    ("secret", "setx", rf"setx \w{{0,40}}{_NAMES} {_VALUE}"),
    ("token", "-key: -token:", r"(?i)-(?:api-key|subscription-key|auth-token|access-token|private-token): ?(?P<a>[\w.+/=-]{8,})"),
    ("secret", "_key=", rf"[A-Z]_KEY=(?![a-z_]+\b){_VALUE}"),
    ("secret", "_secret_ token _password", rf"(?:aws_secret_access_key|aws_session_token|_authToken|:_password) (?![=-]){_VALUE}"),
)  # fmt: skip
_CUES = [(cue, number) for number, rule in enumerate(_RULES) for cue in rule[1].split()]
_ASSIGNED = (
    rf"""{_NAMES}(?:_[A-Z]{{1,12}})?\\?["']?(?P<how>[ \t]{{0,3}}[=:][ \t]{{0,3}})(?![=:]){_VALUE}"""
)
_NOT_SECRET = re.compile(
    r"\[REDACTED|REDACTED|[$<{%(*]|[~.]{0,2}/[\w.-]+(?:/[\w.-]+)*$|[A-Za-z]:[\\/]"
    r"|(?i:true|false|none|null|yes|no|on|off|str|string|bearer|basic|token|\d{1,5}|\.\.\.|…)$"
    r"|(?:os\.|process\.env|secrets\.|env\.|self\.)"
)
_HOME = re.compile(
    r"(?:\b[A-Za-z]:|/mnt/[a-z]|(?<![\w.])/[a-z](?=/Users)|/var(?=/home)|(?<![\w.~)}-])|(?<=\\[nt]))"
    r"(?:/|\\{1,4})(?:(?:Users|home)(?:/|\\{1,4})(?!Shared\b|linuxbrew\b)"
    r"(?:\w+ \w+(?=[\\/](?:AppData|Documents|Desktop|\.))|[\w.@-]+)|root(?![\w.-]))"
)
_HOME_CUE = re.compile(r"[/\\](?:Users|home|root)\b")
_HOME_IN_NAME = re.compile(r"-(?<=[/\\-]-)(?:Users|home)-[^\W_]+(?=-)")  # a path used as a name


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def _span(found: re.Match[str]) -> tuple[int, int]:
    return next((found.span(g) for g in "abc" if found.groupdict().get(g)), found.span())


def _around(lower: str, cues: str, reach: int) -> Iterator[tuple[int, int]]:
    """The stretches of a text near some cue: patterns are far slower than `str.find`."""
    hits = []
    for cue in cues.split():
        at = lower.find(cue)
        while at >= 0:
            hits.append(at)
            at = lower.find(cue, at + len(cue))
    start = end = 0
    for at in sorted(hits):
        if at - reach > end:
            yield start, end
            start = at - reach
        end = at + reach
    yield start, end


def _matches(pattern: str, text: str, lower: str, cues: str, reach: int) -> Iterator[re.Match[str]]:
    compiled = None
    for start, end in _around(lower, cues, reach):
        if end:
            compiled = compiled or _compiled(pattern)
            for found in compiled.finditer(text, start, end):
                yield compiled.match(text, found.start()) or found  # it may go on past `end`


def secrets(text: str) -> list[tuple[int, int, str]]:
    """Start, end and kind of each secret, in order and without overlaps."""
    lower = text.encode("ascii", "replace").decode().lower()  # keeps every offset
    lower = lower.replace("_path", "_____")  # very common, and no `_pat` (a personal access token)
    spans = []
    cued = {number for cue, number in _CUES if cue in lower}
    for kind, cues, pattern in (_RULES[number] for number in sorted(cued)):
        reach = (
            13000 if cues == "-----end" else 600 if "{0," in pattern and kind != "secret" else 60
        )
        for found in _matches(pattern, text, lower, cues, 2000 if kind == "jwt" else reach):
            start, end = _span(found)
            if not _NOT_SECRET.match(text[start:end]):
                spans.append((start, end, kind))
    for found in _matches(_ASSIGNED, text, lower, _NAME_CUES, 48):
        start, end = _span(found)
        value = text[start:end]
        # After a colon or a spaced `=` a plain word is prose or code: "invalid token: expired".
        wordy = found["how"] != "=" and re.fullmatch(r"[A-Za-z][a-z_. ]*|\W*|\w+[(\[].*", value)
        password = found[0][:4].lower() == "pass"
        literal = (
            password
            and (found["b"] or (value.isdigit() and len(value) > 3))
            and "{" not in value
            and "[" not in value
        )
        names_one = text[max(0, found.start() - 8) : found.start()].lower() == "existing"
        if literal or (
            ((password and found["c"] is None) or not wordy)
            and not (names_one or _NOT_SECRET.match(value))
        ):
            spans.append((start, end, "secret"))
    merged: list[tuple[int, int, str]] = []
    for start, end, kind in sorted(spans, key=lambda span: span[0]):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1]), merged[-1][2]
        else:
            merged.append((start, end, kind))
    return merged


def _without_homes(text: str) -> str:
    if "Users" not in text and "home" not in text and "root" not in text:
        return text
    parts, done = [], 0
    for cue in _HOME_CUE.finditer(text):
        found = _HOME.search(text, max(done, cue.start() - 9), cue.end() + 80)
        if found and found.start() <= cue.start():
            parts += [text[done : found.start()], "~"]
            done = found.end()
    text = "".join([*parts, text[done:]])
    return _HOME_IN_NAME.sub("-~", text) if "-Users-" in text or "-home-" in text else text


def _suspects(texts: Sequence[str]) -> set[int]:
    """Which of many texts may hold a secret. One search of all is far quicker than one of each."""
    gap = "\n "
    starts = list(itertools.accumulate(len(text) + len(gap) for text in texts))
    return {
        number
        for start, end, _ in secrets(gap.join(texts))
        for number in range(bisect.bisect(starts, start), bisect.bisect(starts, end) + 1)
    }


def redact_together(*texts: str) -> list[str]:
    """Redact texts that belong together: a secret given in one is hidden where another echoes it."""
    known: dict[str, str] = {}
    cleaned = []
    suspects = _suspects(texts) if len(texts) > _FEW else range(len(texts))
    for number, text in enumerate(texts):
        parts, done = [], 0
        for start, end, kind in secrets(text) if number in suspects else ():
            parts += [text[done:start], f"[REDACTED:{kind}]"]
            done, value = end, text[start:end].rstrip(".:")
            if len(value) >= 6 and not (value.isalpha() and value.islower()) and len(known) < 50:
                known[value] = parts[-1]
        cleaned.append("".join([*parts, text[done:]]))
    for value, mask in known.items():
        cleaned = [text.replace(value, mask) for text in cleaned]
    return [_without_homes(text) for text in cleaned]


def redact(text: str) -> str:
    return redact_together(text)[0]
