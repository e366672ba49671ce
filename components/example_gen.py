"""ExampleGen. Beam moves Arrow batches, and not single rows."""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
import tensorflow as tf
from tfx.dsl.component.experimental.annotations import (
    BeamComponentParameter,
    OutputArtifact,
    Parameter,
)
from tfx.dsl.component.experimental.decorators import component
from tfx.types import artifact_utils
from tfx.types.standard_artifacts import Examples, Schema
from tfx.utils import io_utils

from calibrant.components import records
from calibrant.components.stored_images import shrunk
from calibrant.readers import ingest
from calibrant.schemas.base import Frozen
from calibrant.schemas.images import rows_at_once
from calibrant.schemas.table import SPLITS, Split, Table

_SHARD_ROWS = 50_000
_SHARD_VALUES = 1 << 27
_ORDER = " order"  # No column's name starts with a space.

_Shard = tuple[str, int]


class ExampleGenSettings(Frozen):
    table: Table
    rows: dict[Split, int]
    code: str


@component(use_beam=True)
def ExampleGen(
    settings: Parameter[str],
    examples: OutputArtifact[Examples],
    model_schema: OutputArtifact[Schema],
    beam_pipeline: BeamComponentParameter[beam.Pipeline] = None,
) -> None:
    """Writes each split as shuffled records, in an order that depends on their content alone.

    Args:
        settings: `ExampleGenSettings` as JSON.
        examples: Holds every column, so that new slices need no new ingestion. Images have the
            model's shape already.
        model_schema: The columns that a model learns from, for Transform.
    """
    parsed = ExampleGenSettings.model_validate_json(settings)
    table = parsed.table
    examples.split_names = artifact_utils.encode_split_names(list(SPLITS))
    folders = {split: artifact_utils.get_split_uri([examples], split) for split in SPLITS}
    shard_rows = rows_at_once(_SHARD_ROWS, table.image_shape, values=_SHARD_VALUES)
    shards = {split: math.ceil(rows / shard_rows) for split, rows in parsed.rows.items()}
    io_utils.write_pbtxt_file(
        str(Path(model_schema.uri, "schema.pbtxt")), records.feature_schema(table.learned)
    )

    with beam_pipeline as pipeline:
        files = pipeline | "ListFiles" >> beam.Create(range(len(table.files)))
        key_counts = (
            files
            | "IfRepeatsAreNumbered" >> beam.Filter(_is_numbered_on, table)
            | "CountKeys" >> beam.Map(_count_keys, table)
        )
        (
            files
            | "Read" >> beam.FlatMap(_read, table, shards, beam.pvalue.AsDict(key_counts))
            | "GroupShards" >> beam.GroupByKey()
            | "Write" >> beam.Map(_write, folders)
        )


def _is_numbered_on(index: int, table: Table) -> bool:
    return table.split.repeats_together is not None and index < len(table.files) - 1


def _count_keys(index: int, table: Table) -> tuple[int, Any]:
    return index, ingest.count_keys(table, table.files[index])


def _read(
    index: int, table: Table, shards: dict[str, int], key_counts: dict[int, Any]
) -> Iterator[tuple[_Shard, bytes]]:
    earlier = sum((counts for other, counts in key_counts.items() if other < index), Counter[int]())
    for rows in ingest.read_file(table, table.files[index], earlier):
        batch = pa.Table.from_batches([rows.batch]).append_column(_ORDER, pa.array(rows.order))
        if shape := table.image_shape:
            [name] = table.features
            images = shrunk(rows.batch.column(name), shape)
            batch = batch.set_column(batch.column_names.index(name), name, images)
        for code, split in enumerate(SPLITS):
            shard_of_row = rows.order % np.uint64(shards[split])
            for shard in np.unique(shard_of_row[rows.splits == code]).tolist():
                piece = batch.filter(pa.array((rows.splits == code) & (shard_of_row == shard)))
                yield (split, shard), _pack(piece)


def _write(shard: tuple[_Shard, Any], folders: dict[str, str]) -> None:
    (split, number), pieces = shard
    rows = pa.concat_tables([pa.ipc.open_stream(piece).read_all() for piece in pieces])
    rows = rows.sort_by(_ORDER).drop([_ORDER]).combine_chunks()
    tf.io.gfile.makedirs(folders[split])
    # The name is fixed, so a bundle that the runner retries replaces its own file.
    path = f"{folders[split]}/data_tfrecord-{number:05}.gz"
    with tf.io.TFRecordWriter(path, tf.io.TFRecordOptions("GZIP", compression_level=1)) as writer:
        for batch in rows.to_batches(records.BATCH_ROWS):
            for record in records.encode(batch):
                writer.write(record)


def _pack(rows: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_stream(sink, rows.schema, options=options) as writer:
        writer.write_table(rows)
    return sink.getvalue().to_pybytes()
