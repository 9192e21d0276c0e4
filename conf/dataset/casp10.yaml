defaults: [casp13, _self_]
edition: 10
