"""The TFX components. They move data to and from the layers below, which do the work."""

from calibrant.trainer_module.environment import prepare_tensorflow

prepare_tensorflow()
