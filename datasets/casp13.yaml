# Paths lie under download_area/CASP13/. One that ends in a slash stands for every archive listed in that folder.
# Submissions: the first and last target number in each archive, and its stage if it holds only one.
site: https://predictioncenter.org
targets: [949, 1023]
sequences: [sequences/casp13.seq.txt]
natives:
  targets: targets/casp13.targets.T.4public.tar.gz
submissions:
  predictions/QA/QA1.all.tar.gz: [949, 1023, 1]
  predictions/QA/QA2.T095_.tar.gz: [949, 959, 2]
  predictions/QA/QA2.T096_.tar.gz: [960, 969, 2]
  predictions/QA/QA2.T097_.tar.gz: [970, 979, 2]
  predictions/QA/QA2.T098_.tar.gz: [980, 989, 2]
  predictions/QA/QA2.T099_.tar.gz: [990, 999, 2]
  predictions/QA/QA2.T100_.tar.gz: [1000, 1009, 2]
  predictions/QA/QA2.T101_.tar.gz: [1010, 1019, 2]
  predictions/QA/QA2.T102_.tar.gz: [1020, 1029, 2]
results:
  - results/tables/casp13.res_tables.T.tar.gz
# The structure servers, which QA submissions name by number. Inferred by matching published scores; the site's
# own group list takes precedence.
groups:
  "004": YASARA
  "007": ACOMPMOD
  "023": MULTICOM-NOVEL
  "041": FALCON-Contact
  "058": MULTICOM_CLUSTER
  "085": BhageerathH-Plus
  "110": Distill
  "116": Zhang-CEthreader
  "124": AWSEM-Suite
  "145": QUARK
  "149": Zhou-SPOT-3D
  "152": PconsC4
  "156": Seok-server
  "160": CMA-align
  "164": Yang-Server
  "221": RaptorX-TBM
  "243": MULTICOM-CONSTRUCT
  "246": IntFOLD5
  "257": NOCONTACT
  "261": Zhang-Server
  "266": slbio_server
  "282": PRAYOG
  "312": MUFold_server
  "324": RaptorX-DeepModeller
  "337": FALCON-TBM
  "347": MESHI-server
  "348": HMSCasper-Refiner
  "365": 3D-JIGSAW_SL1
  "368": BAKER-ROSETTASERVER
  "378": Cao-server
  "402": RBO-Aleph
  "407": rawMSA
  "432": Seok-naive_assembly
  "441": FALCON
  "458": FOLDNET
  "470": Seok-assembly
  "488": Delta-Gelly-Server
  "497": GaussDCA
  "498": RaptorX-Contact
