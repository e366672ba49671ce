"""Every method through the real pipeline, on a table and on images."""

import numpy as np
import pandas as pd
import pytest
from images import stripes, write_folders
from tables import customers, write

import calibrant
from calibrant.schemas.registry import METHODS

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("tf")]


@pytest.fixture(scope="module", params=["table", "images"])
def config(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "table":
        data = {"path": write(customers(2000), folder / "table.csv"), "label": "outcome"}
    else:
        write_folders(folder / "images", *stripes(600))
        data = {"path": folder / "images"}
    return {
        "name": "every",
        "data": data,
        "train": {"epochs": 5},
        "gate": {"baseline": "ignore"},
        "output": folder / "output",
    }


@pytest.mark.parametrize("method", METHODS)
def test_one_word_changes_the_method_and_the_pushed_model_answers_alike_twice(
    config, method, tmp_path
):
    result = calibrant.run(config, {"model.method": method})

    assert result.status == "pushed", result.reasons
    first, second = (
        pd.read_parquet(
            calibrant.predict(result.model, config["data"]["path"], tmp_path / name).output
        )
        for name in ("first.parquet", "second.parquet")
    )
    pd.testing.assert_frame_equal(first, second, check_exact=True)
    assert (np.max(first.mutual_information) > 1e-7) == (method != "deterministic")
