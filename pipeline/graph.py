"""Builds the TFX pipeline. Nothing here knows which runner will run it.

TFX reuses a step's result when its inputs and settings are unchanged. So each step is given only
the part of the config that it uses, and a digest of its own code.
"""

import tensorflow_data_validation as tfdv
from ml_metadata.proto import metadata_store_pb2
from tfx import types
from tfx.components import ExampleValidator, SchemaGen, StatisticsGen, Transform
from tfx.dsl.compiler.constants import PIPELINE_RUN_ID_PARAMETER_NAME
from tfx.dsl.components.base.base_node import BaseNode
from tfx.orchestration.data_types import RuntimeParameter
from tfx.orchestration.pipeline import Pipeline
from tfx.proto import transform_pb2

from calibrant.components import calibrator, evaluator, example_gen, gate, preprocessing
from calibrant.components.curated_schema import CuratedSchema
from calibrant.components.pusher import Pusher
from calibrant.components.trainer import Trainer
from calibrant.pipeline.fingerprints import code_fingerprint, digest
from calibrant.readers.profile import agreed
from calibrant.schemas import registry
from calibrant.schemas.config import Config
from calibrant.schemas.defaults import with_defaults
from calibrant.schemas.output import OutputFolder
from calibrant.schemas.plan import Plan
from calibrant.schemas.table import SPLITS
from calibrant.trainer_module.run import TrainerSettings


def build_pipeline(
    config: Config, plan: Plan, metadata: metadata_store_pb2.ConnectionConfig
) -> Pipeline:
    config = with_defaults(config, plan.signature)
    output = OutputFolder(config.output_folder)
    task = registry.TASKS[plan.signature.task]
    assessor = registry.ASSESSORS[plan.signature.task]
    baseline = plan.baseline
    compared = baseline and baseline.is_comparable and config.gate.baseline == "compare"

    ingestion = example_gen.ExampleGen(
        settings=example_gen.ExampleGenSettings(
            table=plan.table, rows=plan.rows, code=code_fingerprint(example_gen.__name__)
        ).model_dump_json()
    )
    examples = ingestion.outputs["examples"]
    statistics, schema, validator = _data_checks(examples, plan)
    transform = Transform(
        examples=examples,
        schema=ingestion.outputs["model_schema"],
        preprocessing_fn=f"{preprocessing.__name__}.preprocessing_fn",
        splits_config=transform_pb2.SplitsConfig(analyze=["train"]),
        custom_config={
            "signature": plan.signature.model_dump(mode="json"),
            "code": code_fingerprint(preprocessing.__name__, task),
        },
        # The Trainer applies the graph as it reads, and nothing uses these statistics.
        materialize=False,
        disable_statistics=True,
        disable_analyzer_cache=True,
    )
    transform.add_upstream_node(validator)
    trainer = Trainer(
        examples, transform.outputs["transform_graph"], trainer_settings(config, plan)
    )
    calibration = calibrator.Calibrator(
        examples=examples,
        trained_model=trainer.outputs["model"],
        settings=calibrator.CalibratorSettings(
            calibration=config.calibration,
            columns=tuple(plan.table.learned),
            code=code_fingerprint(calibrator.__name__, assessor),
        ).model_dump_json(),
    )
    model = calibration.outputs["model"]
    evaluation = evaluator.Evaluator(
        examples=examples,
        model=model,
        settings=evaluator.EvaluatorSettings(
            table=plan.table,
            dependent_by=plan.dependent_by,
            target=plan.target,
            slicing=plan.slicing,
            baseline=baseline if compared else None,
            code=code_fingerprint(evaluator.__name__, assessor),
        ).model_dump_json(),
    )
    verdict = gate.Gate(
        model=model,
        evaluation=evaluation.outputs["evaluation"],
        anomalies=validator.outputs["anomalies"],
        settings=gate.GateSettings(
            gate=config.gate,
            target=plan.target,
            slicing=plan.slicing,
            baseline=baseline,
            schema_is_curated=plan.curated_schema is not None,
            code=code_fingerprint(gate.__name__, assessor),
        ).model_dump_json(),
    )
    pusher = Pusher(
        model=model,
        blessing=verdict.outputs["blessing"],
        output_folder=str(output.root),
        run_id=RuntimeParameter(PIPELINE_RUN_ID_PARAMETER_NAME, ptype=str),
    )
    data_steps = [ingestion, statistics, schema, validator, transform]
    return Pipeline(
        pipeline_name=config.name,
        pipeline_root=str(output.artifacts),
        metadata_connection_config=metadata,
        components=[*data_steps, trainer, calibration, evaluation, verdict, pusher],
        enable_cache=True,
    )


def _data_checks(examples: types.BaseChannel, plan: Plan) -> tuple[BaseNode, ...]:
    curated, options = plan.curated_schema, None
    if plan.table.images:  # To TFDV, each image would be a long word, and it counts the commonest.
        cells = [column.name for column in plan.table.columns if column.type != "image"]
        options = tfdv.StatsOptions(feature_allowlist=cells)
    statistics = StatisticsGen(examples=examples, stats_options=options)
    if curated is None:
        schema = SchemaGen(
            statistics=statistics.outputs["statistics"],
            infer_feature_shape=False,
            exclude_splits=[split for split in SPLITS if split != "train"],
        )
    else:
        schema = CuratedSchema(text=curated)
        schema.add_upstream_node(statistics)
    validator = ExampleValidator(
        statistics=statistics.outputs["statistics"], schema=schema.outputs["schema"]
    )
    return statistics, schema, validator


def trainer_settings(config: Config, plan: Plan) -> TrainerSettings:
    network = [] if plan.own_network else [registry.NETWORKS[config.model.network]]
    code = code_fingerprint(
        TrainerSettings.__module__,
        preprocessing.__name__,
        registry.TASKS[plan.signature.task],
        registry.METHODS[config.model.method],
        *network,
    )
    code = digest(code, plan.own_network) if plan.own_network else code
    # A checkpoint may be resumed only by a training that would have written it.
    parts = (plan.table, plan.signature, config.model, config.train)
    ingestion = code_fingerprint(example_gen.__name__)
    name = digest(code, ingestion, *(part.model_dump_json() for part in parts))[:12]
    return TrainerSettings(
        signature=plan.signature,
        model=config.model,
        train=config.train,
        prior=plan.target.prior,
        split=plan.table.split,
        spelling=agreed([file.spelling for file in plan.table.files]),
        folder=str(OutputFolder(config.output_folder).training / f"{config.model.method}-{name}"),
        code=code,
    )
