"""Feeds the loop from ExampleGen's records.

Records are parsed and transformed once, in large chunks, and cached on disk. Epochs then cost
only a permutation, and memory does not grow with the data.
"""

import itertools
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf
import tensorflow_transform as tft

from calibrant.schemas.sections.model import ModelConfig, TrainConfig
from calibrant.trainer_module.layers.table_encoder import VOCABULARY, TableEncoder, choose_pieces
from calibrant.trainer_module.loop import TrainingData
from calibrant.trainer_module.steps import Batch

_CHUNK_CELLS = 1 << 20
_CHUNKS_SHUFFLED = 8
_VALIDATION_BATCH = 1024
_SAMPLE_ROWS = 50_000


def default_batch_size(rows: int) -> int:
    """Keeps about 64 steps in an epoch, so that patience means the same on a small table."""
    return min(max(2 ** round(math.log2(rows / 64)), 16), 256)


def load_data(
    train_files: Sequence[str],
    validation_files: Sequence[str],
    transform: tft.TFTransformOutput,
    config: TrainConfig,
    cache: Path,
) -> TrainingData:
    spec, layer = transform.raw_feature_spec(), transform.transform_features_layer()

    def chunks(patterns: Sequence[str], name: str) -> tf.data.Dataset:
        files = sorted(itertools.chain.from_iterable(map(tf.io.gfile.glob, patterns)))
        records = tf.data.TFRecordDataset(files, "GZIP").batch(_CHUNK_CELLS // len(spec))
        transformed = records.map(lambda batch: layer(tf.io.parse_example(batch, spec)))
        return transformed.cache(str(cache / name))

    train = chunks(train_files, "train")
    sizes = [(len(chunk["weight"]), chunk["weight"].numpy().sum(dtype=float)) for chunk in train]
    rows, weight = map(sum, zip(*sizes, strict=True))
    batch_size = config.batch_size or default_batch_size(rows)

    def epoch(number: tf.Tensor) -> tf.data.Dataset:
        seed = tf.stack([tf.constant(config.seed, tf.int64), number])

        def permute(index: tf.Tensor, chunk: Batch) -> Batch:
            own_seed = tf.random.experimental.stateless_fold_in(seed, index, alg="philox")
            positions = tf.range(tf.size(chunk["weight"]))
            order = tf.random.experimental.stateless_shuffle(positions, own_seed, alg="philox")
            # Weights average 1, so that the KL keeps its share of the loss whatever their unit.
            chunk = chunk | {"weight": chunk["weight"] * float(rows / weight)}
            return {name: tf.gather(values, order) for name, values in chunk.items()}

        # ExampleGen has shuffled all rows once, so shuffling within a window is enough.
        shuffled = train.shuffle(
            _CHUNKS_SHUFFLED, seed=config.seed + number + 1, reshuffle_each_iteration=False
        )
        return shuffled.enumerate().map(permute).rebatch(batch_size)

    return TrainingData(
        rows=rows,
        batch_size=batch_size,
        batches_from=lambda first: tf.data.Dataset.counter(first).flat_map(epoch).prefetch(16),
        validation=chunks(validation_files, "validation").rebatch(_VALIDATION_BATCH),
    )


def fit_encoder(
    data: TrainingData, transform: tft.TFTransformOutput, config: ModelConfig
) -> TableEncoder:
    pieces: tuple[int, ...] = ()
    if "positions" in data.validation.element_spec:
        steps = min(data.steps_per_epoch, math.ceil(_SAMPLE_ROWS / data.batch_size))
        sample = np.concatenate([batch["positions"] for batch in data.batches_from(0).take(steps)])
        pieces = choose_pieces(sample, rows=data.rows, bins=config.bins)
    return TableEncoder(pieces, transform.vocabulary_size_by_name(VOCABULARY))
