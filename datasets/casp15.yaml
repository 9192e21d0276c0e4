# Paths lie under download_area/CASP15/. No address is known for the QA submissions.
site: https://predictioncenter.org
targets: [1104, 1197]
sequences: [sequences/casp15.seq.txt]
natives:
  domains: targets/casp15.targets.TS-domains.public_12.20.2022.tar.gz
  assemblies: targets/casp15.targets.oligo.ALL_09.13.2025.tar.gz
results:
  - results/tables/regular.tar.gz
