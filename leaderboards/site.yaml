title: Protein structure leaderboards
about: >-
  Structure predictors, and the quality assessment (QA) methods that judge their models, on public benchmarks. Every
  entrant is measured on the same models, with confidence intervals and paired tests. One command rebuilds each page.
authors: The protein-qa-harness contributors
links:
  Recipes: recipes.yaml
tasks:
  Quality assessment of complexes: Estimating the accuracy of an assembly's fold and interfaces, without its native.
  Quality assessment of single chains: Estimating the accuracy of a model and of its residues, without its native.
  Structure prediction: How close each predictor's models come to the native, and whether its confidence says so.
  Validation of our methods: The methods of protein-qa-harness, on data that was left out of their training.
entrants:
  qdistance:
    description: Our implementation of QDistance, which scores a model by its agreement with predicted distances and with the pool.
    authors: protein-qa-harness
  qdistance_single:
    description: qdistance on one model at a time, without the pool.
    authors: protein-qa-harness
  qdistance_plus:
    description: Our successor to QDistance.
    authors: protein-qa-harness
  qdistance_plus_single:
    description: qdistance_plus on one model at a time, without the pool.
    authors: protein-qa-harness
  interface_quality:
    description: Our estimate of each interface's DockQ.
    authors: protein-qa-harness
  consensus: {description: "A baseline: a model's mean similarity to the other models of its target."}
  confidence: {description: "A baseline: the predictor's own confidence, from the model's file."}
  pdockq: {description: "pDockQ, computed here from the pLDDT and the contacts of the interface."}
