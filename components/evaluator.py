"""The Evaluator: TFMA over the evaluation split, with the serving model beside the new one.

TFMA's own extractors make a Python dictionary of every row. Ours scores an Arrow batch, reduces
it to sums per slice, and hands TFMA those to combine and write.
"""

import functools
import json
from collections.abc import Iterator
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
import tensorflow_model_analysis as tfma
from tensorflow_model_analysis.extractors.slice_key_extractor import SLICE_KEY_EXTRACTOR_STAGE_NAME
from tensorflow_model_analysis.slicer import slicer_lib
from tfx.dsl.component.experimental.annotations import (
    BeamComponentParameter,
    InputArtifact,
    OutputArtifact,
    Parameter,
)
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import Examples, Model, ModelEvaluation
from tfx.utils import path_utils
from tfx_bsl.public import tfxio

from calibrant.assessment.assessor import Scored, assessor_for
from calibrant.assessment.sums import BLOCKS, Tally, total_by_part
from calibrant.components import records
from calibrant.components.metrics import SUMS_KEY, CalibrationMetrics
from calibrant.readers.hashing import hash_columns
from calibrant.readers.slicing import part_codes
from calibrant.schemas.base import Frozen
from calibrant.schemas.plan import Baseline, Target
from calibrant.schemas.slices import Slicing
from calibrant.schemas.table import Column, Table
from calibrant.trainer_module.exported import ExportedModel


class EvaluatorSettings(Frozen):
    table: Table
    dependent_by: tuple[str, ...]
    target: Target
    slicing: Slicing
    baseline: Baseline | None
    """The serving model, if it is to be compared with."""
    code: str


@component(use_beam=True)
def Evaluator(
    settings: Parameter[str],
    examples: InputArtifact[Examples],
    model: InputArtifact[Model],
    evaluation: OutputArtifact[ModelEvaluation],
    beam_pipeline: BeamComponentParameter[beam.Pipeline] = None,
) -> None:
    """Writes an evaluation that `tfma.load_eval_result` opens.

    Args:
        settings: `EvaluatorSettings` as JSON.
    """
    parsed = EvaluatorSettings.model_validate_json(settings)
    metric = tfma.MetricConfig(
        class_name=CalibrationMetrics.__name__,
        module=CalibrationMetrics.__module__,
        config=json.dumps({"target": parsed.target.model_dump_json()}),
    )
    config = tfma.EvalConfig(
        model_specs=[tfma.ModelSpec()],
        metrics_specs=[tfma.MetricsSpec(metrics=[metric])],
        slicing_specs=[tfma.SlicingSpec(feature_keys=c) for c in ((), *parsed.slicing.crosses)],
    )
    score = beam.ParDo(_ScoreAndSum(parsed, path_utils.serving_model_dir(model.uri)))
    source = tfxio.TFExampleRecord(
        records.split_pattern(examples, "evaluation"),
        schema=records.feature_schema(parsed.table.columns),
        telemetry_descriptors=["calibrant"],
    )
    with beam_pipeline as pipeline:
        (
            pipeline
            | "Read" >> source.BeamSource(records.batch_rows(parsed.table.image_shape))
            | "Evaluate"
            >> tfma.ExtractEvaluateAndWriteResults(
                eval_config=config,
                # TFMA computes metrics after the stage of this name.
                extractors=[tfma.extractors.Extractor(SLICE_KEY_EXTRACTOR_STAGE_NAME, score)],
                output_path=evaluation.uri,
            )
        )


class _ScoreAndSum(beam.DoFn):
    def __init__(self, settings: EvaluatorSettings, folder: str) -> None:
        self._settings, self._folder = settings, folder

    def setup(self) -> None:
        baseline = self._settings.baseline
        self._model = ExportedModel(self._folder)
        self._baseline = None
        if baseline:
            is_same = baseline.model_id == self._model.card.model_id
            self._baseline = self._model if is_same else ExportedModel(baseline.path)

    def process(self, extracts: dict[str, Any]) -> Iterator[dict[str, Any]]:
        batch = extracts[tfma.constants.ARROW_RECORD_BATCH_KEY]
        table, slicing = self._settings.table, self._settings.slicing
        tallies, blocks = self._tallies(batch), None
        if key := [table.column(name) for name in self._settings.dependent_by]:
            hashes = hash_columns({c: records.values_of(batch, c) for c in filter(None, key)})
            blocks = (hashes % np.uint64(BLOCKS)).astype(int)
        codes = {
            cut.column.name: part_codes(cut, records.values_of(batch, cut.column))
            for cut in slicing.cuts
        }
        for cross in ((), *slicing.crosses):
            keys, parts = slicing.keys_of(cross), np.zeros(len(batch), int)
            for name in cross:
                parts = parts * len(slicing.cut(name).parts) + codes[name]
            for part, sums in total_by_part(tallies, parts, blocks).items():
                slice_keys = slicer_lib.slice_keys_to_numpy_array([keys[part]])
                yield {tfma.constants.SLICE_KEY_TYPES_KEY: slice_keys, SUMS_KEY: sums}

    def _tallies(self, batch: pa.RecordBatch) -> dict[str, Tally]:
        table = self._settings.table
        labels = records.values_of(batch, table.require(table.label))
        weights = records.weights_of(batch, table.weight)

        def values_of(feature: Column) -> pa.Array:
            # The serving model may know a column under another spelling.
            return records.values_of(batch, table.column(feature.name) or feature)

        @functools.cache
        def scored(model: ExportedModel) -> Scored:
            return Scored(model(values_of), labels, weights)

        assessor, baseline_loss = assessor_for(self._settings.target), None
        if self._baseline:
            serving = assessor_for(Target.of(self._baseline.card.signature))
            baseline_loss = assessor.baseline_loss(
                scored(self._model), serving, scored(self._baseline)
            )
        return assessor.tallies(scored(self._model), baseline_loss)
