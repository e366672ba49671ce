# MIMO ResNet-50 on ImageNet (Havasi et al., 2021).
# A full-size recipe for accelerators. It has not been trained to the end with calibrant.
# The data: put the images in imagenet/train/CLASS and imagenet/val/CLASS in this folder.
version: 1
name: imagenet-mimo
data:
  path: imagenet/train
  eval_path: imagenet/val
  splits: {validation: 0.01, calibration: 0.01}
  image: {size: 224, colour: rgb, fit: crop}
model:
  method: mimo
  network: resnet50
  members: 2
  batch_repetition: 2
  input_repetition: 0.6
train:
  epochs: 150
  optimizer: sgd
  weight_decay: 0
  ema: 0
  patience: null
  batch_size: 2048  # 4,096 after repetition.
  learning_rate: 0.8
  l2: 1.0e-4
  schedule: {kind: piecewise, warmup_epochs: 5, boundaries: [30, 60, 80], nominal_epochs: 90}
  augment: {flip: horizontal, shift: 0.1, zoom: 0.3}
  precision: bfloat16
