"""Builds the distribution strategy, and hides where the strategies differ."""

import tensorflow as tf

from calibrant.schemas.errors import InputError
from calibrant.schemas.sections.train import TrainConfig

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
    """`auto` joins the workers that `TF_CONFIG` names, if any. That must be a process's first use
    of TensorFlow."""
    if config.strategy == "tpu":
        return _connect_to_tpu(config.tpu)
    cluster = tf.distribute.cluster_resolver.TFConfigClusterResolver()
    if config.strategy == "auto" and cluster.cluster_spec():
        return tf.distribute.MultiWorkerMirroredStrategy(cluster)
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


def is_chief(strategy: tf.distribute.Strategy) -> bool:
    """Whether this process is the one that keeps files."""
    is_one_of_many = isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy)
    return not is_one_of_many or strategy.extended.should_checkpoint


def sharded_by_rows(batches: tf.data.Dataset) -> tf.data.Dataset:
    """Makes workers divide each batch, so that their steps are those of a single machine."""
    options = tf.data.Options()
    options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.DATA
    return batches.with_options(options)


def summed(strategy: tf.distribute.Strategy, values: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
    return {name: strategy.reduce("SUM", value, None) for name, value in values.items()}


def _connect_to_tpu(name: str) -> tf.distribute.Strategy:
    try:
        resolver = tf.distribute.cluster_resolver.TPUClusterResolver(name)
        tf.config.experimental_connect_to_cluster(resolver)
        tf.tpu.experimental.initialize_tpu_system(resolver)
    except (tf.errors.OpError, ImportError, RuntimeError, ValueError) as error:
        raise InputError(
            f"Cannot start the TPU {name!r} ({str(error).strip().splitlines()[0][:200]}). Correct "
            "train.tpu, or set train.strategy to auto."
        ) from error
    return tf.distribute.TPUStrategy(resolver)


def _mirrors(config: TrainConfig, gpus: int) -> bool:
    if config.strategy == "auto":
        return (config.replicas or gpus) > 1
    return config.strategy == "mirrored"
