defaults: [casp13, _self_]
edition: 8
stage: all
