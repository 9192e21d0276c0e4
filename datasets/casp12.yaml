# Paths lie under download_area/CASP12/. One that ends in a slash stands for every archive listed in that folder.
# Submissions: the first and last target number in each archive, and its stage if it holds only one.
site: https://predictioncenter.org
targets: [859, 948]
sequences: [sequences/casp12.seq.txt]
natives:
  targets: targets/casp12.targets_T0.releaseDec022016.tgz
submissions:
  predictions/CASP12_QA_T08x.tgz: [859, 899]
  predictions/CASP12_QA_T09x.tgz: [900, 948]
results:
  - SUMMARY_TABLES/{target}.txt
  - results_LGA_sda/{target}.SUMMARY.lga_sda.txt
