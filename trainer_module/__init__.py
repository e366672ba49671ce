"""Training and export: one loop, with the task, the method and the network as its parts."""

from calibrant.trainer_module.environment import prepare_tensorflow

prepare_tensorflow()
