defaults: [qdistance, _self_]
single: true
