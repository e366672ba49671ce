# WRN-28-10 on CIFAR-10 (Krizhevsky, Nair and Hinton), after Uncertainty Baselines.
# A full-size recipe for accelerators. It has not been trained to the end with calibrant.
# The data: put the images in cifar10/train/CLASS and cifar10/test/CLASS in this folder.
version: 1
name: cifar10-variational
data:
  path: cifar10
  splits: {validation: 0.02, calibration: 0.02}
model:
  method: variational
  network: wide_resnet
  depth: 28
  width: 10
  prior_scale: 0.1
  initial_scale: 1.0e-3
train:
  epochs: 250
  optimizer: sgd
  weight_decay: 0
  ema: 0
  patience: null
  batch_size: 512
  learning_rate: 0.4
  l2: 4.0e-4
  schedule:
    {kind: piecewise, warmup_epochs: 1, boundaries: [60, 120, 160], nominal_epochs: 200, ratio: 0.2}
  augment: {flip: horizontal, shift: 0.0625}
  kl_annealing_epochs: 200
