# Paths lie under download_area/CASP14/. One that ends in a slash stands for every archive listed in that folder.
# Submissions: the first and last target number in each archive, and its stage if it holds only one.
site: https://predictioncenter.org
targets: [1024, 1101]
sequences: [sequences/casp14.seq.txt]
natives:
  targets: targets/casp14.targets.T.public_11.29.2020.tar.gz
  domains: targets/casp14.targets.T-dom.public_11.29.2020.tar.gz
submissions:
  predictions/QA/: [1024, 1101]
results:
  - results/tables/casp14.res_tables.T.tar.gz
