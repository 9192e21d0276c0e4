# VoroMQA-dark (Dapkūnas, Olechnovič and Venclovas, 2021): the predicted CAD-score. See docs/baselines.md.
_target_: harness.methods.command.Command
command: [voronota-js-only-global-voromqa, --input, "{model}", --output-dark-pdb, "{output}"]
requires: [voronota-js]
install_hint: >-
  put expansion_js of github.com/kliment-olechnovic/voronota on the PATH, with voronota-js built;
  Debian's voronota package lacks it
environment: null
variables: {}
score: '^model\S+ (\S+)' # full_dark_score
residue: '^ATOM.{8} CA .{5}(\w) *(\d+) .{33} *(\S+)' # the B-factor of each CA atom
residue_file: "{output}"
residue_factor: 0.01
residue_unit: lddt # a score from 0 to 1, where higher is better
assemblies: true
timeout: 900
