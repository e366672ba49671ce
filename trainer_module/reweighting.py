"""Weights under which all classes count alike, and the correction that undoes them."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf


class Reweighting:
    """Gives class k of K the weight w_k = 1 / (K p_k), where p_k is its share of the training rows.

    A model then learns probabilities in proportion to w_k p(k | x), so `log_weights` must be taken
    from its logits before they are used.
    """

    def __init__(self, prior: Sequence[float], batch_size: int) -> None:
        self._prior = np.array(prior)
        self._batch_size = batch_size

    def __call__(self, labels: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        """Returns the rows' weights times those of their classes. It runs on a replica."""
        by_class = tf.math.reciprocal_no_nan(len(self._prior) * self._shares(labels, weights))
        return weights * tf.gather(by_class, labels)

    @property
    def log_weights(self) -> np.ndarray:
        """Of the expected weights. A class without training rows has none to undo."""
        prior = np.where(self._prior > 0, self._prior, 1 / len(self._prior))
        return np.log(self._chance_in_batch(prior) / (len(prior) * prior)).astype(np.float32)

    def _shares(self, labels: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        return tf.constant(self._prior, tf.float32)

    def _chance_in_batch(self, prior: np.ndarray) -> np.ndarray:
        return np.ones_like(prior)


class MinibatchReweighting(Reweighting):
    """Takes p_k from the current batch of G rows, over all replicas.

    A class earns nothing from a batch that lacks it, so its expected weight is
    (1 − (1 − p_k)^G) / (K p_k).
    """

    def _shares(self, labels: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        mass = tf.math.unsorted_segment_sum(weights, labels, len(self._prior))
        mass = tf.distribute.get_replica_context().all_reduce("SUM", mass)
        return tf.math.divide_no_nan(mass, tf.reduce_sum(mass))

    def _chance_in_batch(self, prior: np.ndarray) -> np.ndarray:
        return 1 - (1 - prior) ** self._batch_size


def build_reweighting(mode: str, prior: Sequence[float], batch_size: int) -> Reweighting | None:
    kind = {"none": None, "constant": Reweighting, "minibatch": MinibatchReweighting}[mode]
    return kind(prior, batch_size) if kind else None
