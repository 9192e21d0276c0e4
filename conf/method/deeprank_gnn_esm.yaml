# DeepRank-GNN-esm (Xu and Bonvin, 2024): the predicted Fnat, summed over the chain pairs. See docs/baselines.md.
_target_: harness.methods.command.Command
# One call per target, since each call loads ESM-2 650M.
command: [deeprank-gnn-esm-predict, --output-dir, deeprank_workspace, "{paths}"]
install_hint: run `pip install deeprank-gnn-esm`, and set this method's environment to that venv or conda prefix
environment: null
variables: {} # such as TORCH_HOME, where it keeps ESM-2
score: &score '^(model\d+),(\S+)'
interface_score: *score
score_file: deeprank_workspace/GNN_esm_prediction_summary.csv
bisect: true # it exits with an error if any chain pair of any model has no contact
assemblies: true
monomers: false
timeout: 14400
