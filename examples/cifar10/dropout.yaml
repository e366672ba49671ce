# WRN-28-10 on CIFAR-10 (Krizhevsky, Nair and Hinton), after Uncertainty Baselines.
# A full-size recipe for accelerators. It has not been trained to the end with calibrant.
# The data: put the images in cifar10/train/CLASS and cifar10/test/CLASS in this folder.
version: 1
name: cifar10-dropout
data:
  path: cifar10
  splits: {validation: 0.02, calibration: 0.02}
model:
  method: dropout
  network: wide_resnet
  depth: 28
  width: 10
  dropout: 0.1
  dropout_mask: element
  draws: 30
train:
  epochs: 200
  optimizer: sgd
  weight_decay: 0
  ema: 0
  patience: null
  batch_size: 512
  learning_rate: 0.2
  l2: 3.0e-4
  schedule:
    {kind: piecewise, warmup_epochs: 1, boundaries: [60, 120, 160], nominal_epochs: 200, ratio: 0.2}
  augment: {flip: horizontal, shift: 0.0625}
