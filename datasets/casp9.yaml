# Paths lie under download_area/CASP9/. One that ends in a slash stands for every archive listed in that folder.
# Submissions: the first and last target number in each archive, and its stage if it holds only one.
site: https://predictioncenter.org
targets: [515, 643]
sequences: [sequences/casp9.seq.txt]
natives:
  targets: targets/casp9.targ_unsplit.tgz
submissions:
  predictions/QA_T0515-T0539.tar.gz: [515, 539]
  predictions/QA_T0540-T0569.tar.gz: [540, 569]
  predictions/QA_T0570-T0599.tar.gz: [570, 599]
  predictions/QA_T0600-T0629.tar.gz: [600, 629]
  predictions/QA_T0630-T0643.tar.gz: [630, 643]
results:
  - results_LGA_sda/{target}.SUMMARY.lga_sda_4.txt
