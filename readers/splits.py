"""Puts each row in a split, by a rule that later runs can apply again."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from calibrant.readers.hashing import mix
from calibrant.schemas.errors import listing
from calibrant.schemas.table import SPLITS, Split, SplitRule, fold

TRAIN, VALIDATION, CALIBRATION, EVALUATION = range(len(SPLITS))
FREE = -1
_MOST_COPIES = 10
"""Up to this many equal rows are taken for copies of one, as from oversampling or a join."""


def typical_repeats(hashes: np.ndarray) -> float:
    """Returns how many rows have a row's hash, on average over rows: Σ n² / Σ n."""
    return _typical(np.unique(hashes, return_counts=True)[1])


def _typical(sizes: np.ndarray) -> float:
    return float(np.square(sizes, dtype=float).sum() / sizes.sum())


def repeats_to_keep_together(hashes: np.ndarray) -> int | None:
    """Returns None unless keeping all equal rows together would skew the splits.

    A split's share varies as if there were only `len(hashes) / typical_repeats(hashes)` rows.
    Below 2,000, that moves the evaluation split by about a point. Copies stay together all the
    same, or the model would be judged on rows that it has seen.
    """
    sizes = np.unique(hashes, return_counts=True)[1]
    if _typical(sizes) <= max(_MOST_COPIES, len(hashes) / 2000):
        return None
    has_few_distinct_rows = sizes[sizes > _MOST_COPIES].sum() > len(hashes) / 2
    return 1 if has_few_distinct_rows else _MOST_COPIES


class RepeatNumberer:
    """Gives each row beyond the first few with some hash a hash of its own."""

    def __init__(self, together: int | None, seen: Mapping[int, int] | None = None) -> None:
        self._together = together
        self.seen = Counter(seen)
        """How often each hash has occurred so far."""

    def __call__(self, hashes: np.ndarray) -> np.ndarray:
        if self._together is None:
            return hashes
        distinct, group, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
        earlier = np.array([self.seen[each] for each in distinct.tolist()], np.int64)
        self.seen.update(dict(zip(distinct.tolist(), sizes.tolist(), strict=True)))
        rank = np.argsort(np.argsort(group, kind="stable"))
        number = (rank - (np.cumsum(sizes) - sizes - earlier)[group]).astype(np.uint64)
        return np.where(number < self._together, hashes, mix(hashes ^ mix(number)))


def assign(rule: SplitRule, hashes: np.ndarray, dictated: np.ndarray) -> np.ndarray:
    """Returns each row's index into `SPLITS`.

    Args:
        hashes: Of the rows' keys, after any numbering of repeats.
        dictated: The index of the split that a row's file or time gives it, or `FREE`.
    """
    shares = rule.shares
    # Evaluation comes first on the unit interval, so changing another share leaves it alone.
    widths = np.array([shares.evaluation, shares.calibration, shares.validation, shares.train])
    if rule.holdout != "hash":
        widths[0] = 0
    if rule.own_validation:
        widths[2] = 0
    position = (hashes >> np.uint64(11)) / 2.0**53
    part = np.searchsorted(np.cumsum(widths)[:-1] / widths.sum(), position, side="right")
    splits = np.array([EVALUATION, CALIBRATION, VALIDATION, TRAIN])[part]
    return np.where(dictated == FREE, splits, dictated)


def index_of(split: Split | None) -> int:
    return SPLITS.index(split) if split else FREE


def unfairness(earlier: SplitRule, today: SplitRule) -> str | None:
    """Says why a model split by `earlier` may have trained on today's evaluation rows."""
    if earlier.holdout != today.holdout:
        return "the evaluation rows are chosen in another way now"
    if today.holdout == "files":
        was_fitted = set(today.evaluated_files) & set(earlier.fitted_files)
        return "one of its training files holds the evaluation rows now" if was_fitted else None
    if today.holdout == "time":
        assert earlier.time and today.time  # noqa: PT018
        if fold(earlier.time.name) != fold(today.time.name):
            return "data.time names another column now"
        is_later = (today.newest_from or 0) >= (earlier.newest_from or 0)
        return None if is_later else "the evaluation rows begin at an earlier time now"
    if _key(earlier) != _key(today):
        gone = _key(earlier) - _key(today)
        by_features = earlier.key_role == today.key_role == "features"
        if by_features and gone:
            return f"its rows were split by {listing(sorted(name for name, _ in gone))} too"
        return "rows are split by other columns now"
    forced = zip(earlier.forced_spelling, today.forced_spelling, strict=True)
    if earlier.missing != today.missing or any(a and b and a != b for (_, a), (_, b) in forced):
        return "the cells by which rows are split are read in another way now"
    if earlier.repeats_together != today.repeats_together:
        return "repeated rows are spread over the splits now"
    if today.shares.evaluation > earlier.shares.evaluation:
        return "the evaluation split is larger now"
    return None


def _key(rule: SplitRule) -> set[tuple[str, str]]:
    return {(fold(column.name), column.type) for column in rule.key}
