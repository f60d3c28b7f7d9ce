"""What `doctor` finds."""

from typing import Literal, NamedTuple, TypedDict

Area = Literal["store", "index", "journal", "log", "retrieval", "hooks", "settings"]


class Status(NamedTuple):
    """How one thing stands. It is a problem if it has a remedy."""

    state: str
    remedy: str = ""


class Check(TypedDict):
    """A finding, as `doctor` reports it."""

    area: Area
    ok: bool
    state: str
    remedy: str


class DoctorResult(TypedDict):
    """Every check, and once more those that found a problem."""

    checks: list[Check]
    problems: list[Check]


def checked(area: Area, state: str, remedy: str = "") -> Check:
    return {"area": area, "ok": not remedy, "state": state, "remedy": remedy}
