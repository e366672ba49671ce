"""What the label column asks for: the task, its classes, and the positive one."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from calibrant.readers.cells import category_codes, mask
from calibrant.readers.profile import ColumnProfile
from calibrant.readers.rows import Rows
from calibrant.schemas.errors import InputError, counted, listing, suggestion
from calibrant.schemas.table import FALSE_WORDS, TRUE_WORDS, Column, fold

MAX_CLASSES = 1000
_MOST_NUMBERED_CLASSES = 20


def infer_task(label: ColumnProfile) -> str:
    """Numbers are quantities to regress on, unless they are few enough to be classes."""
    if label.infer_type() == "number" and len(label.values) > _MOST_NUMBERED_CLASSES:
        raise InputError(
            f"The label {label.name!r} holds more than {_MOST_NUMBERED_CLASSES} different "
            "numbers, which asks for regression, and calibrant offers only classification. If "
            "the numbers are classes, set task: classification."
        )
    return "classification"


def classes_of(label: ColumnProfile, column: Column) -> tuple[str, ...]:
    """Returns the usual spelling of each class, in natural order (2 before 10)."""
    spellings = label.spellings(column.type)
    if not spellings:
        raise InputError(f"The label {label.name!r} is empty in every row. Name another column.")
    if len(spellings) == 1:
        raise InputError(
            f"The label {label.name!r} has only one class, {next(iter(spellings))!r}. "
            "Add rows of another class, or name another column."
        )
    if len(spellings) > min(MAX_CLASSES, max(10, label.tally["filled"] / 2)):
        raise InputError(
            f"The label {label.name!r} has at least {len(spellings):,} classes in "
            f"{counted(label.tally['filled'], 'row')}. The limit is {MAX_CLASSES:,}, with several "
            "rows each. Merge classes, or name another column."
        )
    return tuple(sorted(spellings, key=_natural))


def labelled(rows: Rows, label: Column) -> Rows:
    return rows.filter(mask(rows[label].is_valid()))


def class_codes(labels: pa.Array, classes: Sequence[str]) -> np.ndarray:
    """Matches labels to classes by name, with yes as good as true. A stranger gets -1."""
    return category_codes(labels, classes, "boolean" if _are_truth_values(classes) else "category")


def _are_truth_values(classes: Sequence[str]) -> bool:
    names = set(map(fold, classes))
    return len(names) == 2 and all(names.intersection(w) for w in (TRUE_WORDS, FALSE_WORDS))


def choose_positive(
    label: Column, classes: Sequence[str], prior: Sequence[float], named: str | None
) -> str | None:
    if named is None:
        if len(classes) != 2:
            return None
        if _are_truth_values(classes):
            return next(name for name in classes if fold(name) in TRUE_WORDS)
        return classes[int(np.argmin(prior))]
    if len(classes) != 2:
        raise InputError(
            f"data.positive is for two classes, but {label.name!r} has {len(classes)}: "
            f"{listing(classes)}. Remove the key."
        )
    [index] = class_codes(pa.array([named.strip()]), classes)
    if index < 0:
        raise InputError(
            f"data.positive is {named!r}, which is no class of {label.name!r}. "
            + suggestion(named, classes)
        )
    return classes[index]


def _natural(name: str) -> list[str | int]:
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", fold(name)))]
