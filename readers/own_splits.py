"""The names under which a data set brings splits of its own."""

import re
from collections.abc import Collection

from calibrant.schemas.table import Split

SPLIT_WORDS: dict[str, Split | None] = {
    **dict.fromkeys(("train", "training"), None),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "validation"),
    **dict.fromkeys(("test", "testing", "t10k", "eval", "evaluation"), "evaluation"),
}
"""The splits that a data set does not bring are taken from its training part."""


def split_word(name: str) -> str | None:
    """Finds `test` in `seg_test` or `Test Set`. Of several, the last counts."""
    return next((w for w in re.split(r"[-_. ]", name.lower())[::-1] if w in SPLIT_WORDS), None)


def own_splits(names: Collection[str]) -> list[Split | None] | None:
    """Returns each part's split, unless the names are not those of splits.

    A test part that stands alone is just data. A part without a name is for training.
    """
    words = [split_word(name) if name else "train" for name in names]
    if None in words:
        return None
    splits = [SPLIT_WORDS[word] for word in words if word]
    return splits if None in splits else None
