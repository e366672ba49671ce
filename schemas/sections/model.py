"""The `model`, `train` and `calibration` sections."""

from typing import Annotated, Literal

from pydantic import (
    Field,
    FiniteFloat,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

from calibrant.schemas import registry
from calibrant.schemas.base import Frozen
from calibrant.schemas.sections.fields import NonNegative, Positive, Share, registered

MethodName = registered(registry.METHODS)
NetworkName = registered(registry.NETWORKS)


class ModelConfig(Frozen):
    """How weights are uncertain, and the network that holds them."""

    method: MethodName = "batch_ensemble"  # type: ignore[valid-type]
    """How the model expresses what it does not know."""
    network: NetworkName = "mlp"  # type: ignore[valid-type]
    """The architecture."""
    hidden: tuple[Annotated[int, Field(ge=1, le=16384)], ...] = (128,)
    """The widths of the hidden layers."""
    dropout: Annotated[float, Field(ge=0, lt=1)] | None = None
    """The share of hidden units dropped in training. By default 0.1, or 0 for `variational`."""
    bins: Annotated[int, Field(ge=1, le=512)] | None = None
    """Linear pieces in the encoding of a number. By default from 4 to 48, by the rows. A column
    of up to 128 repeated values gets a piece for each instead."""
    members: Annotated[int, Field(ge=2, le=128)] = 8
    """`batch_ensemble`: the number of members."""
    fast_weight_init: Annotated[FiniteFloat, Field(le=1)] | None = None
    """`batch_ensemble`: a value v > 0 starts fast weights at +1 with probability v and at -1
    otherwise. A value v <= 0 draws them from N(1, v²). By default they start at 1, except for
    random signs on the first layer's inputs."""
    draws: Annotated[int, Field(ge=2, le=256)] = 16
    """`variational`: posterior draws frozen into the pushed model."""
    initial_scale: Positive = 0.01
    """`variational`: the posterior's standard deviation at the start."""
    prior_mean: Literal["tied", "zero"] = "tied"
    """`variational`: `tied` centres the prior on the posterior's mean, so that only the scales
    are regularised. With `zero`, small tables underfit."""
    prior_scale: Positive | None = None
    """`variational`: the prior's standard deviation. By default sqrt(2 / fan-in)."""


class TrainConfig(Frozen):
    """The training loop."""

    epochs: PositiveInt = 100
    """The most passes over the training split."""
    patience: PositiveInt | None = 5
    """Stop after this many epochs without a better validation log loss, and keep the best epoch.
    With `null`, train to the end and keep the last."""
    batch_size: PositiveInt | None = None
    """Rows per step, over all replicas. By default from 16 to 256, by the rows."""
    learning_rate: Positive | None = None
    """The step size of AdamW. By default 0.002, or 0.003 for `batch_ensemble`."""
    weight_decay: NonNegative = 0.0003
    """Decoupled decay of kernels, per unit of learning rate. A posterior has its prior instead."""
    ema: Annotated[float, Field(ge=0, lt=1)] = 0.99
    """The decay of the moving average of weights that is validated and pushed. 0 turns it off."""
    kl_annealing_epochs: NonNegativeInt = 2
    """Epochs over which the weight of the KL term rises to 1. No earlier epoch is kept."""
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    """Seeds the initial weights, the order of rows and all noise. Splits do not depend on it."""
    strategy: Literal["auto", "default", "mirrored"] = "auto"
    """The distribution strategy. `auto` mirrors when there are several GPUs or `replicas`."""
    replicas: Annotated[int, Field(ge=1, le=64)] | None = None
    """Devices to mirror over: GPUs, or without any, logical CPUs. By default every GPU, or two
    logical CPUs."""
    steps_per_call: PositiveInt = 100
    """Steps that run in one call of the traced loop."""
    keep_checkpoints: PositiveInt = 5
    """How many of the checkpoints, one per epoch, are kept."""

    @model_validator(mode="after")
    def _replicas_need_mirroring(self) -> "TrainConfig":
        if self.strategy == "default" and (self.replicas or 1) > 1:
            raise ValueError("the default strategy has one replica. Use strategy: mirrored.")
        return self


class CalibrationConfig(Frozen):
    """What is fitted after training."""

    coverage: Share = 0.9
    """The share of rows whose prediction set should hold the true class."""
