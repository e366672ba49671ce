"""The Calibrator: sets a model's temperature or spread, and its conformal threshold."""

import functools
import hashlib
from pathlib import Path

import numpy as np
import pyarrow as pa
from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component
from tfx.types import Artifact
from tfx.types.standard_artifacts import Examples, Model
from tfx.utils import path_utils

from calibrant.assessment.assessor import Scored, assessor_for
from calibrant.components import records
from calibrant.schemas.base import Frozen
from calibrant.schemas.plan import Target
from calibrant.schemas.sections.model import CalibrationConfig
from calibrant.schemas.table import Column, Split
from calibrant.trainer_module.export import copy_with_calibration
from calibrant.trainer_module.exported import ExportedModel


class CalibratorSettings(Frozen):
    calibration: CalibrationConfig
    columns: tuple[Column, ...]
    """The model's features, its label and any weight."""
    code: str


@component
def Calibrator(
    settings: Parameter[str],
    examples: InputArtifact[Examples],
    trained_model: InputArtifact[Model],
    model: OutputArtifact[Model],
) -> None:
    """Reads the validation and calibration splits, and never the evaluation split.

    Args:
        settings: `CalibratorSettings` as JSON.
        model: The SavedModel that the Evaluator scores and the Pusher copies.
    """
    parsed = CalibratorSettings.model_validate_json(settings)
    source = Path(path_utils.serving_model_dir(trained_model.uri))
    target = Path(path_utils.serving_model_dir(model.uri))
    trained = ExportedModel(source)
    calibration = assessor_for(Target.of(trained.card.signature)).calibrate(
        _score(trained, examples, "validation", parsed.columns),
        _score(trained, examples, "calibration", parsed.columns),
        coverage=parsed.calibration.coverage,
        reweighted=trained.card.train.class_weights != "none",
    )
    copy_with_calibration(source, target, calibration.values)
    identity = trained.card.model_id + calibration.model_dump_json()
    changes = {
        "calibration": calibration,
        "model_id": hashlib.sha256(identity.encode()).hexdigest(),
    }
    trained.card.model_copy(update=changes).write(target)


def _score(
    model: ExportedModel, examples: Artifact, split: Split, columns: tuple[Column, ...]
) -> Scored:
    label = next(column for column in columns if column.name == model.card.signature.label)
    outputs, labels, weights = [], [], []
    at_once = records.batch_rows(model.card.signature.image)
    for batch in records.read_split(examples, split, columns, at_once):
        outputs.append(model(functools.partial(records.values_of, batch)))
        labels.append(records.values_of(batch, label))
        weights.append(records.weights_of(batch, model.card.signature.weight))
    joined = {name: np.concatenate([each[name] for each in outputs]) for name in outputs[0]}
    return Scored(joined, pa.concat_arrays(labels), np.concatenate(weights))
