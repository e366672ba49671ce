# ResNet-50 on Kaggle's Diabetic Retinopathy Detection (EyePACS), after Uncertainty Baselines.
# A full-size recipe for accelerators. It has not been trained to the end with calibrant.
# The data: put the competition's trainLabels.csv and its folder train in this folder.
# There is no tuned recipe for this method, so it takes the deterministic one's optimizer.
version: 1
name: retinopathy-resnet50-mimo
data:
  path: trainLabels.csv
  label: level
  classes: {not_referable: [0, 1], referable: [2, 3, 4]}
  positive: referable
  types: {image: image}
  image_folder: train
  image: {size: 512, colour: rgb, fit: crop}
model:
  method: mimo
  network: resnet50
  members: 2
  batch_repetition: 2
  input_repetition: 0.6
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
