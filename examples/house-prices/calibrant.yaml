# What will a house sell for? Sales in Ames, Iowa, from 2006 to 2010, compiled by Dean De Cock.
version: 1
name: house-prices
task: regression
data:
  path: train.csv
  label: SalePrice
  id: PID
gate:
  # The model is pushed only if its intervals hold within each of these groups.
  slices: [Central Air, Year Built]
  ranges: {Year Built: [1970]}
output: output
