"""The Trainer's entry point."""

import hashlib
import shutil
import tempfile
from pathlib import Path

import tensorflow as tf
import tensorflow_transform as tft
from tfx.components.trainer.fn_args_utils import FnArgs

from calibrant.schemas.base import Frozen
from calibrant.schemas.card import ModelCard, Signature
from calibrant.schemas.sections.model import ModelConfig, TrainConfig
from calibrant.schemas.table import Spelling, SplitRule
from calibrant.trainer_module.export import export, weights_digest
from calibrant.trainer_module.inputs import fit_encoder, load_data
from calibrant.trainer_module.loop import Loop
from calibrant.trainer_module.model import Model
from calibrant.trainer_module.strategies import build_strategy
from calibrant.trainer_module.tasks.base import task_for


class TrainerSettings(Frozen):
    """The Trainer's `custom_config`."""

    signature: Signature
    model: ModelConfig
    train: TrainConfig
    split: SplitRule
    spelling: Spelling
    folder: str
    """For checkpoints and summaries. It outlives a killed run, so that the next can resume."""
    code: str
    """A digest of the code that makes the model."""


# No graph here has Python control flow, and AutoGraph takes ten seconds to find that out.
@tf.autograph.experimental.do_not_convert
def run_fn(fn_args: FnArgs) -> None:
    settings = TrainerSettings.model_validate(fn_args.custom_config)
    strategy = build_strategy(settings.train)
    transform = tft.TFTransformOutput(fn_args.transform_output)
    scratch = Path(settings.folder).parent / ".cache"
    shutil.rmtree(scratch, ignore_errors=True)  # A killed run leaves its copy of the rows behind.
    scratch.mkdir(parents=True)
    with tempfile.TemporaryDirectory(dir=scratch) as cache:
        data = load_data(
            fn_args.train_files, fn_args.eval_files, transform, settings.train, Path(cache)
        )
        encoder = fit_encoder(data, transform, settings.model)

        def build() -> Model:
            return Model(task_for(settings.signature), encoder, settings.model, settings.train.seed)

        with strategy.scope():
            trained = build()
            loop = Loop(trained, data, settings.train, Path(settings.folder))
        training = loop.run()

    # The export gets variables of its own, which carry no trace of the strategy.
    model = build()
    model.network.set_weights(trained.network.get_weights())
    model.freeze(loop.steps.draw_seed)
    folder = Path(fn_args.serving_model_dir)
    export(model, transform, folder)
    identity = weights_digest(model) + settings.signature.model_dump_json() + settings.code
    ModelCard(
        model_id=hashlib.sha256(identity.encode()).hexdigest(),
        training=training,
        **{name: value for name, value in settings if name in ModelCard.model_fields},
    ).write(folder)
