"""Expands what Transform makes of a row into the vector that a network reads."""

import math
from dataclasses import dataclass

import tensorflow as tf

VOCABULARY = "tokens"
"""The name under which Transform stores its one vocabulary."""


@dataclass(frozen=True)
class TableEncoder:
    """Encodes numbers piecewise linearly (Gorishniy et al., 2022), and tokens as indicators.

    Transform gives each number's position among its column's quantiles, from 0 to 1. With B
    bins, position u becomes clip(B u − b, 0, 1) for b = 0 … B − 1. A rare or unseen token is −1
    and sets no indicator, so it meets no untrained weight.
    """

    numbers: int
    bins: int
    vocabulary: int

    @property
    def width(self) -> int:
        return self.numbers * self.bins + self.vocabulary

    def __call__(self, features: dict[str, tf.Tensor]) -> tf.Tensor:
        tokens = features["tokens"]
        rows = tf.shape(tokens)[0]
        # Unlike one_hot, this needs no memory for every pair of a column and a token.
        where = tf.range(rows)[:, tf.newaxis] * self.vocabulary + tf.cast(tokens, tf.int32)
        indicators = tf.math.unsorted_segment_sum(
            tf.ones_like(tokens, tf.float32),
            tf.where(tokens < 0, -1, where),
            rows * self.vocabulary,
        )
        parts = [tf.reshape(indicators, [rows, self.vocabulary])]
        if self.numbers:
            starts = tf.range(self.bins, dtype=tf.float32)
            pieces = features["positions"][..., tf.newaxis] * self.bins - starts
            pieces = tf.clip_by_value(pieces, 0, 1) - 0.5
            parts.append(tf.reshape(pieces, [rows, self.numbers * self.bins]))
        return tf.concat(parts, axis=1)


def default_bins(rows: int, numbers: int) -> int:
    """Leaves each piece enough rows to learn from, and a wide table about 2,000 inputs."""
    return max(min(round(0.64 * math.sqrt(rows)), 2048 // max(numbers, 1), 96), 4)
