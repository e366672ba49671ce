"""A first look at every cell, to learn each file's spelling and each column's one type."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from calibrant.readers import dates, numbers
from calibrant.readers.cells import Cells, category_keys, parse_categories
from calibrant.readers.source import Source
from calibrant.schemas.config import Reading
from calibrant.schemas.table import (
    FALSE_WORDS,
    TRUE_WORDS,
    ColumnType,
    DateOrder,
    DecimalMark,
    Spelling,
    fold,
)

MAX_DISTINCT = 5000
"""Values are counted one by one up to here."""
_NEARLY_ALL = 0.9
"""A column with this share of numbers is a number column with mistakes, not a category."""


@dataclass
class ColumnProfile:
    name: str
    tally: Counter[str] = field(default_factory=Counter)
    """Rows by what their cell could be. The keys are those that `_tally` gives."""
    values: Counter[str] = field(default_factory=Counter)
    """Rows by value, until there are more than `MAX_DISTINCT` values."""

    def share(self, kind: str) -> float:
        return self.tally[kind] / max(self.tally["quantity"], 1)

    @property
    def is_boolean(self) -> bool:
        keys = {fold(value) for value in self.values}
        return keys <= {*TRUE_WORDS, *FALSE_WORDS}

    def infer_type(self, *, forgiving: bool = False) -> ColumnType:
        """Args:
        forgiving: Choose only a type under which no cell can be an error.
        """
        enough = 1.0 if forgiving else _NEARLY_ALL
        if forgiving and self.tally["unsettled"]:
            return "category"
        if self.share("number") >= enough and not self.tally["code"]:
            return "number"
        if self.share("date") >= enough:
            return "date"
        if self.is_boolean and len(self.spellings("boolean")) == 2:
            return "boolean"
        return "category"

    def spellings(self, column_type: ColumnType) -> dict[str, Counter[str]]:
        """Groups the values by their most common spelling, most frequent group first."""
        values = sorted(self.values, key=lambda value: (-self.values[value], value))
        keys = category_keys(pa.array(values, pa.string()), column_type).to_pylist()
        groups: dict[str, Counter[str]] = defaultdict(Counter)
        for key, value in zip(keys, values, strict=True):
            groups[key][value] = self.values[value]
        ranked = sorted(groups.values(), key=lambda group: -group.total())
        return {next(iter(group)): group for group in ranked}


@dataclass
class Profile:
    columns: dict[str, ColumnProfile]
    """By folded name, in the order of first appearance."""
    spellings: list[Spelling]
    """One for each source."""
    rows: int


def profile(
    sources: Sequence[Source],
    reading: Reading,
    *,
    only: Collection[str] | None = None,
    otherwise: Spelling | None = None,
) -> Profile:
    """Reads the sources to their ends.

    Args:
        only: The folded names of the columns to look at. By default all.
        otherwise: The spelling of files that do not show their own. By default, that on which
            the other files agree.
    """
    columns: dict[str, ColumnProfile] = {}
    tallies: list[dict[str, Counter[str]]] = []
    rows = 0
    for source in sources:
        names = [name for name in source.columns if only is None or fold(name) in only]
        tallies.append({fold(name): Counter() for name in names})
        for name in names:
            columns.setdefault(fold(name), ColumnProfile(name))
        for batch in source.batches():
            rows += len(batch)
            for name in names:
                cells = Cells.of(batch.column(name), reading.missing)
                tallies[-1][fold(name)].update(_tally(cells))
                _count_values(cells, columns[fold(name)].values)

    shown = [
        _spelling(source, tally.values(), reading)
        for source, tally in zip(sources, tallies, strict=True)
    ]
    otherwise = otherwise or agreed(shown)
    spellings = [otherwise.model_copy(update=each.model_dump(exclude_none=True)) for each in shown]
    for spelling, file_tally in zip(spellings, tallies, strict=True):
        for key, tally in file_tally.items():
            tally["number"] = tally[spelling.decimal or "point"]
            tally["unsettled"] = tally["either_mark"] * (spelling.decimal is None)
            tally["unsettled"] += tally["either_order"] * (spelling.date_order is None)
            columns[key].tally.update(tally)
    return Profile(columns, spellings, rows)


def agreed(spellings: Sequence[Spelling]) -> Spelling:
    """Returns what the spellings have in common, apart from what they leave open."""
    decimals = {spelling.decimal for spelling in spellings} - {None}
    orders = {spelling.date_order for spelling in spellings} - {None}
    return Spelling(
        decimal=decimals.pop() if len(decimals) == 1 else None,
        date_order=orders.pop() if len(orders) == 1 else None,
    )


def _tally(cells: Cells) -> dict[str, int]:
    quantities = cells.quantities()
    counts = quantities.counts()
    point, comma = (quantities.matches(pattern) for pattern in numbers.PATTERNS.values())
    kinds = {
        "point": point,
        "comma": comma,
        "only_point": point & ~comma,
        "only_comma": comma & ~point,
        "either_mark": numbers.reads_both_ways(quantities),
        "either_comma": numbers.reads_both_ways(quantities, ","),
        "code": quantities.matches(numbers.CODE),
        "date": quantities.matches(dates.PATTERN),
    }
    if kinds["date"].any():
        kinds["either_order"] = quantities.matches(dates.NEEDS_ORDER)
        kinds |= {order: quantities.matches(form) for order, form in dates.PROVES_ORDER.items()}
    totals = {"filled": int(cells.counts().sum()), "quantity": int(counts.sum())}
    return totals | {kind: int(counts[flags].sum()) for kind, flags in kinds.items()}


def _count_values(cells: Cells, values: Counter[str]) -> None:
    if len(values) <= MAX_DISTINCT:
        counts = parse_categories(cells).drop_null().value_counts()[: MAX_DISTINCT + 1]
        distinct, rows = (counts.field(name).to_pylist() for name in ("values", "counts"))
        values.update(dict(zip(distinct, rows, strict=True)))


def _spelling(source: Source, tallies: Collection[Counter[str]], reading: Reading) -> Spelling:
    """Weighs the evidence in one file's number and date columns."""

    def evidence(*kinds: str) -> Counter[str]:
        return sum(
            (t for t in tallies if max(t[kind] for kind in kinds) > t["quantity"] / 2), Counter()
        )

    in_numbers, in_dates = evidence("point", "comma"), evidence("date")
    decimal: DecimalMark | None = None
    if in_numbers["only_point"] or in_numbers["only_comma"]:
        decimal = "point" if in_numbers["only_point"] >= in_numbers["only_comma"] else "comma"
    elif in_numbers["either_mark"] and not in_numbers["either_comma"]:
        # 1.234 is what it seems, except where semicolons hint at a locale with decimal commas.
        decimal = None if source.dialect and source.dialect.separator == ";" else "point"
    order: DateOrder | None = None
    if in_dates["day_first"] or in_dates["month_first"]:
        order = "day_first" if in_dates["day_first"] > in_dates["month_first"] else "month_first"
    return Spelling(decimal=reading.decimal or decimal, date_order=reading.date_order or order)
