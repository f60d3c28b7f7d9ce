"""The shapes that secrets have, and the places in which they stand, as data."""

from typing import Literal, NamedTuple

# A pattern gives the secret in one of these groups, or else all of its match is the secret.
SECRET_GROUPS = ("secret", "single_quoted", "bare")
_NEAR = 90
_FAR = 600

FlagValue = Literal[
    "secret",  # all of it
    "attached",  # all of it, but only if no space comes first
    "login",  # `user:secret`, or `secret:`
    "cookie",  # `name=secret`, and not a file
]


class Shape(NamedTuple):
    """One way to know a secret. Its pattern is tried only near a cue, as that is far quicker."""

    kind: str  # shown in its mask
    cues: str  # words, of which the lower-cased text must hold one
    pattern: str
    reach: int = _NEAR  # characters to search on each side of a cue


# A value in double quotes, which JSON may have escaped, in single quotes, or bare.
_VALUE = r"""(?:\\?"(?P<secret>[^"\\\n]{1,500})|'(?P<single_quoted>[^'\n]{1,500})|(?P<bare>(?:[^\s"'\\;&|,)}]|,(?=\w+(?![\w=]))){1,500}))"""
# The words by which a name says that its value is a secret.
NAMES = (
    r"(?i:pass(?:word|wd|phrase)|(?<![a-z])(?<!--- )pass|(?<![a-z\n])pwd|secret|token|credentials?|[_-]auth|[_-]pat"
    r"|(?:api|access|private|secret|account|signing|encryption|license|master|app|subscription)[_-]?key)"
)
# After `--secret`, words like these name a secret and are none.
PLAIN_NAME = r"(?:[a-z]+|[A-Z]+)(?:[-_/](?:[a-z]+|[A-Z]+|v?\d{1,3}))*"
# A name may go on, unless that shows that the value only tells of the secret: `TOKEN_FILE`.
_NOT_ABOUT = r"(?![_-]?(?i:file|path|dir|ur[li]|name|ids?|arn|type|len|count|limit|ttl|expir|endpoint|header|ref|version))"
_ENDING = rf"(?:{_NOT_ABOUT}(?:[_-][A-Za-z\d]{{1,12}}|[A-Z][a-z]{{1,11}}|\d{{1,3}})){{0,3}}+"
# A value with digits, and with either both letter cases or a great length.
_RANDOM = r"(?P<secret>(?=[\w+/-]*\d)(?:(?=[\w+/-]*[a-z])(?=[\w+/-]*[A-Z])[\w+/-]{10,500}|[a-z\d]{20,500})=*)(?![\w.(:<-])"
_IS = r"""\\?["']?\s?[:=]\s?"""
_NAME_FIELD = rf"""(?i:name|key){_IS}\\?["']?[\w.-]{{0,40}}?{NAMES}{_ENDING}(?![\w-])"""
_NEXT_FIELD = r"""\\?["']?,?(?:\s|\\n){1,60}\\?["']?"""
NAME_CUES = "pass secret token credential key auth pwd _pat"

# Where two find a secret at the same place, the first gives its kind.
SHAPES = (
    Shape("private-key", "private", r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:[^-]|-(?!----)){0,12000}(?:-----END [A-Z ]*-----)?", reach=_FAR),
    Shape("private-key", "-----end", r"(?m)(?:^[A-Za-z0-9+/=]{4,80}\n){1,200}-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----", reach=13000),
    Shape("aws-key", "akia asia", r"A(?<!\wA)[KS]IA[A-Z0-9]{16}\b"),
    Shape("github-token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", r"(?:gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,})"),
    Shape("gitlab-token", "glpat- glrt- gldt- glptt-", r"gl(?:pat|rt|dt|ptt)-[\w.-]{16,}"),
    Shape("slack-token", "xox xapp- hooks.slack", r"(?:xox[a-z]|xapp)-[A-Za-z0-9-]{10,}|hooks\.slack\.com/services/(?P<secret>[\w/]{16,})"),
    Shape("webhook", "/api/webhooks/", r"/api/webhooks/\d+/(?P<secret>[\w-]{20,})"),
    Shape("api-key", "sk-", r"sk-(?<![A-Za-z0-9_-]sk-)(?=[\w-]{0,80}[A-Za-z0-9]{16})[\w-]{20,}", reach=_FAR),
    Shape("api-key", "k_live_ k_test_ whsec_", r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{12,}"),
    Shape("google-key", "aiza ya29. gocspx-", r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}"),
    Shape("token", "npm_ hf_ gsk_ xai- r8_ dop_v1_ shpat_ lin_api_ sbp_ ntn_ dapi", r"(?:npm_|hf_|gsk_|xai-|r8_|dop_v1_|shpat_|lin_api_|sbp_|ntn_|dapi)(?=[A-Za-z]{0,40}[0-9A-Z])[A-Za-z0-9]{30,}", reach=_FAR),
    Shape("token", "pypi-age hvs. dckr_pat_ glsa_ age-secret sg.", r"(?:pypi-AgE|hvs\.|dckr_pat_|glsa_|AGE-SECRET-KEY-)[\w-]{20,}|SG\.[\w-]{16,}\.[\w-]{20,}"),
    Shape("jwt", "eyj", r"eyJ(?<![\w-]eyJ)[\w-]{8,}\.[\w-]{8,}\.[\w-]*", reach=2000),
    Shape("password", "://", r"://[^\s/:@'\"]{0,100}:(?!\d+[/?])(?P<secret>[^\s'\"]{1,300})@(?!sha256:)", reach=_FAR),
    Shape("token", "://", r"://(?P<secret>[\w-]{20,200})@"),
    Shape("token", "sig= signature= key= code=", r"[?&](?i:sig|[\w-]{0,20}signature|key|code)=(?P<secret>[\w%+/=.-]{12,})", reach=_FAR),
    Shape("credentials", "authorization", r"""(?i)authorization\\?["']?[ \t]{0,60}[:=][ \t]{0,60}\\?["']?(?:(?:bearer|basic|token|bot|apikey) +)?(?P<secret>[^\s"'\\]{4,})""", reach=_FAR),
    Shape("token", "bearer", r"[Bb]earer (?P<secret>(?=[\w.~+/-]{0,60}\d)[\w.~+/=-]{12,})", reach=_FAR),
    Shape("cookie", "cookie:", r"""(?i)cookie:[ \t]{1,60}(?P<secret>[\w.-]+=[^\n"'\\]{4,2000})"""),
    Shape("password", "-stdin --with-token", r"(?:echo|printf) (?:-n )?" + _VALUE + r"""["']? ?\|[^\n|;]{0,200}--(?:password-stdin|with-token)""", reach=_FAR),
    Shape("password", "identified password", r"(?:(?i:identified by|with password)|PASSWORD) '(?P<secret>[^'\n]{1,200})'"),
    Shape("secret", NAME_CUES, rf"(?:--(?!no-|ask-|prompt-|with-)[\w-]{{0,30}}?{NAMES}|-(?:store|key)pass)(?:=| (?:\\\n\s*)?)(?!-|id=|(?<=--secret.){PLAIN_NAME}(?![^\s'\"`])){_VALUE}"),
    Shape("password", "pass:", r"-pass\w* pass:" + _VALUE),
    Shape("password", "sqlplus", r"sqlplus\b[^\n|;/]{0,60}/(?P<secret>[^\s@/]+)@", reach=_FAR),
    Shape("password", "securestring", r"(?i)ConvertTo-SecureString (?:-String )?" + _VALUE),
    Shape("password", "sudo", r"(?:echo|printf) (?:-n )?" + _VALUE + r"""["']? ?\|\s{0,3}sudo -\w*S""", reach=_FAR),
    Shape("token", "login", r"(?:\b(?:vault|cargo) login (?!-)|sonar\.login=)" + _VALUE),
    Shape("secret", NAME_CUES, rf"<\w{{0,20}}{NAMES}>(?P<secret>[^<\n]{{1,500}})</"),
    Shape("secret", "setx", rf"setx \w{{0,40}}{NAMES} {_VALUE}"),
    Shape("token", "-key: -token:", r"(?i)-(?:api-key|subscription-key|auth-token|access-token|private-token): ?(?P<secret>[\w.+/=-]{8,})"),
    Shape("secret", "_key=", rf"[A-Z]_KEY(?<!CACHE_KEY)(?<!SORT_KEY)(?<!PUBLIC_KEY)(?<!PRIMARY_KEY)(?<!PARTITION_KEY)(?:_\d{{1,3}})?=(?![a-z_]+\b){_VALUE}"),
    Shape("secret", "_secret_ token _password", rf"(?:aws_secret_access_key|aws_session_token|_authToken|:_password) (?![=-]){_VALUE}"),
    # A name beside its value: in a manifest, and in a Dockerfile.
    Shape("secret", "value", rf"{_NAME_FIELD}{_NEXT_FIELD}(?i:value){_IS}{_VALUE}"),
    Shape("secret", "value", rf"""(?:- |\{{\s*\\?")(?i:value){_IS}{_VALUE}{_NEXT_FIELD}{_NAME_FIELD}"""),
    Shape("secret", "env ", rf"ENV \w{{0,40}}?{NAMES}{_ENDING} +(?!=){_VALUE}"),
)  # fmt: skip

# A name, a sign such as `=` or `:`, and any value.
ASSIGNED = (
    rf"""{NAMES}(?:(?:{_NOT_ABOUT}_[A-Z\d]{{1,12}}){{1,3}}|\d{{1,3}})?\\?["']?\]?"""
    rf"(?P<sign>[ \t]{{0,60}}(?:=>|:=|[=:])[ \t]{{0,60}})(?![=:]){_VALUE}"
)
# With a value that is no word or number, the name may have any ending, and stand beside it in more ways.
BESIDE = (
    rf"""{NAMES}{_ENDING}(?:\\?["']?\]?[ \t]{{0,60}}(?:=>|:=|:-|[=:])[ \t]{{0,60}}\\?["']?"""
    rf"""|(?:\t| [ |│])[ \t|│]{{0,60}}|: [|>]-?\n\s+|["'], ?["']|: \w+ = ["']){_RANDOM}"""
)

# For programs, or their first words: the flags that take a secret, and what their value is.
FLAGS: dict[str, dict[str, FlagValue]] = {
    "curl": {"-u -U --user --proxy-user": "login", "-b --cookie": "cookie", "--oauth2-bearer": "secret"},
    "wget": {"--user --proxy-user": "login"},
    "http|https|xh": {"-a --auth": "login"},
    "mysql|mysqldump|mysqladmin|mysqlimport|mysqlsh|mariadb|mariadb-dump|7z|7za": {"-p": "attached"},
    "sshpass|twine|mongo|mongosh|mongodump|mongorestore|mongoexport|mongoimport|cqlsh": {"-p": "secret"},
    "docker login|podman login|az login|oc login|cf login|registry login": {"-p": "secret"},
    "sqlcmd|bcp|zip|unzip|mosquitto_pub|mosquitto_sub": {"-P": "secret"},
    "redis-cli": {"-a": "secret"},
    "ldapsearch|ldapadd|ldapmodify": {"-w": "secret"},
    "nuget push": {"-k": "secret"},
    "secret set": {"-b --body": "secret"},
}  # fmt: skip
# After one of these, the flags are another program's: `exec mongo mkdir -p data`.
OTHER_PROGRAMS = ("mkdir", "cp", "ls", "ps", "ssh", "scp", "tar", "grep", "sed", "sh", "bash")
CLUSTERING = ("curl",)  # `-su a:b` is `-s -u a:b`

# What stands where a secret could, and is none: a variable, a file, a placeholder or a port.
NOT_SECRET = (
    r"\[REDACTED|REDACTED|[$<{*\s]|[%(](?!\w*\d\w*$)|[A-Za-z]:[\\/]|[\d.]{1,15}(?::\d{1,5}){1,2}$|id="
    r"|(?!(?=.*\d)(?=.*[A-Z].*[A-Z].*[A-Z])/[A-Za-z\d/+]{20,}$)[~.]{0,2}/[\w.-]+(?:/[\w.-]+)*$"
    r"|[\w./-]+\.(?:json|pem|key|p12|pfx|crt|txt|ya?ml|toml|env|ini)$"
    r"|(?i:true|false|none|null|yes|no|on|off|str|string|bearer|basic|token|\d{1,5}|\.\.\.|…)$"
    r"|(?:os\.|process\.env|secrets\.|env\.|self\.)"
)
