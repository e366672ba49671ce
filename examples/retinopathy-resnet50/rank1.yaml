# ResNet-50 on Kaggle's Diabetic Retinopathy Detection (EyePACS), after Uncertainty Baselines.
# A full-size recipe for accelerators. It has not been trained to the end with calibrant.
# The data: put Kaggle's train and trainLabels.csv in this folder, and add a column patient to it.
# A patient is the number in a name such as 10_left. Both eyes must share a split.
version: 1
name: retinopathy-resnet50-rank1
data:
  path: trainLabels.csv
  label: level
  group: patient
  classes: {not_referable: [0, 1], referable: [2, 3, 4]}
  positive: referable
  image_folder: train
  image: {size: 512, colour: rgb, fit: crop}
model:
  method: rank1
  network: resnet50
  members: 1
  prior_scale: 0.05
  fast_weight_init: 0.75
  draws: 5
train:
  epochs: 90
  optimizer: sgd
  weight_decay: 0
  ema: 0
  patience: null
  batch_size: 64
  learning_rate: 0.0323
  momentum: 0.933
  l2: 2.24e-5
  schedule: {kind: piecewise, warmup_epochs: 1, boundaries: [30, 60], nominal_epochs: 90, ratio: 0.2}
  class_weights: minibatch
  fast_weight_multiplier: 1.239
  kl_annealing_epochs: 90
