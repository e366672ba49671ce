import apache_beam as beam
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from tables import customers, ingested, plan_for, write
from tfx.types.standard_artifacts import Examples, Schema

from calibrant.components import example_gen, records
from calibrant.schemas.table import SPLITS

pytestmark = pytest.mark.usefixtures("tf")


def generate(plan, folder):
    examples, schema = Examples(), Schema()
    examples.uri, schema.uri = str(folder / "examples"), str(folder / "schema")
    example_gen.ExampleGen.test_call(
        example_gen.ExampleGenSettings(table=plan.table, rows=plan.rows, code="").model_dump_json(),
        examples,
        schema,
        beam.Pipeline("apache_beam.runners.portability.fn_api_runner.FnApiRunner"),
    )
    columns = plan.table.columns
    return pd.concat(
        [
            pa.table({c.name: records.values_of(batch, c) for c in columns})
            .to_pandas()
            .assign(split=split)
            for split in SPLITS
            for batch in records.read_split(examples, split, columns)
        ],
        ignore_index=True,
    )


def in_order(frame):
    return frame.sort_values(list(frame)).reset_index(drop=True)


@pytest.mark.parametrize("columns", [None, ["region", "member", "outcome"]], ids=["all", "repeats"])
def test_records_hold_every_row_in_its_split(tmp_path, monkeypatch, columns):
    monkeypatch.setattr(example_gen, "_SHARD_ROWS", 100)
    frame = customers(900)
    frame = frame.assign(
        **{name: frame[name].mask(frame.index % 7 == 0) for name in ("spend", "region", "joined")}
    )
    (tmp_path / "data").mkdir()
    for part, name in enumerate(["a.csv", "b.parquet", "c.csv.gz"]):
        write(
            frame[columns or list(frame)][300 * part : 300 * (part + 1)], tmp_path / "data" / name
        )
    plan = plan_for(tmp_path / "data")

    written = generate(plan, tmp_path)

    assert plan.table.split.repeats_together == (1 if columns else None)
    expected = ingested(plan).drop(columns="order")
    pd.testing.assert_frame_equal(in_order(written), in_order(expected), check_dtype=False)


def test_records_are_shuffled_alike_whatever_the_order_of_the_file(tmp_path):
    frame = customers(900)

    first, second = (
        generate(plan_for(write(table, tmp_path / f"{name}.csv")), tmp_path / name)
        for name, table in (("first", frame), ("sorted", frame.sort_values("outcome")))
    )

    pd.testing.assert_frame_equal(first, second)
    left = (second.outcome[second.split == "train"] == "left").to_numpy()
    assert abs(np.corrcoef(left, np.arange(len(left)))[0, 1]) < 0.1
