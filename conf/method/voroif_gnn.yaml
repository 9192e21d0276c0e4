# VoroIF-GNN (Olechnovič and Venclovas, 2023): the interface's pCAD-score. See docs/baselines.md.
_target_: harness.methods.command.Command
command: [voronota-js-voroif-gnn, --input, "{model}", --local-column, "true"]
requires: [voronota-js, R, python]
install_hint: >-
  put expansion_js of github.com/kliment-olechnovic/voronota on the PATH, with voronota-js built, and set this
  method's environment to a venv or conda prefix with torch, torch_geometric and pandas; it also needs R
environment: null
variables:
  CONDA_DEFAULT_ENV: base # the script refuses to run if this is unset, even in a venv
  OMP_NUM_THREADS: 1 # the models already run in parallel
score: &score '^model\S+(?: \S+){6} (\S+)' # average_pcadscore
interface_score: *score
residue: '[ ,](\w)(\d+):([\d.]+)'
residue_unit: interface_confidence
assemblies: true
monomers: false
timeout: 900
