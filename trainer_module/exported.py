"""Scores Arrow columns with an exported model. The Calibrator, Evaluator and `predict` all do."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import tensorflow as tf

from calibrant.readers.cells import as_stored
from calibrant.schemas.card import ModelCard
from calibrant.schemas.errors import InputError
from calibrant.schemas.table import Column
from calibrant.trainer_module import signature_names
from calibrant.trainer_module.tasks.base import task_for

_BATCH_ROWS = 1024


class ExportedModel:
    def __init__(self, folder: str | Path) -> None:
        self.card = ModelCard.read(folder)
        self.task = task_for(self.card.signature)
        try:
            self._loaded = tf.saved_model.load(str(folder))
        except Exception as error:  # TensorFlow raises a different type for each kind of damage.
            raise InputError(
                f"The model in {folder} is damaged ({str(error).splitlines()[0]}). Restore the "
                "folder, or move it away and run the pipeline again."
            ) from error
        self._keywords = signature_names.python_names(c.name for c in self.card.signature.features)

    def __call__(self, values_of: Callable[[Column], pa.Array]) -> dict[str, np.ndarray]:
        """Args:
        values_of: Gives the parsed values of a feature, with null for the missing.
        """
        inputs = {
            self._keywords[column.name]: _as_input(values_of(column))
            for column in self.card.signature.features
        }
        serve = self._loaded.signatures[signature_names.SIGNATURE]
        rows = len(next(iter(inputs.values())))
        parts = [
            serve(
                **{
                    name: tf.constant(x[at : at + _BATCH_ROWS], _dtype(x))
                    for name, x in inputs.items()
                }
            )
            for at in range(0, max(rows, 1), _BATCH_ROWS)
        ]
        names = parts[0].keys() - self.task.constant_outputs
        return {name: np.concatenate([part[name].numpy() for part in parts]) for name in names}


def _as_input(values: pa.Array) -> np.ndarray:
    values = as_stored(values)
    filled = values if pa.types.is_floating(values.type) else values.fill_null("")
    return filled.to_numpy(zero_copy_only=False)


def _dtype(values: np.ndarray) -> tf.DType:
    return tf.string if values.dtype == object else tf.float32
