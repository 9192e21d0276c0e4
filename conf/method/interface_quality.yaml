# The DockQ of each interface of a complex. qdistance_plus includes it.
_target_: harness.methods.interface_quality.InterfaceQuality
weights: shipped # or cross_validate, or a file from `harness train`
single: false # true leaves out the agreement with the other models
confidence: true # read the models' pLDDT, ipTM and PAE
