import json
import random
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import transcripts as t
from support.folder import Folder, eventually

from memkb import KnowledgeBase
from memkb.util import markdown
from memkb.util.text import tokens

LESSONS = {
    "pool": (
        "Postgres connections run out under gunicorn",
        "Each worker opens its own pool. Put pgbouncer in front.\n\n"
        "## Error\n```\nFATAL: remaining connection slots are reserved\n```",
    ),
    "path": (
        "os.path.join drops the base",
        "An absolute second part wins, and MAX_PATH_LENGTH is checked too late. The code is ERR_BAD_JOIN.",
    ),
    "zh": ("构建时数据库连接超时", "增加重试。"),
    "ja": ("依存関係の解決に失敗", "ロックファイルを更新する。"),
    "de": ("Größenänderung im Café-Modul", "Zwischenspeicher leeren; --no-cache-dir hilft."),
}


@pytest.fixture(
    autouse=True, params=["whoosh", pytest.param("postgres", marks=pytest.mark.postgres)]
)
def back_end(request, home):
    if request.param == "postgres":
        request.getfixturevalue("database")
    return request.param


def write(folder, name, title, body="Text.", **meta):
    return folder.write(f"kb/lessons/{name}.md", markdown.compose({"title": title, **meta}, body))


@pytest.fixture
def kb(shop):
    for name, (title, body) in LESSONS.items():
        write(shop, name, title, body)
    return KnowledgeBase(cwd=shop.path)


def ids(kb, text, **options):
    return [item["id"] for item in kb.context(text, **options)["items"]]


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("os.path.join", "path"),
        ("max_path_length", "path"),
        ("ERR_BAD_JOIN", "path"),
        ("joining", "path"),
        ("连接", "zh"),
        ("数据库", "zh"),
        ("解決", "ja"),
        ("cafe", "de"),
        ("--no-cache-dir", "de"),
        ("cache", "de"),
    ],
)
def test_names_are_found_whole_and_in_parts(kb, query, wanted):
    assert kb.search(query)["hits"][0]["id"] == wanted


@pytest.mark.parametrize("filler", [0, 600])
def test_the_floor_holds_in_a_small_and_a_large_base(kb, shop, filler):
    rng = random.Random(1)
    common = (
        "build error test file worker connection fails config cache module version deploy".split()
    )
    for n in range(filler):
        words = [
            *rng.sample(common, 5),
            *("".join(rng.choices("bcdfgklmnprst", k=7)) for _ in range(12)),
        ]
        write(shop, f"f{n}", " ".join(words[3:8]), " ".join(words))
    assert ids(kb, "gunicorn workers exhaust the postgres connection pool") == ["pool"]
    for unrelated in (
        "fix the error",
        "add a worker that sends birthday mail",
        "error: the build failed",
        "rename the base class",
    ):
        assert ids(kb, unrelated) == []


def test_an_error_is_found_in_the_middle_of_a_megabyte_of_log(kb):
    noise = "".join(
        f"10:00:{n % 60:02} INFO fetched chunk {n} from mirror\n" for n in range(12_000)
    )
    assert ids(
        kb, f"{noise}psql: FATAL: remaining connection slots are reserved for admins\n{noise}"
    ) == ["pool"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)
@given(st.text("*?:()[]{}^~\"'\\ ANDORx-\x00\ud800", max_size=30))
def test_no_query_is_syntax(kb, text):
    assert ids(kb, text) == []


def test_an_exact_error_or_a_trigger_is_tier_one(taught):
    for text in (
        "\x1b[31merror: unknown flag: --all\x1b[0m",
        "I will run `kubectl get svc --all` next",
    ):
        assert [
            (item["id"], item["tier"]) for item in taught.json("context", "-", stdin=text)["items"]
        ] == [(taught.id, 1)]


@pytest.mark.parametrize(
    ("meta", "options", "returned"),
    [
        ({"scope": "repo", "key": "github.com/acme/shop"}, {}, True),
        ({"scope": "repo", "key": "github.com/acme/other"}, {}, False),
        ({"scope": "language", "key": "Python"}, {}, True),
        ({"scope": "language", "key": "go"}, {}, False),
        ({"scope": "language", "key": "go"}, {"scopes": {"language": ["go"]}}, True),
        ({"scope": "runtime", "key": "node"}, {}, False),
        ({"scope": "agent", "key": "codex"}, {"scopes": {"agent": ["codex"]}}, True),
        ({"scope": "task-family", "key": "release"}, {}, False),
        ({"scope": "hpc-domain", "key": "mpi"}, {"scopes": {"hpc-domain": ["mpi"]}}, True),
        ({"platform": "macos"}, {}, False),
        ({"platform": "macos"}, {"platform": "macos"}, True),
        ({"applies_when": ["staging"]}, {}, True),
        ({"applies_when": ["production"]}, {}, False),
        ({"avoid_when": ["staging"]}, {}, False),
        ({"avoid_when": ["language:python"]}, {}, False),
    ],
)
def test_scope(shop, meta, options, returned):
    write(shop, "x", "Helm rollback hangs on webhooks", **meta)
    assert (
        ids(KnowledgeBase(cwd=shop.path), "helm rollback hangs in staging", **options)
        == ["x"] * returned
    )


def test_the_agent_is_detected_and_explain_gives_reasons(shop):
    write(shop, "x", "Helm rollback hangs on webhooks", scope="agent", key="claude-code")
    write(shop, "y", "Helm rollback hangs for ever", platform="windows")
    write(shop, "z", "Helm charts need a version")
    said = shop.memkb("context", "--explain", "helm rollback hangs", CLAUDECODE="1")
    assert "returned tier 2" in said and "it is for windows" in said and "below the floor" in said


@pytest.mark.parametrize("budget", [0, 20, 45, 60, 75, 400])
def test_the_budget_is_exact_and_no_command_is_cut(taught, budget):
    answer = taught.json("context", "--budget", budget, t.PODS[0][1])
    assert tokens(answer["text"]) == answer["tokens"] <= budget
    assert bool(answer["items"]) == (budget >= 60)
    assert "worked:" not in answer["text"] or f"worked: {t.PODS[1][0]}\n" in answer["text"]


def test_a_long_lesson_is_its_title_tip_and_id_and_the_limit_holds(shop):
    for name in "abc":
        write(
            shop,
            name,
            f"Bazel sandbox {name}",
            f"## Worked\n```\n{'bazel ' * 9000}\n```",
            tip="Clean first.",
        )
    items = shop.json("context", "--limit", 2, "bazel sandbox")["items"]
    assert [item["text"] for item in items] == [
        f"Known pitfall: Bazel sandbox {n} — Clean first.\n  (memkb show {n})" for n in "ab"
    ]


def test_the_index_follows_the_files_and_a_rebuild_agrees(kb, shop):
    assert ids(kb, "helm rollback") == []
    path = write(shop, "x", "Helm rollback hangs")
    assert ids(kb, "helm rollback") == ["x"]
    write(shop, "x", "Helm upgrade stalls")
    (shop.path / "kb/lessons/de.md").unlink()
    assert ids(kb, "rollback hangs") == [] and kb.search("cafe")["hits"] == []
    before = kb.search("helm postgres join")
    kb.rebuild()
    assert kb.search("helm postgres join") == before
    path.unlink()
    assert (
        ids(kb, "helm upgrade") == []
        and shop.git("status", "--porcelain", "--ignored") == "?? kb/lessons/"
    )


def test_one_edit_does_not_rebuild_the_index(kb, shop, monkeypatch):
    monkeypatch.delenv("MEMKB_DATABASE_URL", raising=False)
    for title in ("Helm rollback hangs", "Helm rollback stalls"):
        write(shop, "x", title)
        assert ids(kb, title) == ["x"]
    assert [path.name for path in shop.path.glob(".git/memkb/cache/*/whoosh/*.toc")] == [
        "_MAIN_2.toc"
    ]


@pytest.mark.parametrize("pattern", ["whoosh/*.seg", "whoosh/*.toc", "table.sqlite"])
def test_a_damaged_index_is_rebuilt(kb, shop, pattern):
    assert ids(kb, "postgres gunicorn") == ["pool"]
    for path in shop.path.glob(f".git/memkb/cache/*/{pattern}"):
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert ids(kb, "postgres gunicorn") == ["pool"]


def test_search_highlights_and_filters(taught):
    write(taught, "x", "Pods restart", "The pods are killed.", tags=["oom"], category="deploy")
    [hit] = taught.json("search", "pods", "--tag", "OOM")["hits"]
    assert [hit["snippet"][start:end] for start, end in hit["highlights"]] == ["pods"]
    for arguments, wanted in {
        ("--category", "deploy"): ["x"],
        ("--tool", "kubectl"): [taught.id],
        ("--all",): [taught.id],
        ("pods", "--project", "other"): ["x"],
    }.items():
        assert [hit["id"] for hit in taught.json("search", *arguments)["hits"]] == wanted


def test_a_rerank_endpoint_orders_the_hits_and_may_be_down(shop):
    class Reverse(BaseHTTPRequestHandler):
        def do_POST(self):
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["texts"]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(
                json.dumps([{"index": n, "score": n} for n in range(len(texts))]).encode()
            )

    for name in "ab":
        write(shop, name, "Bazel sandbox leaks")
    with HTTPServer(("127.0.0.1", 0), Reverse) as server:
        threading.Thread(target=server.handle_request).start()
        place = Folder(shop.path, MEMKB_RERANK_URL=f"http://127.0.0.1:{server.server_port}/rerank")
        assert [item["id"] for item in place.json("context", "bazel sandbox")["items"]] == [
            "b",
            "a",
        ]
    assert [item["id"] for item in place.json("context", "bazel sandbox")["items"]] == ["a", "b"]
    assert eventually(lambda: "rerank" in shop.memkb("doctor", status=1))


@pytest.mark.semantic
def test_embeddings_find_other_words_and_the_floor_still_holds(kb, shop):
    query = "the database refuses new clients because too many are open"
    assert "pool" not in [hit["id"] for hit in kb.search(query)["hits"][:1] if hit["score"] > 0.4]
    shop.memkb("semantic")
    assert kb.search(query)["hits"][0]["id"] == "pool"
    assert ids(kb, "add a worker that sends birthday mail") == []
