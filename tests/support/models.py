"""Small models and data for testing the loop without TFX."""

import numpy as np

from calibrant.schemas.card import Signature
from calibrant.schemas.sections.model import ModelConfig
from calibrant.trainer_module.layers.table_encoder import TableEncoder
from calibrant.trainer_module.loop import TrainingData
from calibrant.trainer_module.model import Model
from calibrant.trainer_module.tasks.base import task_for

SIGNATURE = Signature(task="classification", features=(), missing=(), label="y", classes=("a", "b"))


def build_model(seed=0, **config):
    config = ModelConfig(**{"hidden": (8,), "members": 3, "draws": 4, **config})
    return Model(task_for(SIGNATURE), TableEncoder(pieces=(3, 2), vocabulary=4), config, seed)


def make_rows(count, seed=0):
    rng = np.random.default_rng(seed)
    positions = rng.random((count, 2), np.float32)
    return {
        "positions": positions,
        "tokens": rng.integers(-1, 4, (count, 1)),
        "label": (rng.random(count) < positions[:, 0]).astype(np.int64),
        "weight": rng.uniform(0.5, 1.5, count).astype(np.float32),
    }


def training_data(tf, rows=100, batch_size=32):
    batches = tf.data.Dataset.from_tensor_slices(make_rows(rows)).batch(batch_size)
    validation = tf.data.Dataset.from_tensor_slices(make_rows(103, seed=1)).batch(50)
    return TrainingData(rows, batch_size, lambda epoch: batches.repeat(), validation)


def assert_same_weights(one, other, atol=1e-6):
    for a, b in zip(one.network.get_weights(), other.network.get_weights(), strict=True):
        np.testing.assert_allclose(a, b, atol=atol, rtol=0)
