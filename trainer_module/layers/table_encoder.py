"""Expands what Transform makes of a row into the vector that a network reads."""

import math
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

VOCABULARY = "tokens"
"""The name under which Transform stores its one vocabulary."""

_MOST_LEVELS = 128
_ROWS_PER_LEVEL = 20
_MOST_PIECES = 4096


@dataclass(frozen=True)
class TableEncoder:
    """Encodes numbers piecewise linearly (Gorishniy et al., 2022), and tokens as indicators.

    Transform gives each number's position among its column's quantiles, from 0 to 1. With B
    pieces, position u becomes clip(B u − b, 0, 1) − ½ for b = 0 … B − 1. A rare or unseen token
    is −1 and sets no indicator, so it meets no untrained weight.
    """

    pieces: tuple[int, ...]
    """For each number."""
    vocabulary: int

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.vocabulary + sum(self.pieces),)

    def __call__(self, features: dict[str, tf.Tensor]) -> tf.Tensor:
        tokens = features["tokens"]
        rows = tf.shape(tokens)[0]
        # Unlike one_hot, this needs no memory for every pair of a column and a token.
        cells = tf.range(rows)[:, tf.newaxis] * self.vocabulary + tf.cast(tokens, tf.int32)
        indicators = tf.math.unsorted_segment_sum(
            tf.ones_like(tokens, tf.float32),
            tf.where(tokens < 0, -1, cells),
            rows * self.vocabulary,
        )
        parts = [tf.reshape(indicators, [rows, self.vocabulary])]
        if self.pieces:
            scaled = features["positions"] * np.array(self.pieces, np.float32)
            column = np.repeat(np.arange(len(self.pieces)), self.pieces)
            start = np.concatenate([np.arange(count, dtype=np.float32) for count in self.pieces])
            parts.append(tf.clip_by_value(tf.gather(scaled, column, axis=1) - start, 0, 1) - 0.5)
        return tf.concat(parts, axis=1)


def choose_pieces(positions: np.ndarray, *, rows: int, bins: int | None) -> tuple[int, ...]:
    """Gives a column of a few repeated values a piece for each, and any other only `bins`.

    Single values of the first kind can matter, as in a tariff or a tax rule. Many pieces for
    the second kind would fit noise.

    Args:
        positions: Of some training rows, with the shape [rows, numbers].
        rows: In the whole training split.
    """
    bins = bins or min(max(round(math.sqrt(rows) / 18), 4), 48)
    most_levels = min(_MOST_LEVELS, len(positions) / _ROWS_PER_LEVEL)
    levels = [len(np.unique(column)) for column in positions.T]
    pieces = [max(count - 1, 1) if count <= most_levels else bins for count in levels]
    return tuple(min(count, max(_MOST_PIECES // len(pieces), bins)) for count in pieces)
