# ProteinMPNN (Dauparas et al., 2022): the sequence's log-likelihood given the backbone. See docs/baselines.md.
_target_: harness.methods.command.Command
# The decoding order is random: the seed fixes it, and the score is the mean of 8 orders.
command: [python, protein_mpnn_run.py, --pdb_path, "{model}", --out_folder, "{output}", --score_only, "1",
  --num_seq_per_target, "8", --seed, "37"]
requires: [protein_mpnn_run.py]
install_hint: >-
  set this method's folder to a checkout of github.com/dauparas/ProteinMPNN, and its environment to a venv or
  conda prefix with torch and numpy
folder: null
environment: null
variables:
  OMP_NUM_THREADS: 1 # the models already run in parallel
score: '^Score for \S+ from PDB, mean: ([^,]+),'
factor: -1 # it prints -log p per residue
assemblies: true
timeout: 900
