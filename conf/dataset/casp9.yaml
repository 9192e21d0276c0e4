defaults: [casp13, _self_]
edition: 9
stage: all
