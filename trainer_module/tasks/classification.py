"""Classification, with one logit per class."""

import json
from collections.abc import Mapping
from types import MappingProxyType

import numpy as np
import pyarrow as pa
import tensorflow as tf

from calibrant.trainer_module.tasks.base import Task


class Classification(Task):
    uncalibrated = MappingProxyType({"temperature": 1.0, "least_probability_in_set": 0.0})
    constant_outputs = frozenset({"classes"})

    @property
    def outputs(self) -> int:
        return len(self.signature.classes)

    def transform_label(self, label: tf.Tensor) -> tf.Tensor:
        is_class = label[:, tf.newaxis] == tf.constant(self.signature.classes)
        return tf.argmax(tf.cast(is_class, tf.int32), axis=1)

    def log_likelihood(self, outputs: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        labels.shape.assert_has_rank(1)
        return tf.reduce_sum(tf.nn.log_softmax(outputs) * tf.one_hot(labels, self.outputs), axis=-1)

    def metrics(self, outputs: tf.Tensor, labels: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"accuracy": tf.cast(tf.argmax(_pool(outputs), axis=-1) == labels, tf.float32)}

    def serve(
        self, outputs: tf.Tensor, calibration: Mapping[str, tf.Tensor]
    ) -> dict[str, tf.Tensor]:
        pooled = _pool(outputs)
        calibrated = tf.nn.log_softmax(pooled / calibration["temperature"])
        probabilities = tf.exp(calibrated)
        # Both entropies come from before the temperature, or their difference could be negative.
        disagreement = _entropy(pooled) - tf.reduce_mean(_entropy(tf.nn.log_softmax(outputs)), 0)
        classes = tf.constant(self.signature.classes)
        return {
            "prediction": tf.gather(classes, tf.argmax(probabilities, axis=-1)),
            "classes": tf.tile(classes[tf.newaxis], [tf.shape(pooled)[0], 1]),
            "probabilities": probabilities,
            "confidence": tf.reduce_max(probabilities, axis=-1),
            "entropy": _entropy(calibrated),
            "mutual_information": tf.nn.relu(disagreement),
            "prediction_set": probabilities >= calibration["least_probability_in_set"],
        }

    def columns(self, served: Mapping[str, np.ndarray]) -> dict[str, pa.Array]:
        classes = np.array(self.signature.classes, object)
        sets, which = np.unique(served["prediction_set"], axis=0, return_inverse=True)
        as_json = [json.dumps(classes[each].tolist(), ensure_ascii=False) for each in sets]
        probabilities = zip(classes, served["probabilities"].T, strict=True)
        return {
            "prediction": pa.array(served["prediction"], pa.string()),
            **{f"probability_{name}": pa.array(column) for name, column in probabilities},
            **{n: pa.array(served[n]) for n in ("confidence", "entropy", "mutual_information")},
            "prediction_set": pa.array(as_json, pa.string()).take(pa.array(which.ravel())),
        }


def _pool(logits: tf.Tensor) -> tf.Tensor:
    """Returns the logarithm of the members' mean probabilities."""
    members = float(logits.shape[0])
    return tf.reduce_logsumexp(tf.nn.log_softmax(logits), axis=0) - tf.math.log(members)


def _entropy(log_probabilities: tf.Tensor) -> tf.Tensor:
    return -tf.reduce_sum(tf.exp(log_probabilities) * log_probabilities, axis=-1)
