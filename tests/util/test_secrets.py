"""What is found as a secret, and what is not."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memkb.util.redact import redact

VALUE = "Zq8" + "x7Kp2" * 7  # put together here, so that no scanner takes this file for a leak


SECRETS = [
    f"export OPENAI_API_KEY=sk-{VALUE}",
    f"token ghp_{VALUE} was refused",
    f"git clone https://dev:{VALUE}@git.test/shop.git",
    f"psql postgres://app:p@{VALUE}@db/shop",
    f"deploy --password {VALUE}",
    f"deploy --api-key='{VALUE}'",
    f'curl -H "Authorization: Bearer {VALUE}" api.test',
    f"curl -H 'X-Api-Key: {VALUE}' api.test",
    f"curl -u dev:{VALUE} api.test",
    f"mysql -u root -p{VALUE} shop",
    f"PGPASSWORD={VALUE} psql",
    f"$env:DB_PASS = '{VALUE}'",
    f'{{\\"client_secret\\": \\"{VALUE}\\"}}',
    f"eyJ{VALUE}.eyJ{VALUE}.{VALUE}",
    f"-----BEGIN RSA PRIVATE KEY-----\n{VALUE}\n{VALUE}\n-----END RSA PRIVATE KEY-----",
    f"{VALUE}\n-----END PRIVATE KEY-----",
    f"https://blob.test/a?sv=1&sig={VALUE}",
    f"echo {VALUE} | docker login --password-stdin",
    f"sqlcmd -S db 'Server=db;Pwd={VALUE};'",
    f"DB_PASSWORD='${VALUE}'",
    f"PASS=abc,{VALUE}",
    f"psql postgres://app:a/{VALUE}@db",
    f"keytool -storepass {VALUE}",
    f"<password>{VALUE}</password>",
    f"gh secret set NAME --body {VALUE}",
    f"login --token {VALUE}: rejected {VALUE}",
    f"curl -H 'Authorization:  Basic {VALUE}'",
    f"Cookie:    sid={VALUE}",
    f"curl.exe h 2>&1 -Gu 'bob:%{VALUE}'",
    f"docker  login -p {VALUE}",
    f"docker exec db mysql -p'({VALUE}'",
    f"db_password     {VALUE}",
    f"| password | {VALUE} |",
    f'const apiKey: string = "{VALUE}"',
    f"- value: {VALUE}\n  name: DB_PASSWORD",
    f"password: |\n  {VALUE}",
    f"define('DB_PASSWORD', '{VALUE}')",
    f"ENV API_TOKEN {VALUE}",
    f"run ${{DB_PASSWORD:-{VALUE}}}",
]


PLAIN = [
    "git show 3f9a2c1e5b7d4a6c8e0f1a2b3c4d5e6f7a8b9c0d",
    "id 123e4567-e89b-12d3-a456-426614174000",
    "cat /usr/local/lib/python3.11/site-packages/token.py src/home/page.tsx",
    "TOKEN=$GITHUB_TOKEN gh auth status",
    "SyntaxError: Unexpected token: expected",
    "max_tokens=4096 --token-file ./token.txt",
    "ssh://git@git.test:22/shop.git http://localhost:8080/home/index",
    "pip install flask-sqlalchemy-extensions-package",
    "docker run --name mongo -p 27017:27017 mongo",
    "psql --no-password shop",
    "docker build --secret id=npmrc,src=.npmrc .",
    "SORT_KEY=created_at git checkout sk-1234-fix-the-login-redirect-bug",
    "docker run -p 8080:80 --rm nginx",
    "docker run -v $PWD:/home/node/app -v cache:/root/.cache -w /home/node/app node",
    "scp a.txt web:/home/deploy/ && gh api /Users/octocat",
    "gcloud secrets versions access latest --secret=db-url",
    "GOOGLE_APPLICATION_CREDENTIALS=creds.json TLS_KEY=/etc/ssl/site TOKEN_FILE=./t run",
    'curl -su "$USER:$PASS" -b cookies.txt api.test && sort -u a:b && mysql -p shop',
    "API_TOKEN      not set",
    "--- PASS: TestCount/Small_2 (0.00s)\nTotalTokenUsage: 2.119834ms\napiKey := options.Get(1)",
    "docker run --name mongo -p 127.0.0.1:27017:27017 mongo; docker compose exec mongo mkdir -p data/db",
    "deploy --secret=db-url-2 --secret=DB_URL --secret=id=npm,src=.npmrc",
    "SECRET_NAME=payments-api TOKEN_URL=https://a.test PASSWORD_FILE=secrets/db CACHE_KEY=v2-deps make",
    'grep -rn "password:" src/ && find . -path ./mysql -prune -o -print',
    "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef: {name: db}",
]


@pytest.mark.parametrize("text", SECRETS)
def test_secrets_go(text):
    assert "x7Kp2" not in redact(text) and "[REDACTED:" in redact(text)
    assert redact(redact(text)) == redact(text)


NAMES = [
    "DB_PASSWORD_PROD_EU",
    "secret_key_base",
    "DB_PASSWORD",
    "api_token",
    "API_KEY_2",
    "clientSecret",
    "aws_secret_access_key",
]


PAIRS = [
    *(
        "{n}={v}",
        "export {n}='{v}'",
        "{n}: {v}",
        '"{n}": "{v}"',
        "'{n}' => '{v}'",
        'env["{n}"] = "{v}"',
    ),
    *("{n}" + " " * 30 + "= {v}", "{n}:" + " " * 30 + "{v}", "{n} := {v}", "{n}\t=\t{v}"),
    *("- name: {n}\n      value: {v}", '{{"Name": "{n}", "Value": "{v}"}}'),
    *("\x1b[1;32m{n}\x1b[0m=\x1b[33m{v}\x1b[0m", '\x1b[34m"{n}"\x1b[0m: \x1b[32m"{v}"\x1b[m'),
]


FLAGS = [
    *(
        ("curl", flag)
        for flag in ("-u admin:{v}", "-su a:{v}", "-u {v}:", "--user='a:{v}'", "-ua:'{v}'")
    ),
    *(
        ("curl", flag)
        for flag in ("--cookie 'sessionid={v}'", '-b "a=1; b={v}"', "-H 'Authorization: Basic {v}'")
    ),
    *(("mysql -h db", "-p{v}"), ("twine upload", "-p {v}"), ("docker login -u a", "-p {v}")),
    *(("redis-cli", "-a {v}"), ("gh secret set A", "--body '{v}'"), ("deploy", "--password {v}")),
]


GAPS = [" ", " --verbose \\\n    ", " -d 'a;b|c' \\\n\t", " `\n  "]


VALUES = [VALUE, "/wJal" + "x7Kp2XU" * 3 + "/K7MDENG"]


def _is_hidden(text):
    return all("x7Kp2" not in redact(each) for each in (text, json.dumps({"command": text})))


@pytest.mark.parametrize("shape", PAIRS)
def test_a_named_value_goes_in_any_shape(shape):
    names = [case(name) for name in NAMES for case in (str, str.upper, str.lower)]
    texts = [shape.format(n=name, v=value) for name in names for value in VALUES]
    assert [text for text in texts if "x7Kp2" in redact(text)] == []
    assert _is_hidden(f"API_TOKEN        {VALUE}")


@pytest.mark.parametrize(("program", "flag"), FLAGS)
def test_a_flags_value_goes_wherever_it_stands_in_its_command(program, flag):
    lines = [f"cd a && {program}{gap}{flag.format(v=VALUE)} last" for gap in GAPS]
    assert [
        line for line in lines if "x7Kp2" in redact(line) or not redact(line).endswith(" last")
    ] == []
    assert _is_hidden(lines[0]) and _is_hidden(lines[1])


@pytest.mark.parametrize("text", PLAIN)
def test_ordinary_text_stays(text):
    assert redact(text) == text


@given(st.text(max_size=200), st.sampled_from(SECRETS), st.text(max_size=200))
def test_a_secret_is_redacted_whatever_is_around_it(before, secret, after):
    assert "x7Kp2" not in redact(f"{before}\n{secret}\n{after}")


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        ("password: 1234", "password: [REDACTED:secret]"),
        ('password: "horse"', 'password: "[REDACTED:secret]"'),
        ("existingSecret: db-2", "existingSecret: db-2"),
        ("TOKEN=\x1b[1mab12\x1b[0m.\x1b[0m x", "TOKEN=\x1b[1m[REDACTED:secret]\x1b[0m x"),
        ("İİİİ mysql -pab12 shop", "İİİİ mysql -p[REDACTED:password] shop"),
    ],
)
def test_exactly_the_secret_goes(text, redacted):
    assert redact(text) == redacted
