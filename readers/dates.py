"""Dates as people write them. Patterns decide what is a date, and dateutil reads it."""

import calendar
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
_YEAR = r"(?:[12]\d{3}|\d\d)"


def _year_last(first: str, second: str) -> str:
    return rf"(?:{first}[-/]{second}[-/]{_YEAR}|{first}\.{second}\.{_YEAR}){_TIME}"


_YEAR_FIRST = rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?{_TIME}"
_ORDINAL = rf"{_DAY}(?:st|nd|rd|th|\.)?"
_NAMED_MONTH = (
    rf"(?:[a-z]{{3,9}},? )?(?:{_ORDINAL}[- ]{_MONTH}|{_MONTH} {_ORDINAL}),?[- ]{_YEAR}{_TIME}"
)
PATTERN = "|".join([_YEAR_FIRST, _year_last(_DAY, _DAY), _NAMED_MONTH])
NEEDS_ORDER = _year_last(_UP_TO_TWELVE, _UP_TO_TWELVE)
PROVES_ORDER: dict[DateOrder, str] = {
    "day_first": _year_last(_PAST_TWELVE, _UP_TO_TWELVE),
    "month_first": _year_last(_UP_TO_TWELVE, _PAST_TWELVE),
}
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d:?\d\d)?)?")


def parse_dates(cells: Cells, order: DateOrder | None) -> pa.Array:
    """Returns timestamps in seconds. A time with an offset becomes UTC."""
    fix = "Correct it, list it in data.missing, or make the column a category in data.types."
    cells.reject(~cells.matches(PATTERN), f"is not a date such as 2024-03-31. {fix}")
    if order is None:
        cells.reject(
            cells.matches(NEEDS_ORDER),
            "could have the day or the month first. "
            "Set data.date_order to day_first or month_first.",
        )
    else:
        # dateutil would swap the day and the month without a word.
        opposite = next(pattern for other, pattern in PROVES_ORDER.items() if other != order)
        cells.reject(
            cells.matches(opposite),
            f"is not {order.replace('_', ' ')} like the other dates. Write them all one way, "
            "or correct data.date_order.",
        )
    day_first = order == "day_first"
    seconds = [text and _seconds(text, day_first) for text in cells.values.to_pylist()]
    cells.reject(np.array([each is None for each in seconds], bool), f"is no real date. {fix}")
    return cells.expand(pa.array(seconds, pa.timestamp("s")))


def _seconds(text: str, day_first: bool) -> int | None:
    try:
        if _ISO.fullmatch(text):  # Ten times as fast as the general parser.
            moment = dateutil.parser.isoparse(text)
        else:
            moment = dateutil.parser.parse(text, dayfirst=day_first and not text[:4].isdigit())
        return calendar.timegm(moment.utctimetuple())
    except (ValueError, OverflowError):
        return None
