_target_: harness.sources.benchmark_lists.CombinedBenchmarks
names: null # benchmarks of coordinates, each NAME or NAME:SPLIT; their published entrants and defaults are not used
predictions: null # estimates made elsewhere: a long or wide table, a CASP QA file, or a directory of them
wide_scores: fold # or interface: what the methods in a wide table estimate
lddt_methods: [] # those among them whose score estimates lDDT
lower_is_better: [] # those among them for which lower is better, such as energies
unbounded: [] # those for which higher is better, on a scale that only looks like 0 to 1 or 0 to 100
bfactor: auto # or plddt, fraction, error, none; or a mapping from patterns of model names to these
targets: null # a list or a file of names
note: '' # a sentence to print under every table
