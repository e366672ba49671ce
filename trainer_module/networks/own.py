"""Loads a network from a user's file, and reports its mistakes by line."""

import contextlib
import runpy
import traceback
from collections.abc import Iterator

import tensorflow as tf
import tf_keras

from calibrant.schemas.errors import InputError
from calibrant.trainer_module.methods.base import Method, Network


def own_network(file: str, function: str) -> Network:
    with _explained(file):
        build = runpy.run_path(file)[function]

    def checked(x: tf.Tensor, method: Method, outputs: int) -> tf.Tensor:
        # This seeds the start of Keras's own layers. TensorFlow's global seed, which it also
        # sets, would keep `tf.data` from taking a seed for each epoch.
        tf_keras.utils.set_random_seed(int(method.rng.integers(2**31)))
        tf.random.set_seed(None)
        with _explained(file):
            y = build(x, method, outputs)
        is_tensor = hasattr(y, "shape") and tf_keras.backend.is_keras_tensor(y)
        if not is_tensor or tuple(y.shape) != (None, outputs):
            got = f"the shape {tuple(y.shape)}" if is_tensor else f"a {type(y).__name__}"
            raise InputError(
                f"{function} in {file} returns {got}, and the shape (None, {outputs}) is needed. "
                "End it with: return method.output(outputs)(x)"
            )
        return y

    return checked


@contextlib.contextmanager
def _explained(file: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The user's code may raise anything.
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
        place = f"{file}, line {lines[-1]}" if lines else file
        summary = " ".join(str(error).split())[:400].rstrip(".")
        raise InputError(
            f"{place} (model.network) raised {type(error).__name__}: {summary}. Correct it."
        ) from error
