defaults:
  - _self_
  - method@method.qdistance: qdistance
  - method@method.qdistance_single: qdistance_single
  - method@method.qdistance_plus: qdistance_plus
  - method@method.qdistance_plus_single: qdistance_plus_single
  - method@method.consensus: consensus
  - method@method.confidence: confidence
  - method@method.voromqa: voromqa
  - evaluate: default
  - dataset: sample
  - distances: given
  - executor: local
  - earlier_run: null # the settings that OUT remembers, when no data set is named
  - protocol: null # ours, unless OUT remembers another
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

out: out
store: null # OUT/store; several runs may share one
workers: null # all cores
memory: null # such as 8GB: what DuckDB may use before it spills to the temporary folder
methods: [qdistance, consensus]
metrics: [] # computed besides the default scores: cad_score, patch_qs, patch_dockq, pb_valid, or YAML files that name a Metric
metric: {} # their settings, by the name of the file
match: sequence # or number, position: how residues are paired
identity: null # the share of the pairs that must be identical: 0.9 or all but two by sequence, otherwise none

label:
  drmsd_atoms: ca # or backbone
  chains: null # such as A,B: score only these chains of each native
  partners: null # such as HL:A: score two groups of chains as one interface
  assembly: null # the biological assembly of each native

select:
  lists: null # CSV files, or their directory: the targets, interfaces, chains or ligands to judge
  released_after: null # such as 2023-01-13
  released_before: null
  training_sequences: null # a FASTA file: what is homologous to it is not judged
  identity: 0.4 # the least identity of such a homolog, over the native's chain

train:
  folds: 5 # or sources: leave out one entry of dataset.names or dataset.path at a time
  exclude: [] # benchmarks (NAME or NAME:SPLIT) or paths whose targets, and their homologs, are not trained on

hydra:
  output_subdir: null
  job:
    chdir: false
  run:
    dir: .
  sweep:
    dir: ${out}/.harness-sweep
    subdir: ${hydra.job.num}
