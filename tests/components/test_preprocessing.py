import numpy as np
import pyarrow as pa
import pytest
import tensorflow_transform as tft
import tensorflow_transform.beam as tft_beam
from apache_beam import Create, Pipeline
from tfx_bsl.public import tfxio

from calibrant.components import records
from calibrant.components.preprocessing import preprocessing_fn
from calibrant.schemas.card import Signature
from calibrant.schemas.table import Column

ROWS = np.arange(6000)
TRAINING = {
    "flag": (ROWS < 2).astype(float),
    "even": pa.array(ROWS.astype(float), mask=ROWS % 3 == 1),
    "empty": pa.nulls(6000, pa.float64()),
    "colour": np.where(ROWS == 0, "rare", np.where(ROWS % 2, "Red", "blue")),
    "y": np.where(ROWS % 2, "a", "b"),
}


@pytest.fixture(scope="module")
def transform(tf, tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("transform"))
    columns = [
        Column(name=n, type="category" if n in ("colour", "y") else "number") for n in TRAINING
    ]
    signature = Signature(
        task="classification",
        features=columns[:-1],
        missing=["-999"],
        label="y",
        classes=["a", "b"],
    )
    settings = {"signature": signature.model_dump()}
    source = tfxio.TFExampleBeamRecord("inmem", ["test"], records.feature_schema(columns))
    runner = "apache_beam.runners.portability.fn_api_runner.FnApiRunner"
    with Pipeline(runner) as pipeline, tft_beam.Context(f"{folder}/scratch"):
        examples = pipeline | Create(records.encode(pa.RecordBatch.from_pydict(TRAINING)))
        (
            (examples | source.BeamSource(2000), source.TensorAdapterConfig())
            | tft_beam.AnalyzeDataset(lambda inputs: preprocessing_fn(inputs, settings))
            | tft_beam.WriteTransformFn(f"{folder}/graph")
        )
    layer = tft.TFTransformOutput(f"{folder}/graph").transform_features_layer()

    def transform(**given):
        count = len(next(iter(given.values())))
        usual = {"flag": 0.0, "even": 0.0, "empty": np.nan, "colour": "red", "y": "a"}
        raw = {name: tf.constant(given.get(name, [value] * count)) for name, value in usual.items()}
        return {name: values.numpy() for name, values in layer(raw).items()}

    return transform


def test_a_very_rare_flag_survives(transform):
    assert transform(flag=[0.0, 1.0])["positions"][:, 0].tolist() == [0, 1]


def test_positions_follow_the_training_values_and_a_gap_is_their_median(transform):
    values = [-np.inf, 0, 1500, 5999, np.inf, np.nan, -999]

    outputs = transform(even=values, empty=values)

    np.testing.assert_allclose(outputs["positions"][:, 1], [0, 0, 0.25, 1, 1, 0.5, 0.5], atol=0.005)
    assert not outputs["positions"][:, 2].any()
    assert (outputs["tokens"][:, 2] >= 0).tolist() == [False] * 5 + [True] * 2


def test_rare_unseen_and_never_missing_categories_have_no_token(transform):
    tokens = transform(colour=["Red", " RED", "blue", "rare", "new", ""])["tokens"][:, 0]

    assert tokens[0] == tokens[1] != tokens[2]
    assert (tokens >= 0).tolist() == [True] * 3 + [False] * 3


def test_labels_become_indices(transform):
    assert transform(y=["b", "a"])["label"].tolist() == [1, 0]
