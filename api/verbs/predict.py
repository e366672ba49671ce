"""`calibrant.predict` for files, and `calibrant.load` for data frames."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from calibrant.readers.source import MemorySource
from calibrant.schemas.config import Config
from calibrant.schemas.config_file import validated
from calibrant.schemas.sections.data import Reading
from calibrant.serving import batch
from calibrant.serving.locate import locate_model

if TYPE_CHECKING:
    import pandas as pd


def predict(
    model: str | Path | Config,
    data: str | Path,
    output: str | Path,
    overrides: Mapping[str, Any] | None = None,
) -> batch.Predictions:
    """Writes the input's rows, in order, with the model's predictions added.

    Args:
        model: A config, a serving folder or one version's folder.
        data: Tables or images, as a file, a folder or a glob.
        output: Ends in `.csv`, `.csv.gz` or `.parquet`.
        overrides: How the input is spelled, such as `{"data.decimal": "comma"}`.

    Raises:
        InputError: There is no model, or the input lacks a column or has an unreadable cell.
    """
    return batch.predict_files(locate_model(model), data, Path(output), _reading(overrides))


class Model:
    """A pushed model in memory. `calibrant.load` makes one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._exported = batch.load(folder)

    def predict(
        self, frame: "pd.DataFrame", overrides: Mapping[str, Any] | None = None
    ) -> "pd.DataFrame":
        """Returns a copy of the frame with the columns that `calibrant.predict` adds."""
        columns = [_as_arrow(column) for _, column in frame.items()]
        source = MemorySource(pa.table(columns, names=list(map(str, frame.columns))))
        reading = _reading(overrides)
        source.image_folder = Path(reading.image_folder or "")
        scorer = batch.Scorer(self.folder, [source], reading)
        table = pa.Table.from_batches(
            batch.joined(*each) for each in scorer.batches(self._exported)
        )
        for note in scorer.notes:
            logging.getLogger(__name__).warning(note)
        return table.to_pandas().set_index(frame.index)


def load(model: str | Path | Config) -> Model:
    """Loads the model that a config, a serving folder or a version's folder names."""
    return Model(locate_model(model))


def _as_arrow(column: "pd.Series") -> pa.Array:
    try:
        return pa.array(column, from_pandas=True)
    except pa.ArrowException:  # It mixes types, as a file's column may.
        return pa.array(column.astype("string"), from_pandas=True)


def _reading(overrides: Mapping[str, Any] | None) -> Reading:
    settings = {key.removeprefix("data."): value for key, value in (overrides or {}).items()}
    return validated(Reading, settings, "The settings for the input")
