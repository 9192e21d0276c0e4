site: https://www.cameo3d.org
archive: static/downloads/{category}/{period}/raw_targets-{period}.public.tar.gz
periods: [1-week, 1-month, 3-months, 6-months, 1-year]
# Quality-estimation servers: name, and the unit of their B-factor column. CAMEO's format asks for an error in Å;
# servers built to estimate lDDT are declared as giving it. The units were not checked against a real archive:
# values that contradict one are refused, and dataset.server_units overrides it.
servers:
  4: [QMEAN 7.11, error]
  8: [ProQ2, error]
  15: [VoroMQA sw5, error]
  17: [VoroMQA v2, error]
  19: [QMEANDisCo 2, fraction]
  20: [QMEAN 3, fraction]
  23: [Baseline, error]
  28: [ModFOLD7_lDDT, fraction]
  29: [QMEANDisCo 3, fraction]
  31: [ProQ3D_LDDT, fraction]
  32: [ProQ3, error]
  33: [ProQ3D, error]
  39: [ModFOLD8, error]
  40: [DeepUMQA, fraction]
  43: [DeepUMQA2, fraction]
  44: [ModFOLD9, error]
  46: [GraphCPLMQA, fraction]
