defaults: [qdistance_plus, _self_]
single: true
