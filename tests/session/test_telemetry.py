"""The local record of the task bank's steps."""

from support.folder import state

from memkb.env import journal
from memkb.session import telemetry


def test_telemetry_rotates_rejects_other_rows_and_may_fail(monkeypatch, tmp_path):
    row = telemetry.record(["manual"], "rules", "bank_empty")
    odd = [
        {"version": 2},
        {"text": "x"},
        {"triggers": []},
        {"reason": "deadline"},
        {"tokens": -1},
        {"at": "2026-01-01 10:00"},
        {"bank": {}},
    ]
    journal.append("steps", [row | change for change in odd])
    assert len(telemetry.read()) == 1
    journal.append("steps", [{"padding": "x" * (1 << 20)}])
    telemetry.record(["interval"], "rules", "bank_empty")
    assert state("journal/steps.jsonl").stat().st_size < 1000 and len(telemetry.read()) == 2
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "file"))
    assert telemetry.record(["manual"], "rules", "bank_empty") == row
