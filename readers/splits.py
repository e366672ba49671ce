"""Puts each row in a split, by a rule that later runs can apply again."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from calibrant.readers.hashing import mix
from calibrant.schemas.errors import listing
from calibrant.schemas.table import SPLITS, SplitRule, fold

TRAIN, VALIDATION, CALIBRATION, EVALUATION = range(len(SPLITS))


def has_few_distinct_rows(hashes: np.ndarray) -> bool:
    """Says whether keeping equal rows together would skew the splits.

    With groups of equal rows of sizes n_g, a split's share varies as if there were only
    (Σ n_g)² / Σ n_g² rows. Below 2,000 that moves the evaluation split by about a point. Mere
    duplicates stay together all the same, or the model would be judged on rows it has seen.
    """
    sizes = np.unique(hashes, return_counts=True)[1].astype(float)
    effective_rows = sizes.sum() ** 2 / np.square(sizes).sum()
    return bool(effective_rows < min(2000, len(hashes) / 4))


class RepeatNumberer:
    """Gives the k-th row with some hash a hash of its own. The first keeps the one it has."""

    def __init__(self, seen: Mapping[int, int] | None = None) -> None:
        self.seen = Counter(seen)
        """How often each hash has occurred so far."""

    def __call__(self, hashes: np.ndarray) -> np.ndarray:
        distinct, group, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
        earlier = np.array([self.seen[each] for each in distinct.tolist()], np.int64)
        self.seen.update(dict(zip(distinct.tolist(), sizes.tolist(), strict=True)))
        rank = np.argsort(np.argsort(group, kind="stable"))
        number = (rank - (np.cumsum(sizes) - sizes - earlier)[group]).astype(np.uint64)
        return np.where(number == 0, hashes, mix(hashes ^ mix(number)))


def assign(rule: SplitRule, hashes: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    """Returns each row's index into `SPLITS`.

    Args:
        hashes: Of the rows' keys, after any numbering of repeats.
        held_out: Which rows are newest or come from `data.eval_path`. Unused under `hash`.
    """
    shares = rule.shares
    # Evaluation comes first on the unit interval, so changing another share leaves it alone.
    widths = np.array([shares.evaluation, shares.calibration, shares.validation, shares.train])
    if rule.holdout != "hash":
        widths[0] = 0
    position = (hashes >> np.uint64(11)) / 2.0**53
    part = np.searchsorted(np.cumsum(widths)[:-1] / widths.sum(), position, side="right")
    splits = np.array([EVALUATION, CALIBRATION, VALIDATION, TRAIN])[part]
    return splits if rule.holdout == "hash" else np.where(held_out, EVALUATION, splits)


def unfairness(earlier: SplitRule, today: SplitRule) -> str | None:
    """Says why a model split by `earlier` may have trained on today's evaluation rows."""
    if earlier.holdout != today.holdout:
        return "the evaluation rows are chosen in another way now"
    if today.holdout == "files":
        return None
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
    if earlier.number_repeats != today.number_repeats:
        return "repeated rows are spread over the splits now"
    if today.shares.evaluation > earlier.shares.evaluation:
        return "the evaluation split is larger now"
    return None


def _key(rule: SplitRule) -> set[tuple[str, str]]:
    return {(fold(column.name), column.type) for column in rule.key}
