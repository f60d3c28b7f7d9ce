"""The numbers behind the charts."""

from collections import Counter

from memkb.publish.charts import timeline


def totals(chart):
    return {column.period: column.total for column in chart.columns}


def test_weeks_start_on_monday_and_an_empty_one_has_a_column():
    chart = timeline(Counter({"2026-08-01": 1, "2026-08-02": 1, "2026-08-11": 1}))
    assert chart.unit == "week"
    assert totals(chart) == {"2026-07-27": 2, "2026-08-03": 0, "2026-08-10": 1}
    assert [column.percent for column in chart.columns] == [80, 0, 40]


def test_more_than_twelve_weeks_go_by_month_and_only_the_last_twelve_show():
    assert timeline(Counter(["2026-01-05", "2026-03-29"])).unit == "week"
    assert timeline(Counter(["2026-01-05", "2026-03-30"])).unit == "month"
    chart = timeline(Counter(["2020-01-01", "2025-12-31", "2026-02-01", "2026-02-28"]))
    assert chart.ends == ["2025-03", "2026-02"]
    assert list(totals(chart).values()) == [0] * 9 + [1, 0, 2]


def test_only_periods_that_begin_after_the_approval_count_as_after_it():
    days = Counter(["2026-08-03", "2026-08-10"])
    chart = timeline(days, approved_on="2026-08-03")
    assert [column.is_after_approval for column in chart.columns] == [False, True]
    assert chart.passes_approval
    assert not timeline(days).passes_approval
