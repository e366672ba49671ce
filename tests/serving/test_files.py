import csv

import pyarrow as pa
import pytest

import calibrant
from calibrant.serving.writers import table_writer


def test_text_that_a_spreadsheet_would_run_stays_text_and_numbers_stay_numbers(tmp_path):
    formulas = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", "\t=1", "=\n1"]
    harmless = ["-1.5", "+3", "-1e-3", "<=50K", "-", "a=b"]

    with table_writer(tmp_path / "out.csv") as write:
        write(pa.RecordBatch.from_pydict({"=name": formulas + harmless}))

    with (tmp_path / "out.csv").open(newline="") as file:
        cells = [cell for [cell] in csv.reader(file)]
    assert cells == ["'=name", *(f"'{text}" for text in formulas), *harmless]


def test_types_that_csv_lacks_are_written_as_text(tmp_path):
    columns = {"wait": pa.array([90], pa.duration("s")), "tags": pa.array([["a"]])}

    with table_writer(tmp_path / "out.csv") as write:
        write(pa.RecordBatch.from_pydict(columns))

    [row] = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert row["tags"] == "['a']"
    assert row["wait"] in ("0:01:30", "90")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("nowhere", "does not exist"),
        (".", "No model has been pushed"),
        ("c.yaml", "runs/c/serving"),
    ],
)
def test_a_model_that_is_not_there_says_so(tmp_path, model, message):
    (tmp_path / "c.yaml").write_text("{name: c, data: {path: d.csv, label: y}}")

    with pytest.raises(calibrant.InputError, match=message):
        calibrant.predict(tmp_path / model, "in.csv", "out.csv")
