_target_: harness.methods.qdistance_plus.QDistancePlus
features:
  C: {_target_: harness.methods.features.one_dimensional.OneDimensionalFeatures}
  D: {_target_: harness.methods.features.distribution.DistributionFeatures}
  F: {_target_: harness.methods.features.sequence_fit.SequenceFit}
weights: shipped # or cross_validate, or a file from `harness train`
estimates: gdt_ts # or lddt; for an assembly, gdt_ts stands for TM-score
single: false
confidence: true # read the models' own pLDDT or errors, and their PAE
all_pairs: false # true compares all pairs even of over 300 models, in quadratic time
interface_weights: shipped # or a file from `harness train methods=[interface_quality]`
# The shipped weights were fitted with these; change them with weights=cross_validate.
hidden: [32]
decay: 0.3
epochs: 12
ranking: 2.0 # the weight of errors within a target
temperature: 0.05 # a reference this much lower in score weighs 1/e as much
