"""The numbers behind the site's charts, which templates/charts.html draws in plain HTML."""

from collections import Counter
from collections.abc import Iterable
from datetime import date, timedelta
from typing import Literal, NamedTuple

from memkb.publish.shown import Group

_MOST_BARS = 8
_MOST_COLUMNS = 12
_TALLEST_PERCENT = 80  # which leaves room for the number above a column
_WEEK = timedelta(weeks=1)


class Bar(NamedTuple):
    group: Group
    percent: int  # of the longest


class Column(NamedTuple):
    period: str  # a week's Monday, or a month as 2026-08
    total: int
    percent: int  # of the chart's height
    is_after_approval: bool


class Timeline(NamedTuple):
    unit: Literal["week", "month"]
    columns: list[Column]

    @property
    def ends(self) -> list[str]:
        """The periods that its axis names: the first, and the last if that is another."""
        return list(dict.fromkeys([self.columns[0].period, self.columns[-1].period]))

    @property
    def passes_approval(self) -> bool:
        return self.columns[-1].is_after_approval


def bars(groups: Iterable[Group]) -> list[Bar]:
    """The groups with the most failures."""
    top = sorted(groups, key=lambda group: (-group.failures, group.name))[:_MOST_BARS]
    return [Bar(group, 100 * group.failures // top[0].failures) for group in top]


def timeline(days: Counter[str], approved_on: str = "") -> Timeline | None:
    """Some days' numbers by week if they all fit, or else by month for their last year."""
    if not days:
        return None
    first = date.fromisoformat(min(days))
    last = date.fromisoformat(max(days))
    weeks = (last - _monday_of(first)) // _WEEK + 1
    if weeks <= _MOST_COLUMNS:
        return Timeline("week", _columns(_by_week(days, first, weeks), approved_on))
    return Timeline("month", _columns(_by_month(days, first, last), approved_on))


def _monday_of(day: date) -> date:
    return day - timedelta(days=day.weekday())


def _by_week(days: Counter[str], first: date, weeks: int) -> dict[str, int]:
    # Every week has a column, also one in which nothing happened.
    totals = {(_monday_of(first) + week * _WEEK).isoformat(): 0 for week in range(weeks)}
    for day, number in days.items():
        totals[_monday_of(date.fromisoformat(day)).isoformat()] += number
    return totals


def _months_since_year_zero(day: date) -> int:
    return day.year * 12 + day.month - 1


def _by_month(days: Counter[str], first: date, last: date) -> dict[str, int]:
    newest = _months_since_year_zero(last)
    oldest = max(_months_since_year_zero(first), newest - _MOST_COLUMNS + 1)
    totals = {}
    for months in range(oldest, newest + 1):
        year, month = divmod(months, 12)
        period = f"{year:04}-{month + 1:02}"
        totals[period] = sum(number for day, number in days.items() if day.startswith(period))
    return totals


def _columns(totals: dict[str, int], approved_on: str) -> list[Column]:
    highest = max(totals.values())
    columns = []
    for period, total in totals.items():
        # The period of the approval has sessions from before it, so only later ones count as after.
        is_after = bool(approved_on) and period > approved_on
        columns.append(Column(period, total, _TALLEST_PERCENT * total // highest, is_after))
    return columns
