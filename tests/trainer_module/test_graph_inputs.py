"""What the pushed model makes of raw cells and of the names of columns."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibrant.components.preprocessing import positions
from calibrant.trainer_module import cell_ops, signature_names

NAMES = [
    "emp.var.rate",
    "a b",
    "a_b",
    "Größe m²/s",
    "年龄",
    "1st",
    "class",
    "self",
    "Zip",
    "column_0001",
]


@given(
    moment=st.datetimes(pd.Timestamp("1890-01-01"), pd.Timestamp("2110-01-01")),
    ending=st.sampled_from(["", "Z", "+05:30", "-0845", ".25-11"]),
)
def test_dates_are_read_as_pandas_reads_them(tf, moment, ending):
    text = moment.strftime("%Y-%m-%dT%H:%M:%S") + ending
    expected = pd.to_datetime(text, utc=True).floor("s")

    parts = cell_ops.date_parts(cell_ops.clean(tf.constant([text]), ()))

    assert {name: float(part[0]) for name, part in parts.items()} == pytest.approx(
        {
            "days": expected.timestamp() / 86400,
            "day_of_year": expected.dayofyear - 1,
            "weekday": expected.weekday(),
            "hour": expected.hour + expected.minute / 60 + expected.second / 3600,
        },
        rel=1e-6,
    )


def test_an_offset_can_change_the_year_and_a_gap_is_nan(tf):
    texts = ["2023-12-31T23:00-02:00", "2025-01-01 00:30+01:00", "2024-03-01", "NaT", "2023-02-29"]

    parts = cell_ops.date_parts(cell_ops.clean(tf.constant(texts), ()))

    np.testing.assert_array_equal(parts["day_of_year"], [0, 365, 60, np.nan, np.nan])


def test_text_is_cleaned_as_the_reader_cleans_it(tf):
    texts = tf.constant([" ZÜRICH\u00a0", "N/a", "3.0", "Yes", "F"])

    cleaned = cell_ops.unify_booleans(cell_ops.clean(texts, ["N/A"]))

    assert [text.decode() for text in cleaned.numpy()] == ["zürich", "", "3", "true", "false"]


def test_a_marker_is_missing_in_text_and_in_numbers(tf):
    assert cell_ops.clean(tf.constant(["-999.0"]), ["-999"]).numpy().tolist() == [b""]
    cleaned = cell_ops.clean_numbers(tf.constant([-999.0, 1]), ["na", "-999"])
    np.testing.assert_array_equal(cleaned, [np.nan, 1])


def test_positions_interpolate_between_distinct_quantiles(tf):
    quantiles = np.array([[0, 0, 0, 10, 20, 20, 100], [5] * 7], np.float32)
    values = np.array([-np.inf, -1, 0, 4, 10, 20, 60, 100, np.inf], np.float32)

    result = positions(tf.constant(np.stack([values, values], 1)), tf.constant(quantiles)).numpy()

    np.testing.assert_allclose(
        result[:, 0], np.interp(values, [0, 10, 20, 100], np.linspace(0, 1, 4)), atol=1e-6
    )
    assert not result[:, 1].any()


def test_inputs_take_any_column_name_in_python_and_in_serving(tf, tmp_path):
    stand_ins = signature_names.stand_ins(NAMES)
    echo = tf.function(lambda **given: {"row": tf.stack([given[stand_ins[n]] for n in NAMES])})
    specs = {name: tf.TensorSpec([], tf.float32, name) for name in stand_ins.values()}
    tf.saved_model.save(tf.Module(), str(tmp_path), echo.get_concrete_function(**specs))
    values = {name: float(index) for index, name in enumerate(NAMES)}

    signature_names.rename_inputs(tmp_path, NAMES)

    keywords = signature_names.python_names(NAMES)
    serve = tf.saved_model.load(str(tmp_path)).signatures["serving_default"]
    assert {key: spec.name for key, spec in serve.structured_input_signature[1].items()} == {
        keyword: name for name, keyword in keywords.items()
    }
    by_keyword = serve(**{keywords[name]: tf.constant(value) for name, value in values.items()})
    assert by_keyword["row"].numpy().tolist() == list(values.values())
    # A session over the SignatureDef is how TensorFlow Serving runs a model.
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        graph = tf.compat.v1.saved_model.load(session, ["serve"], str(tmp_path))
        signature = graph.signature_def["serving_default"]
        feed = {signature.inputs[name].name: value for name, value in values.items()}
        assert session.run(signature.outputs["row"].name, feed).tolist() == list(values.values())
