# Should a patient see a specialist? RetinaMNIST, by Jiancheng Yang et al., from fundus photos of
# the DeepDRiD challenge that ophthalmologists graded (CC BY 4.0). It is not a medical device.
# The data: download retinamnist.npz from https://medmnist.com into this folder.
version: 1
name: retinopathy
data:
  path: retinamnist.npz  # Its own validation and test splits are kept.
  label: grade
  classes: {not_referable: [0, 1], referable: [2, 3, 4]}
  positive: referable
model: {method: batch_ensemble, network: lenet}
train:
  batch_size: 32
  patience: 10
  class_weights: constant  # The pushed probabilities are corrected for this.
  augment: {flip: both, rotate: 20}
gate:
  floors: [{metric: auroc, min: 0.75}]
output: output
