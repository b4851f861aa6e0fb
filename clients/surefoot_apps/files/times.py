"""When each row was measured."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from datetime import time as clock_time
from zoneinfo import ZoneInfo

import surefoot
from surefoot_apps.files.table import Table

Moment = datetime | float | None

_DATE_FORMATS = [
    *("%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d", "%Y%m%d", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%d %B %Y"),
    *(
        form.replace("/", mark) + year
        for year in ("%Y", "%y")
        for form, marks in (("%d/%m/", "/.-"), ("%m/%d/", "/-"), ("%d/%b/", " -"))
        for mark in marks
    ),
]
_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?"
_DATE_AND_CLOCK = re.compile(
    rf"(?P<date>.+?)(?:,?[ T_]+(?P<clock>{_CLOCK}|\d{{5,6}}) ?(?P<half>[AP]M)? ?(?P<zone>Z|UTC|[-+]\d\d:?\d\d)?)?"
)
_EXPORTED = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(\.\d+)Z")
_DECIMAL = re.compile(r"\d+([.,]\d+)?")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_YEAR_10000 = 253402300800


def write_time(seconds: float) -> str:
    """ISO 8601 in UTC, with the digits that it takes to read the very same number back."""
    if not 1 <= seconds < _YEAR_10000:
        return f"unix {seconds!r}"
    whole, _, fraction = repr(seconds).partition(".")
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(int(whole))) + ("Z" if fraction == "0" else f".{fraction}Z")


def find_zone(name: str | None) -> tzinfo | None:
    try:
        return None if name is None else UTC if name.upper() == "UTC" else ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        raise surefoot.InvalidArgument(f"unknown time zone {name!r}; give one such as UTC or Europe/Berlin") from None


def seconds(moment: Moment, zone: tzinfo | None) -> float | None:
    if not isinstance(moment, datetime):
        return moment
    return (moment if moment.tzinfo or zone is None else moment.replace(tzinfo=zone)).timestamp()


def looks_like_dates(cells: Sequence[str], serial_numbers: bool) -> bool:
    """By its first cell. A column of durations may well be called "time"."""
    first = next((cell.strip() for cell in cells if cell.strip()), "")
    if _DECIMAL.fullmatch(first):
        return isinstance(_from_number(first), float) or serial_numbers
    return re.search(r"\d[-/. ]\w+[-/. ]\d|\d{8}[ T_]\d|[A-Za-z] \d+,? \d{4}", first) is not None


def may_be_serial_dates(cells: Sequence[str]) -> bool:
    """Whether these could all be recent dates that a spreadsheet has saved as numbers."""
    return bool(cells) and all(re.fullmatch(r"4[2-9]\d{3}([.,]\d+)?", cell.strip()) for cell in cells)


def looks_like_clocks(cells: Sequence[str]) -> bool:
    first = next((cell.strip() for cell in cells if cell.strip()), "")
    return re.fullmatch(rf"({_CLOCK}|[0-2]?\d[0-5]\d[0-5]\d(\.0)?) ?([AaPp][Mm])?", first) is not None


def read_times(table: Table, indices: Sequence[int], form: str | None = None) -> list[Moment]:
    """From one column, or from a date's and a clock's. A time without a zone is returned as it is written."""
    # A date such as 20240131 may have passed through a program that took it for a number.
    columns = [[cell if form else cell.removesuffix(".0") for cell in table.columns[index]] for index in indices]
    texts = [" ".join(" ".join(cells).split()) for cells in zip(*columns, strict=True)]
    days: dict[str, date] | None = None
    moments: list[Moment] = []
    for row, text in enumerate(texts):
        try:
            moment = datetime.strptime(text, form) if form and text else _from_standard(text)
            if text and moment is None:
                days = days or _read_days(texts[row:])
                moment = _from_day_and_clock(text, days)
            if isinstance(moment, datetime) and not 1900 < moment.year < 9999:
                raise ValueError(f"the year {moment.year} is unlikely")
        except ValueError as error:
            advice = "pass --time-format, such as '%d/%m/%Y %H:%M', or --ignore the column"
            raise table.fault(row, indices[0], f"cannot read the time {text!r}: {error}; {advice}") from None
        moments.append(moment)
    return moments


def _from_standard(text: str) -> Moment:
    if text.endswith("Z") and (parts := _EXPORTED.fullmatch(text)):  # datetime would drop the seventh digit.
        whole = int(datetime.fromisoformat(parts[1] + "Z").timestamp())
        return float(f"{whole}{parts[2]}") if whole >= 0 else whole + float(parts[2])
    if text.startswith("unix "):
        return float(text.removeprefix("unix "))
    if _DECIMAL.fullmatch(text):
        return _from_number(text)
    with suppress(ValueError):
        return datetime.fromisoformat(text) if text[4:5] == "-" else None
    return None


def _from_number(text: str) -> Moment:
    """Seconds or their fractions since 1970, or a spreadsheet's days since 1900: whichever gives a recent date."""
    number = float(text.replace(",", "."))
    if 25_000 < number < 80_000:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86400))
    return next((number / scale for scale in (1, 1e3, 1e6, 1e9) if 9e8 < number / scale < 4e9), None)


def _read_days(texts: Sequence[str]) -> dict[str, date]:
    """Reads all the dates in the one format that fits most of them."""
    written = {parts["date"] for text in set(texts) if (parts := _DATE_AND_CLOCK.fullmatch(text.upper()))}
    readings = []
    for form in _DATE_FORMATS:
        days = {}
        for text in written:
            with suppress(ValueError):
                days[text] = datetime.strptime(text, form).date()
        readings.append(days)
    best = max(readings, key=len)
    if any(days != best and len(days) == len(best) for days in readings):
        raise ValueError("the dates do not show whether the day or the month comes first")
    return best


def _from_day_and_clock(text: str, days: dict[str, date]) -> datetime:
    parts = _DATE_AND_CLOCK.fullmatch(text.upper())
    if parts is None or parts["date"] not in days:
        raise ValueError("its form is unknown, or not that of the other rows")
    clock = parts["clock"] or "00:00"
    clock = clock.zfill(6) if clock.isdigit() else "0" * (clock[1] == ":") + clock
    of_day = clock_time.fromisoformat(clock + (parts["zone"] or "").replace("UTC", "Z"))
    if parts["half"]:
        of_day = of_day.replace(hour=of_day.hour % 12 + 12 * (parts["half"] == "PM"))
    return datetime.combine(days[parts["date"]], of_day)
