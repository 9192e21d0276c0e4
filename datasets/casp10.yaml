# Paths lie under download_area/CASP10/. One that ends in a slash stands for every archive listed in that folder.
# Submissions: the first and last target number in each archive, and its stage if it holds only one.
site: https://predictioncenter.org
targets: [644, 758]
sequences: [sequences/casp10.seq.txt]
natives:
  targets: targets/casp10.targets_unsplitted.noT0695T0739.tgz
submissions:
  predictions/QA_T0644-T0669.tar.gz: [644, 669]
  predictions/QA_T0670-T0699.tar.gz: [670, 699]
  predictions/QA_T0700-T0729.tar.gz: [700, 729]
  predictions/QA_T0730-T0758.tar.gz: [730, 758]
results:
  - SUMMARY_TABLES/T0_all.tar.gz
  - results_LGA_sda/{target}.SUMMARY.lga_sda.txt
