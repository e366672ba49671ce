"""What the loop and the export need from a task."""

import abc
from collections.abc import Mapping
from typing import ClassVar

import numpy as np
import pyarrow as pa
import tensorflow as tf

from calibrant.schemas import registry
from calibrant.schemas.card import Signature


class Task(abc.ABC):
    """Gives a network's outputs their meaning. Those have the shape [members, rows, ...]."""

    uncalibrated: ClassVar[Mapping[str, float]]
    """The variables that the Calibrator sets, with values under which they change nothing."""

    constant_outputs: ClassVar[frozenset[str]] = frozenset()
    """Served outputs that are the same in every row, and there for outside clients alone."""

    def __init__(self, signature: Signature) -> None:
        self.signature = signature

    @property
    @abc.abstractmethod
    def outputs(self) -> int:
        """The number of channels that the network must give."""

    @abc.abstractmethod
    def transform_label(self, label: tf.Tensor) -> tf.Tensor:
        """Runs within TensorFlow Transform."""

    @abc.abstractmethod
    def log_likelihood(self, outputs: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        """Returns log p(label) under each member, with the shape [members, rows]."""

    @abc.abstractmethod
    def metrics(self, outputs: tf.Tensor, labels: tf.Tensor) -> dict[str, tf.Tensor]:
        """Returns values per row, whose means are reported during training."""

    @abc.abstractmethod
    def serve(
        self, outputs: tf.Tensor, calibration: Mapping[str, tf.Tensor]
    ) -> dict[str, tf.Tensor]:
        """Returns the pushed model's outputs. Each leads with the rows, as batching needs."""

    @abc.abstractmethod
    def columns(self, served: Mapping[str, np.ndarray]) -> dict[str, pa.Array]:
        """Returns the columns that `predict` adds to a table."""


def task_for(signature: Signature) -> Task:
    return registry.load(registry.TASKS, signature.task)(signature)
