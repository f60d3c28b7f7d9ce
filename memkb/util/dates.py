"""Times and dates as clients and people write them."""

import re
from datetime import UTC, date, datetime

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR = r"(?:19|20)\d\d"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_FORMS = (
    rf"(?P<year>{_YEAR})(?:[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)"  # 2026-08-22
    r"|(?P<joined_month>[01]\d)(?P<joined_day>[0-3]\d))",  # 20260822
    rf"(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark)(?P<last>{_YEAR})",  # 22.08.2026
    rf"(?P<words>{_DAY}[ -]{_MONTH},?[ -]\d{{4}}|\b{_MONTH} {_DAY},? \d{{4}})",  # 22 Aug 2026
)
_DATE = rf"(?<!\d)(?:{'|'.join(_FORMS)})(?!\d)"
_SEARCHED_CHARS = 2000
_MONTHS = 12
_TO_THE_SECOND = len("2026-08-22T10:00:00")
_MOST_SECONDS = 1e11  # that is in the year 5138, so a larger number counts milliseconds


def _of_text(text: str) -> str:
    moment = datetime.fromisoformat(text.strip().upper().removesuffix(" UTC"))
    # Nearly every row of a transcript has this form, which need only be cut.
    if text.endswith("Z") and text[10:11] == "T" and len(text) > _TO_THE_SECOND:
        return text[:_TO_THE_SECOND] + "Z"
    if moment.tzinfo:
        moment = moment.astimezone(UTC)
    return _written(moment)


def _of_number(number: float) -> str:
    if number > _MOST_SECONDS:
        number /= 1000
    return _written(datetime.fromtimestamp(number, UTC))


def _written(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def timestamp(value: object) -> str:
    """ISO text or epoch (milli)seconds as UTC to the second, or nothing."""
    try:
        if isinstance(value, str):
            return _of_text(value)
        if isinstance(value, int | float):
            return _of_number(value)
    except (ValueError, OverflowError, OSError):
        pass
    return ""


def _date_of(found: re.Match[str]) -> date | None:
    """None if the order of day and month is not known. Raises ValueError if there is no such day."""
    if found["words"]:
        from dateutil import parser

        return parser.parse(found["words"]).date()
    if found["year"]:
        month = found["month"] or found["joined_month"]
        day = found["day"] or found["joined_day"]
        return date(int(found["year"]), int(month), int(day))
    year = int(found["last"])
    first = int(found["first"])
    second = int(found["second"])
    # Those who write a date with full stops put the day first.
    if found["mark"] == "." or first > _MONTHS or found["first"] == found["second"]:
        return date(year, second, first)
    if second > _MONTHS:
        return date(year, first, second)
    return None


def find_date(text: str) -> str:
    """The first date in `text` as YYYY-MM-DD, or nothing. `01/02/2026` is not guessed at."""
    for found in re.finditer(_DATE, text[:_SEARCHED_CHARS], re.IGNORECASE):
        try:
            day = _date_of(found)
        except ValueError:
            continue
        if day:
            return day.isoformat()
    return ""
