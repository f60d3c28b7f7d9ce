"""`score-model`: a model's answers against the known ones."""

from support.folder import Folder
from support.models import NO, Model, in_turn
from support.samples import yes

RIGHT = {
    "title": "The first case's fix",
    "items": [1, 2],
    "failed": "terraform plan --output tf.plan",
    "error": "not defined",
    "worked": "terraform plan -out=tf.plan",
}
WRONG = {"title": "Not the second case's", "items": [1], "quote": "rg TODO src"}


def test_each_case_gets_a_verdict(tmp_path):
    with Model(in_turn(yes(RIGHT), yes(WRONG), "Sorry!", NO)) as model:
        score = model.serving(Folder(tmp_path)).json("score-model", status=1)
    verdicts = [case["verdict"] for case in score["cases"]]
    assert verdicts == ["found", "wrong", "unjudged", "missed", "missed", *["silent"] * 5]
    assert (score["precision"], score["recall"], score["unjudged"]) == (0.5, 0.2, 1)


def test_a_model_that_finds_nothing_has_no_precision(tmp_path):
    with Model(in_turn(NO)) as model:
        said = model.serving(Folder(tmp_path)).memkb("score-model")
    assert said.endswith("mock: precision –, recall 0.0, 0 unjudged.\n")
