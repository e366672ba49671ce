"""Trains as the worker that TF_CONFIG names, or alone, and saves the weights.

Usage: python one_worker.py FOLDER WEIGHTS.npz
"""

import sys
from pathlib import Path

import models
import numpy as np
import tensorflow as tf

from calibrant.schemas.sections.train import TrainConfig
from calibrant.trainer_module.loop import Loop
from calibrant.trainer_module.strategies import build_strategy

config = TrainConfig(epochs=2, patience=None, optimizer="sgd", learning_rate=0.1, l2=0.01)
with build_strategy(config).scope():
    model = models.build_model(method="batch_ensemble", dropout=0)
    loop = Loop(model, models.training_data(tf), config, Path(sys.argv[1]))
training = tf.autograph.experimental.do_not_convert(loop.run)()
np.savez(sys.argv[2], *model.network.get_weights(), nll=training.validation_nll)
