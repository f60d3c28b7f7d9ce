"""`ingest --tier llm` and `synthesize`, from a scripted endpoint to proposals."""

import json
import re

import pytest
from support import transcripts as t
from support.models import NO, Model, in_turn
from support.samples import FIX, yes

# A fix that the rules miss, as the two commands have nothing in common.
ODD = (
    ("shipit release", "halt: lane?", 3),
    ("shipit docs", "see lanes", 0),
    ("lanes go beta", "released", 0),
)
ODD_FIX = {
    "title": "Release through lanes",
    "items": [1, 3],
    "failed": "shipit release",
    "error": "halt: lane?",
    "worked": "lanes go beta",
}
CHUNK_EACH = [(f"echo {n} word word", "x" * 200, 0) for n in range(6)]  # with chunk=10


def ingest(place, path, *flags, query="tool-failures", **options):
    return place.json("ingest", "--tier", "llm", "--query", query, *flags, path, **options)


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_a_fix_that_rules_miss_is_proposed_never_approved_and_a_repeat_is_free(shop, api):
    path = shop.transcript(*ODD)
    with Model(in_turn(yes(ODD_FIX))) as model:
        place = model.serving(shop, api)
        assert ingest(place, path, "--estimate")["cost"]["requests"] == 1
        assert model.requests == []
        report = ingest(place, path, "--approve")
        assert ingest(place, path)["queries"] == [
            {"id": "tool-failures", "tier": "rules", "chunks": 0, "updates": 0, "update_rate": 0}
        ]
        assert ingest(place, path, "--fresh")["cost"]["requests"] == 0
    [lesson] = report["lessons"]
    assert (lesson["title"], lesson["status"]) == ("Release through lanes", "proposed")
    assert report["incidents"][0]["lines"] == [2, 7]
    shop.memkb("approve", "--all")
    assert shop.json("check")["problems"] == []


def test_the_models_lesson_merges_with_the_rules_own(shop):
    wrong = [
        (f"kubectl get pods {flag}", f"error: unknown flag: {flag}", 1)
        for flag in ("--every", "--global")
    ]
    path = shop.transcript(t.PODS[0], *wrong, t.PODS[1])
    attempt = FIX | {"worked": wrong[0][0]}
    with Model(in_turn(yes(attempt, FIX | {"items": [1, 4]}))) as model:
        report = ingest(model.serving(shop), path)
    assert len(report["lessons"]) == len(shop.ids("proposed")) == 1
    assert len(report["incidents"]) == 1
    assert report["rejected"] == {"ungrounded": 1}


TRANSIENT = [("curl -f x.test", "error: 503 Service Unavailable", 22), ("curl -f x.test", "ok", 0)]


@pytest.mark.parametrize(
    ("calls", "reply", "reason"),
    [(TRANSIENT, NO, "transient"), (ODD, yes(ODD_FIX | {"items": [1, 99]}), "ungrounded")],
    ids=["transient", "ungrounded"],
)
def test_nothing_is_proposed_for(shop, calls, reply, reason):
    with Model(in_turn(reply)) as model:
        report = ingest(model.serving(shop), shop.transcript(*calls))
    assert report["lessons"] == []
    assert report["rejected"][reason] == 1


@pytest.mark.parametrize(
    ("reply", "reason"), [("Sure!", "not in the four tags"), (429, "endpoint failed")]
)
def test_a_failure_is_no_no_and_is_tried_again(shop, reply, reason):
    path = shop.transcript(*ODD)
    with Model(in_turn(reply)) as model:
        report = ingest(model.serving(shop), path, status=1)
        assert report["unjudged"] == 1
        assert reason in report["unjudged_reasons"][0]["reason"]
        model.script = in_turn(yes(ODD_FIX))
        assert len(ingest(model.serving(shop), path)["lessons"]) == 1


def test_a_dry_run_saves_no_reply(shop):
    path = shop.transcript(*ODD)
    with Model(in_turn(yes(ODD_FIX))) as model:
        for _ in range(2):
            assert ingest(model.serving(shop), path, "--dry-run")["cost"]["requests"] == 1
    assert shop.ids("proposed") == []


def test_entries_that_a_full_memory_sets_aside_are_proposed_too(shop):
    shop.write("kb/queries/shop.yaml", "queries:\n- id: conventions\n  budget: 60\n")
    memories = []

    def script(request):
        prompt = request["messages"][-1]["content"]
        memories.append(re.search(r"<memory>\n(.*)\n</memory>", prompt, re.DOTALL)[1])
        number, words = re.search(r"\[#(\d+)\] \$ (echo \d+ word)", prompt).groups()
        kept = [json.loads(line) for line in memories[-1].splitlines()]
        return yes(*kept, {"title": f"Note {number}", "items": [int(number)], "quote": words})

    with Model(script) as model:
        ingest(model.serving(shop, chunk=10), shop.transcript(*CHUNK_EACH), query="conventions")
    assert len(shop.ids("proposed")) == len(memories) == len(CHUNK_EACH)
    assert max(len(memory) for memory in memories) <= 4 * 60


def test_text_is_redacted_the_cap_holds_and_the_trace_is_opt_in(shop, tmp_path, home):
    token = "ghp_" + "a1B2" * 9
    path = shop.transcript((f"echo {token}", "x" * 9000, 0), *CHUNK_EACH)
    with Model(in_turn(NO)) as model:
        assert ingest(model.serving(shop, max_tokens=100), path, status=1)["unjudged"] == 1
        assert model.requests == []
        ingest(model.serving(shop), path, MEMKB_TRACE=str(tmp_path / "trace"))
    sent = model.requests[0]["messages"][-1]["content"]
    assert "word word" in sent
    assert token not in sent
    row = json.loads((tmp_path / "trace").read_text())
    assert (row["decision"], row["reply"], row["prompt"]) == ("no", NO, sent[:8000])
    assert not any(b"word word" in each.read_bytes() for each in home.rglob("*") if each.is_file())


def test_a_model_must_be_set_and_a_query_known(shop):
    assert "MEMKB_LLM_URL" in shop.error("ingest", "--tier", "llm")
    with Model(in_turn(NO)) as model:
        assert "no query nope of level 2" in model.serving(shop).error(
            "synthesize", "--query", "nope"
        )
        assert "needs two or more" in model.serving(shop).error("synthesize")


@pytest.fixture
def broader(shop):
    """An entry that rests on two of three approved lessons."""
    shop.learn(*t.PODS, *t.DIFF, *t.YAML, approve=True)
    return {
        "title": "Check flags with --help",
        "note": "Flags are guessed.",
        "lessons": shop.ids()[:2],
    }


def test_synthesize_links_its_lessons_and_stops_at_the_exit_gate(shop, broader):
    ids = shop.ids()
    made_up = broader | {"lessons": [ids[0], "made-up"]}
    with Model(in_turn(yes(broader, made_up, then="end"))) as model:
        lesson, digest = model.serving(shop, chunk=10).json("synthesize")["lessons"]
    assert len(model.requests) == 2  # one for each query, of three chunks
    assert lesson["title"] == "Check flags with --help"
    assert digest["title"] == "Digest of github.com/acme/shop"
    text = shop.json("show", lesson["id"])["text"]
    assert re.findall(r"\]\(([\w-]+)\.md\)", text) == broader["lessons"]
    shop.memkb("approve", "--all")
    assert shop.json("check")["problems"] == []

    with Model(in_turn(yes(broader | {"lessons": ids}, then="end"))) as model:
        newer = model.serving(shop).json("synthesize")["lessons"][-1]
    assert shop.json("show", newer["id"])["supersedes"] == [digest["id"]]
    assert digest["id"] not in str(model.requests)


def test_a_digest_that_lacks_a_chunk_is_not_proposed(shop, broader):
    with Model(in_turn(yes(broader), "Sorry!", NO)) as model:
        report = model.serving(shop, chunk=10).json("synthesize", "--query", "digest", status=1)
    assert (report["lessons"], report["unjudged"]) == ([], 1)


def test_a_kept_entry_may_come_back_with_its_keys_in_another_order(shop):
    entry = {"title": "Say it twice", "items": [1], "quote": "echo 0 word"}
    with Model(in_turn(yes(entry), yes(dict(reversed(entry.items()))))) as model:
        report = ingest(model.serving(shop, chunk=10), shop.transcript(*CHUNK_EACH))
    assert [each["title"] for each in report["lessons"]] == ["Say it twice"]


def test_a_broader_lesson_has_the_risk_of_those_under_it(shop):
    shop.learn(*t.PODS, *t.DIFF, approve=True)
    text = shop.kb.show("kubectl")["text"]
    assert shop.kb.edit("kubectl", text.replace("\ntitle:", "\nrisk: costs money\ntitle:"))[
        "changed"
    ]
    entry = {"title": "Read the error", "note": "It names the fix.", "lessons": shop.ids()}
    with Model(in_turn(yes(entry))) as model:
        lessons = model.serving(shop).json("synthesize")["lessons"]
    assert [each["risk"] for each in lessons] == ["costs money"] * 2
