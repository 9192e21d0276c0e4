# Paths lie under download_area/CASP11/. One that ends in a slash stands for every archive listed in that folder.
# Submissions: the first and last target number in each archive, and its stage if it holds only one.
site: https://predictioncenter.org
targets: [759, 858]
sequences: [sequences/casp11.seq.txt]
natives:
  targets: targets/casp11.targets_unsplitted.release11242014.tgz
submissions:
  predictions/QA_T0759-799.tar.gz: [759, 799]
  predictions/QA_T0800-829.tar.gz: [800, 829]
  predictions/QA_T0830-858.tar.gz: [830, 858]
results:
  - SUMMARY_TABLES/{target}.txt
  - results_LGA_sda/{target}.SUMMARY.lga_sda.txt
