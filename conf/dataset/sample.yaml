_target_: harness.sources.directories.Sample
path: null
predictions: null
wide_scores: fold # or interface: what the methods in a wide table estimate
lddt_methods: []
lower_is_better: []
unbounded: []
bfactor: none
targets: null
note: "The embedded sample: five wwPDB chains with models folded from ESM-2, and a dimer with simulated models. It is too small to rank methods."
