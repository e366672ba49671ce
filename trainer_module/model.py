"""Joins a task, a method and a network into one model."""

import tensorflow as tf
import tf_keras

from calibrant.schemas import registry
from calibrant.schemas.sections.model import ModelConfig
from calibrant.trainer_module.layers.base import Linear, Role
from calibrant.trainer_module.layers.forward import Mode, Pass, forward_pass, stack, unstack
from calibrant.trainer_module.layers.table_encoder import TableEncoder
from calibrant.trainer_module.methods.base import Method
from calibrant.trainer_module.tasks.base import Task

Features = dict[str, tf.Tensor]


class Model:
    """Create it within the strategy's scope."""

    def __init__(self, task: Task, encoder: TableEncoder, config: ModelConfig, seed: int) -> None:
        self.task = task
        self.encoder = encoder
        self.method: Method = registry.load(registry.METHODS, config.method)(config, seed)
        build = registry.load(registry.NETWORKS, config.network)
        inputs = tf_keras.Input([encoder.width])
        self.network = tf_keras.Model(inputs, build(inputs, self.method, task.outputs))
        self._layers = [layer for layer in self.network.layers if isinstance(layer, Linear)]

    @tf.autograph.experimental.do_not_convert  # Each replica's thread would turn it on again.
    def __call__(
        self, features: Features, mode: Mode, seed: tf.Tensor | tuple[int, int] = (0, 0)
    ) -> tf.Tensor:
        """Returns the outputs of every member or draw, with the shape [members, rows, ...]."""
        copies = self.method.copies(mode)
        with forward_pass(mode, seed):
            x = stack(self.encoder(features), copies)
            return unstack(self.network(x, training=mode is Mode.TRAIN), copies)

    def variables_of(self, *roles: Role) -> list[tf.Variable]:
        return [
            getattr(layer, attribute)
            for layer in self._layers
            for attribute, role in layer.roles.items()
            if role in roles
        ]

    @property
    def has_posterior(self) -> bool:
        return bool(self.variables_of(Role.POSTERIOR_SCALE))

    def kl_divergence(self) -> tf.Tensor:
        terms = (layer.kl_divergence() for layer in self._layers)
        return tf.add_n([tf.constant(0.0), *(term for term in terms if term is not None)])

    def freeze(self, seed: tuple[int, int]) -> None:
        """Stores the very draws that `Mode.SAMPLE` makes from this seed."""
        seeds = Pass(Mode.SAMPLE, seed)
        for layer in self._layers:
            layer.freeze(seeds.next_seed())
