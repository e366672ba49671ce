"""Settings that TensorFlow reads when it is imported."""

import os


def prepare_tensorflow() -> None:
    # Makes `tf.keras` Keras 2, without which TensorFlow Probability fails to import.
    os.environ["TF_USE_LEGACY_KERAS"] = "1"
    # TensorFlow turns oneDNN on for recent Intel CPUs only. It trains convolutions twice as fast
    # on AMD's too.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
