# ResNet-50 on Kaggle's Diabetic Retinopathy Detection (EyePACS), after Uncertainty Baselines.
# A full-size recipe for accelerators. It has not been trained to the end with calibrant.
# The data: put Kaggle's train and trainLabels.csv in this folder, and add a column patient to it.
# A patient is the number in a name such as 10_left. Both eyes must share a split.
version: 1
name: retinopathy-resnet50-deterministic
data:
  path: trainLabels.csv
  label: level
  group: patient
  classes: {not_referable: [0, 1], referable: [2, 3, 4]}
  positive: referable
  image_folder: train
  image: {size: 512, colour: rgb, fit: crop}
model:
  method: deterministic
  network: resnet50
train:
  epochs: 90
  optimizer: sgd
  weight_decay: 0
  ema: 0
  patience: null
  batch_size: 64
  learning_rate: 0.0231
  momentum: 0.99
  l2: 1.07e-4
  schedule: {kind: piecewise, warmup_epochs: 1, boundaries: [30, 60], nominal_epochs: 90, ratio: 0.2}
  class_weights: minibatch
