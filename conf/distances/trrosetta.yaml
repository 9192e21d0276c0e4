defaults: [given, _self_]
_target_: harness.pretrained.distances.TrRosetta
weights: null # a folder or archive of the checkpoints; null downloads them
networks: 5
mirror: null
checksums: {}
device: auto
