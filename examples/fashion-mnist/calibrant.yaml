# Which garment is it? Fashion-MNIST, by Zalando Research (MIT licence).
# The data: run `sudo apt-get install dataset-fashion-mnist`, or set data.path to the IDX files.
version: 1
name: fashion-mnist
data:
  path: /usr/share/datasets/fashion-mnist  # The t10k files are the evaluation split.
  label: garment
  classes:
    {t-shirt: 0, trouser: 1, pullover: 2, dress: 3, coat: 4, sandal: 5, shirt: 6, sneaker: 7,
     bag: 8, boot: 9}
  splits: {validation: 0.04, calibration: 0.02}
model: {method: dropout, network: lenet, draws: 10}
train:
  epochs: 6
  patience: null
  batch_size: 128
  learning_rate: 0.003
  schedule: {kind: cosine, warmup_epochs: 0.2}
output: output
