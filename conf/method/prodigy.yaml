# PRODIGY (Xue et al., 2016): the predicted binding free energy of all chains. See docs/baselines.md.
_target_: harness.methods.command.Command
command: [prodigy, --quiet, "{model}"]
install_hint: run `pip install prodigy-prot`, and set this method's environment to that venv or conda prefix
environment: null
variables: {}
score: &score '^model\S+\t *(\S+)'
interface_score: *score
factor: -1 # -ΔG in kcal/mol, so that higher is better
assemblies: true
monomers: false
timeout: 300
