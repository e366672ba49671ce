# A network of your own, on a folder of images for each class. These are the UCI handwritten
# digits, by Ethem Alpaydin and Cenk Kaynak (CC BY 4.0).
version: 1
name: digits
data:
  path: digits
  label: digit
model:
  network: network.py:small_convnet
  method: variational  # Any method works with it.
train: {epochs: 20, learning_rate: 0.003}
output: output
