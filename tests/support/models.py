"""Small models and data for testing the loop without TFX."""

import numpy as np

from calibrant.schemas.card import Signature
from calibrant.schemas.sections.model import ModelConfig
from calibrant.trainer_module.inputs import PixelEncoder
from calibrant.trainer_module.layers.table_encoder import TableEncoder
from calibrant.trainer_module.loop import TrainingData
from calibrant.trainer_module.model import Model
from calibrant.trainer_module.tasks.base import task_for


def signature(classes=2, **fields):
    names = tuple(map(str, range(classes)))
    usual = {"task": "classification", "features": (), "missing": (), "label": "y"}
    return Signature(**usual | {"classes": names} | fields)


def build_model(seed=0, pixels=None, classes=2, precision="float32", reweighting=None, **config):
    """Reads `make_rows`, or images or volumes of the shape `pixels`."""
    config = ModelConfig(**{"hidden": (8,), "members": 3, "draws": 4, **config})
    encoder = PixelEncoder(pixels) if pixels else TableEncoder(pieces=(3, 2), vocabulary=4)
    task = task_for(signature(classes))
    return Model(task, encoder, config, seed, precision=precision, reweighting=reweighting)


def make_rows(count, seed=0, pixels=None):
    rng = np.random.default_rng(seed)
    positions = rng.random((count, 2), np.float32)
    rows = {
        "positions": positions,
        "tokens": rng.integers(-1, 4, (count, 1)),
        "label": (rng.random(count) < positions[:, 0]).astype(np.int64),
        "weight": rng.uniform(0.5, 1.5, count).astype(np.float32),
    }
    return rows | {"pixels": rng.normal(size=(count, *pixels)).astype("f")} if pixels else rows


def training_data(tf, rows=100, batch_size=32, pixels=None):
    batches = tf.data.Dataset.from_tensor_slices(make_rows(rows, 0, pixels)).batch(batch_size)
    validation = tf.data.Dataset.from_tensor_slices(make_rows(103, 1, pixels)).batch(50)
    return TrainingData(rows, batch_size, lambda epoch, order: batches.repeat(), validation)


def assert_same_weights(one, other, atol=1e-6):
    for a, b in zip(one.network.get_weights(), other.network.get_weights(), strict=True):
        np.testing.assert_allclose(a, b, atol=atol, rtol=0)
