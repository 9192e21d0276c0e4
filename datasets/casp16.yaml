# Paths lie under download_area/CASP16/. No address is known for the QA submissions or the assemblies' natives.
site: https://predictioncenter.org
targets: [1201, 1300]
phases: [1, 2, 0] # the first digit of a target's name, in order of preference
sequences: [sequences/casp16.T1.seq.txt, sequences/casp16.H1.seq.txt]
natives:
  domains: targets/casp16.targets_monomer_trimmed2domains.tgz
results:
  - results/tables/CASP16_prot_domains.scores.csv
  - results/tables/CASP16_prot_oligo.scores.csv
