"""Puts ExampleValidator's anomalies into plain words."""

import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from google.protobuf import text_encoding
from tensorflow_metadata.proto.v0.anomalies_pb2 import Anomalies, AnomalyInfo
from tfx.components.example_validator.executor import DEFAULT_FILE_NAME
from tfx.types import Artifact, artifact_utils
from tfx.utils import io_utils

from calibrant.schemas.errors import listing

_WORDING = {
    AnomalyInfo.FEATURE_TYPE_LOW_FRACTION_PRESENT: "has more missing values than {schema} has",
    AnomalyInfo.FEATURE_TYPE_LOW_NUMBER_PRESENT: "has fewer values than {schema} expects",
    AnomalyInfo.FEATURE_TYPE_NOT_PRESENT: "has no values at all",
    AnomalyInfo.SCHEMA_MISSING_COLUMN: "has no values at all",
    AnomalyInfo.SCHEMA_NEW_COLUMN: "has values, and {schema} has none",
    AnomalyInfo.ENUM_TYPE_UNEXPECTED_STRING_VALUES: "has values that {schema} lacks",
    AnomalyInfo.UNEXPECTED_DATA_TYPE: "has another type than in {schema}",
    AnomalyInfo.FLOAT_TYPE_SMALL_FLOAT: "goes below the minimum in {schema}",
    AnomalyInfo.FLOAT_TYPE_BIG_FLOAT: "goes above the maximum in {schema}",
}


def describe_anomalies(anomalies: Artifact, only: Collection[str] | None) -> list[str]:
    """Returns one sentence for each column and kind of anomaly, over all splits.

    Args:
        only: The columns of interest under an inferred schema. None for a curated schema, all of
            whose findings are.
    """
    schema = "the curated schema" if only is None else "the training split"
    splits: dict[tuple[str, str], list[str]] = defaultdict(list)
    values: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for split in artifact_utils.decode_split_names(anomalies.split_names):
        path = Path(artifact_utils.get_split_uri([anomalies], split), DEFAULT_FILE_NAME)
        for info in Anomalies.FromString(io_utils.read_bytes_file(str(path))).anomaly_info.values():
            column = ".".join(info.path.step)
            for reason in info.reason if only is None or column in only else ():
                wording = _WORDING.get(reason.type)
                what = (
                    wording.format(schema=schema)
                    if wording
                    else f"is unusual: {reason.description}"
                )
                splits[column, what].append(split)
                values[column, what] |= dict.fromkeys(_unexpected_values(reason))
    return [
        f"In the {listing(dict.fromkeys(where))} split{'s' * (len(set(where)) > 1)}, {column} "
        + what.rstrip(". ")
        + (f": {listing(values[column, what], most=5)}." if values[column, what] else ".")
        for (column, what), where in sorted(splits.items())
    ]


def _unexpected_values(reason: AnomalyInfo.Reason) -> list[str]:
    """TFDV gives them only within a sentence, as in "...schema: Peru (<1%), Chad (~2%). "."""
    if reason.type != AnomalyInfo.ENUM_TYPE_UNEXPECTED_STRING_VALUES:
        return []
    escaped = re.findall(r"(?:^|, )(.*?) \([<~]\d+%\)", reason.description.partition(": ")[2])
    return [text_encoding.CUnescape(value).decode(errors="replace") for value in escaped]
