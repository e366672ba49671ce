"""Builds the distribution strategy."""

import tensorflow as tf

from calibrant.schemas.errors import InputError
from calibrant.schemas.sections.model import TrainConfig

_CPU_REPLICAS = 2


def prepare_devices(config: TrainConfig) -> None:
    """Divides the CPU into logical devices where mirroring needs them.

    TensorFlow allows that only before its first operation, so a process that runs other steps
    ahead of the Trainer must call this at its start.
    """
    if tf.config.list_physical_devices("GPU") or not _mirrors(config, gpus=0):
        return
    [cpu] = tf.config.list_physical_devices("CPU")
    wanted = config.replicas or _CPU_REPLICAS
    if len(tf.config.get_logical_device_configuration(cpu) or ()) < wanted:
        devices = [tf.config.LogicalDeviceConfiguration()] * wanted
        tf.config.set_logical_device_configuration(cpu, devices)


def build_strategy(config: TrainConfig) -> tf.distribute.Strategy:
    gpus = len(tf.config.list_physical_devices("GPU"))
    if not _mirrors(config, gpus):
        return tf.distribute.get_strategy()
    if gpus and (config.replicas or gpus) > gpus:
        raise InputError(
            f"train.replicas is {config.replicas}, but there are {gpus} GPUs. Lower it."
        )
    prepare_devices(config)
    devices = tf.config.list_logical_devices("GPU" if gpus else "CPU")
    return tf.distribute.MirroredStrategy(
        [device.name for device in devices[: config.replicas or gpus or _CPU_REPLICAS]],
        cross_device_ops=None if gpus else tf.distribute.ReductionToOneDevice(),
    )


def _mirrors(config: TrainConfig, gpus: int) -> bool:
    if config.strategy == "auto":
        return (config.replicas or gpus) > 1
    return config.strategy == "mirrored"
