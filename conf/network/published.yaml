# @package _global_
# The size and settings of RGN's CASP7 network. It needs a GPU, and days.
network: {profile_rows: 42, units: 800, layers: 2, alphabet: 60, dropout: 0.5}
learning_rate: 0.0001
learning_rate_decay: 1
epochs: 1000
