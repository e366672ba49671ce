"""The names under which a data set brings splits of its own."""

from collections.abc import Collection

from calibrant.schemas.table import Split

SPLIT_WORDS: dict[str, Split | None] = {
    "train": None,
    "training": None,
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "evaluation",
    "testing": "evaluation",
    "t10k": "evaluation",
    "eval": "evaluation",
    "evaluation": "evaluation",
}
"""The splits that a data set does not bring are taken from its training part."""


def are_splits(parts: Collection[str]) -> bool:
    """A test part that stands alone is just data."""
    words = [part.lower() for part in parts]
    return set(words) <= SPLIT_WORDS.keys() and any(SPLIT_WORDS[word] is None for word in words)
