# Paths lie under download_area/CASP8/. One that ends in a slash stands for every archive listed in that folder.
# Submissions: the first and last target number in each archive, and its stage if it holds only one.
site: https://predictioncenter.org
targets: [387, 514]
natives:
  targets: targets/casp8.targ_unsplit.tar.gz
submissions:
  predictions/: [387, 514]
results:
  - results_sda/{target}.SUMMARY.lga_sda_4.txt
