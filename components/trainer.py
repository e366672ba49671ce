"""The Trainer, set to run our loop on the right splits."""

from tfx import types
from tfx.components.trainer import component
from tfx.proto import trainer_pb2

from calibrant.trainer_module.run import TrainerSettings, run_fn


class Trainer(component.Trainer):
    """Stops early on the validation split. The stock default, `eval`, belongs to the gate."""

    def __init__(
        self,
        examples: types.BaseChannel,
        transform_graph: types.BaseChannel,
        settings: TrainerSettings,
    ) -> None:
        super().__init__(
            examples=examples,
            transform_graph=transform_graph,
            # A `module_file` would be built into a wheel and installed on every run.
            run_fn=f"{run_fn.__module__}.{run_fn.__name__}",
            train_args=trainer_pb2.TrainArgs(splits=["train"]),
            eval_args=trainer_pb2.EvalArgs(splits=["validation"]),
            custom_config=settings.model_dump(mode="json"),
        )
