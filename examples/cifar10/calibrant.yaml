# WRN-28-10 on CIFAR-10 (Krizhevsky, Nair and Hinton), after Uncertainty Baselines.
# A full-size recipe for accelerators. It has not been trained to the end with calibrant.
# The data: put the images in cifar10/train/CLASS and cifar10/test/CLASS in this folder.
version: 1
name: cifar10-mimo
data:
  path: cifar10
  splits: {validation: 0.02, calibration: 0.02}
model:
  method: mimo
  network: wide_resnet
  depth: 28
  width: 10
  members: 3
  batch_repetition: 4
train:
  epochs: 250
  optimizer: sgd
  weight_decay: 0
  ema: 0
  patience: null
  batch_size: 128
  learning_rate: 0.1
  l2: 3.0e-4
  schedule:
    {kind: piecewise, warmup_epochs: 1, boundaries: [80, 160, 180], nominal_epochs: 200, ratio: 0.2}
  augment: {flip: horizontal, shift: 0.0625}
  l2_on: [kernel, bias, normalisation]
