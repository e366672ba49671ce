"""Dates as people write them. Patterns decide what is a date, and dateutil reads it."""

import calendar
import datetime
import re

import dateutil.parser
import numpy as np
import pyarrow as pa

from calibrant.readers.cells import Cells
from calibrant.schemas.table import DateOrder

_TIME = r"(?:(?:t|,? +)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m|z|utc|[-+]\d\d(?::?\d\d)?)?)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"(?:0?[1-9]|[12]\d|3[01])"
_PAST_TWELVE = r"(?:1[3-9]|2\d|3[01])"
_UP_TO_TWELVE = r"(?:0?[1-9]|1[0-2])"
_LONG_YEAR = r"[12]\d{3}"
_YEAR = rf"(?:{_LONG_YEAR}|\d\d)"
# Unlike 21/03/08, 21-03-08 is written as often with the year first as with the day.
_ALL_SHORT = rf"\d\d?-\d\d?-\d\d{_TIME}"


def _year_last(first: str, second: str) -> str:
    forms = (f"{first}-{second}-{_LONG_YEAR}", f"{first}[/.]{second}[/.]{_YEAR}")
    return f"(?:{'|'.join(forms)}){_TIME}"


_YEAR_FIRST = rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?{_TIME}"
_ORDINAL = rf"{_DAY}(?:st|nd|rd|th|\.)?"
_NAMED_MONTH = (
    rf"(?:[a-z]{{3,9}},? )?(?:{_ORDINAL}[- ]{_MONTH}|{_MONTH} {_ORDINAL}),?[- ]{_YEAR}{_TIME}"
)
PATTERN = "|".join([_YEAR_FIRST, _year_last(_DAY, _DAY), _ALL_SHORT, _NAMED_MONTH])
SHORT_YEAR = rf"(?:\d\d?[-/. ]\w+|[a-z]+\.? \w+),?[-/. ]\d\d{_TIME}"
NEEDS_ORDER = f"{_year_last(_UP_TO_TWELVE, _UP_TO_TWELVE)}|{_ALL_SHORT}"
PROVES_ORDER: dict[DateOrder, str] = {
    "day_first": _year_last(_PAST_TWELVE, _UP_TO_TWELVE),
    "month_first": _year_last(_UP_TO_TWELVE, _PAST_TWELVE),
}
_ISO = re.compile(r"(\d{4}-\d\d-\d\d)(?:([T ]\d\d:\d\d:\d\d)(?:\.\d+)?(?:Z|([-+]\d\d:\d\d))?)?")


def parse_dates(cells: Cells, order: DateOrder | None) -> pa.Array:
    """Returns timestamps in seconds. A time with an offset becomes UTC."""
    fix = "Correct it, list it in data.missing, or make the column a category in data.types."
    cells.reject(~cells.matches(PATTERN), f"is not a date such as 2024-03-31. {fix}")
    if order is None:
        cells.reject(
            cells.matches(NEEDS_ORDER),
            "reads in more than one order. Set data.date_order to day_first, month_first or "
            "year_first.",
        )
    texts = cells.values.to_pylist()
    seconds = [text and _seconds(text, order) for text in texts]
    cells.reject(
        np.array([each is None for each in seconds], bool),
        f"is no real date{f' when read {order}' if order else ''}. {fix}",
    )
    return cells.expand(pa.array(seconds, pa.timestamp("s")))


class _FixedCentury(dateutil.parser.parserinfo):
    """Follows POSIX. dateutil's own century moves with today's date, and splits would with it."""

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        return year if century_specified or year > 99 else year + (1900 if year > 68 else 2000)


_PARSER = dateutil.parser.parser(_FixedCentury())
_DAY_AND_MONTH = {"day_first": (0, 1), "month_first": (1, 0), "year_first": (2, 1)}


def _seconds(text: str, order: DateOrder | None) -> int | None:
    try:
        if iso := _ISO.fullmatch(text):  # Many times as fast as the general parser.
            moment = datetime.datetime.fromisoformat("".join(iso.groups("")))
        elif order and (fields := re.match(r"(\d\d?)[-/.](\d\d?)[-/.](\d+)", text)):
            moment = _PARSER.parse(
                text, dayfirst=order == "day_first", yearfirst=order == "year_first"
            )
            # Where the order gives no date, dateutil tries another without a word.
            if [moment.day, moment.month] != [int(fields[1 + i]) for i in _DAY_AND_MONTH[order]]:
                return None
        else:
            moment = _PARSER.parse(text)
        return calendar.timegm(moment.utctimetuple())
    except (ValueError, OverflowError):
        return None
