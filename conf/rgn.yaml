defaults:
  - _self_
  - network: small
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

out: out
name: rgn-torsion-${torsion_weight} # of its directories under OUT/networks and OUT/predictions
train: null # a ProteinNet file or folder; null to predict with the network of this name
validation: null # only measured: the last epoch's network predicts
predict: [] # ProteinNet files
exclude: [] # chains whose homologs are not trained on
batch_size: 32
betas: [0.95, 0.99]
gradient_norm: 5
longest: 700 # longer chains are not trained on
torsion_weight: 0 # Å of dRMSD that one unit of 1 − cos(torsion error) is worth
atoms: ca # or backbone: what the dRMSD is over
seed: 0
device: auto
workers: null

hydra:
  output_subdir: null
  job:
    chdir: false
  run:
    dir: .
  sweep:
    dir: ${out}/.harness-sweep
    subdir: ${hydra.job.num}
