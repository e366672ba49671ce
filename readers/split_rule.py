"""Chooses the rule that splits a table, keeping the serving model's wherever it can."""

import numpy as np

from calibrant.readers import splits
from calibrant.readers.columns import Columns
from calibrant.readers.profile import Profile
from calibrant.readers.scan import Key, Scan
from calibrant.schemas.config import DataConfig
from calibrant.schemas.errors import InputError, counted
from calibrant.schemas.table import Column, SplitRule, fold


def candidate_keys(
    columns: Columns, seen: Profile, earlier: SplitRule | None
) -> tuple[str, list[Key]]:
    """Returns the role of the hashed columns, and the keys to try in order."""
    for role in ("group", "id"):
        if role in columns.roles:
            return role, [(Column(name=columns.roles[role].name, type="category"),)]

    def still_readable(column: Column) -> bool:
        today = seen.columns.get(fold(column.name))
        if today is None or today.name == columns.roles["label"].name:
            return False
        is_text = column.type in ("category", "boolean")
        return is_text or not today.tally["quantity"] or today.share(column.type) == 1

    if earlier and earlier.key_role == "features" and all(map(still_readable, earlier.key)):
        return "features", list(dict.fromkeys([earlier.key, columns.features]))
    return "features", [columns.features]


def choose_rule(
    data: DataConfig,
    columns: Columns,
    scan: Scan,
    role: str,
    keys: list[Key],
    earlier: SplitRule | None,
) -> SplitRule:
    def is_skewed(key: Key) -> bool:
        return role == "features" and splits.has_few_distinct_rows(scan[key][~scan["held_out"]])

    key, number_repeats = (
        keys[0],
        bool(earlier and earlier.key == keys[0] and earlier.number_repeats),
    )
    if not number_repeats and is_skewed(key):
        key, number_repeats = keys[-1], is_skewed(keys[-1])
    time = columns.roles.get("time")
    return SplitRule.model_validate(
        {
            "key": key,
            "key_role": role,
            "number_repeats": number_repeats,
            "shares": data.splits,
            "holdout": "time" if time else "files" if data.eval_path else "hash",
            "time": time,
            "newest_from": time and _newest_from(scan["time"], data.splits.evaluation, time.name),
        }
    )


def _newest_from(times: np.ndarray, share: float, name: str) -> float:
    """Rows of one time stay together, so this picks the time that comes nearest to the share."""
    distinct, counts = np.unique(times, return_counts=True)
    if len(distinct) == 1:
        raise InputError(f"All rows have the same {name!r}, so none is newest. Remove data.time.")
    from_here = np.cumsum(counts[::-1])[::-1] / len(times)
    return float(distinct[1 + np.argmin(np.abs(from_here[1:] - share))])


def split_rows(rule: SplitRule, scan: Scan) -> np.ndarray:
    hashes = splits.RepeatNumberer()(scan[rule.key]) if rule.number_repeats else scan[rule.key]
    is_newest = rule.newest_from is not None and scan["time"] >= rule.newest_from
    return splits.assign(rule, hashes, scan["held_out"] | is_newest)


def check_splits(counts: dict[str, int], rule: SplitRule, rows: int) -> None:
    for split, count in counts.items():
        if count:
            continue
        if split == "evaluation" and rule.holdout == "files":
            raise InputError("data.eval_path has no labelled rows. Name a file that has.")
        cause = f"{counted(rows, 'row')} are too few"
        if rule.key_role != "features":
            cause = f"{rule.key[0].name!r} (data.{rule.key_role}) has too few different values"
        raise InputError(
            f"The {split} split is empty, because {cause}. Add data, or raise its share in "
            "data.splits."
        )
