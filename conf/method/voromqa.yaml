# VoroMQA (Olechnovič and Venclovas, 2017), from Debian's voronota package.
_target_: harness.methods.command.Command
command: [voronota-voromqa, --input, "{model}", --output-residue-scores, "{output}"]
score: '^\S+ (\S+) \d+ \d+'
assemblies: true
assembly_arguments: [--score-inter-chain]
interface_score: '^\S+ \S+ \d+ \d+ (\S+)'
residue: 'c<(\w)>r<(\d+)>\S* (\S+)$'
residue_file: "{output}"
residue_unit: lddt
estimates: lddt
timeout: 300
