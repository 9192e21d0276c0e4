# @package _global_
# Trains on a laptop's processor, from sequences alone.
network: {profile_rows: 0, units: 96, layers: 2, alphabet: 60, dropout: 0.1}
learning_rate: 0.002
learning_rate_decay: 0.96 # per epoch
epochs: 70
