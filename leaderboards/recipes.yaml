# `make leaderboards` runs these from the repository's root. Each reads only named benchmarks (`harness datasets`).
# docs/publishing.md lists a recipe's keys. site.yaml has the tasks, and the details of our own methods.

casp15-groups:
  title: "CASP15's QA groups on 40 assemblies"
  task: Quality assessment of complexes
  per_target: true
  entrants:
    assessors_consensus: {description: "The assessors' consensus baseline."}
    "*": {description: "A QA group of CASP15, with the estimates that it submitted.", link: "https://predictioncenter.org/casp15/"}
  about: >-
    Each group's SCORE for 10,472 models against the official TM-score, and its QSCORE against the official QS-best. The
    submissions and labels are the work of CASP's participants and organisers, as collected by zwang-bioinformatics/EGG.
  commands:
    - >-
      run dataset=casp15_scores
  keep: [global, interface, ranks]

casp15-groups-casp-ranking:
  title: "CASP15's QA groups, ranked in CASP15's manner"
  task: Quality assessment of complexes
  entrants:
    assessors_consensus: {description: "The assessors' consensus baseline."}
    "*": {description: "A QA group of CASP15, with the estimates that it submitted.", link: "https://predictioncenter.org/casp15/"}
  about: >-
    The same SCOREs, under an unofficial reimplementation of the assessors' ranking.
  commands:
    - >-
      evaluate dataset=casp15_scores protocol=casp15
  keep: [global]

casp16-groups:
  title: "CASP16's QA groups on 37 assemblies"
  task: Quality assessment of complexes
  per_target: true
  entrants:
    "*": {description: "A QA group of CASP16, with the estimates that it submitted.", link: "https://predictioncenter.org/casp16/"}
  about: >-
    Each group's SCORE, the work of CASP's participants as collected by jayyoonakajaeha/CASP16_EMA, against the TM-scores
    of PSBench.
  commands:
    - >-
      run dataset=casp16_scores
  keep: [global, ranks]

casp13-scores:
  title: "Eight single-model methods on 66 targets of CASP13"
  task: Quality assessment of single chains
  per_target: true
  entrants:
    "*": {description: "A single-model method, with the scores that yutake27/P3CMQA publishes for it."}
  about: >-
    The scores that yutake27/P3CMQA publishes. The models are the work of CASP's participants.
  commands:
    - >-
      run dataset=casp13_scores
  keep: [global, global_tests, global_breakdown, ranks]

bm55:
  title: "AlphaFold-Multimer against Boltz-1 on complexes, and QA of their models"
  task: Quality assessment of complexes
  per_target: true
  about: >-
    The complexes of Docking Benchmark 5.5 whose ten models all have the native's chain count, from
    dreamlessx/Protein_Ideal. interface_quality was fitted on this set, and assesses each target with weights that saw
    neither it nor its homologs.
  commands:
    - >-
      evaluate dataset=bm55 dataset.split=same_chain_count 'methods=[interface_quality,consensus,confidence,pdockq]'
      evaluate.interface_truth=dockq
  keep: [global, interface, dockq_accuracy, predictors, predictors_by_interface_type, predictors_by_interface_type_tests]

left-out-complexes:
  title: "Estimated DockQ, with each source of complexes left out"
  task: Validation of our methods
  about: >-
    Docking Benchmark 5.5 and the Elixir homodimers, each assessed with weights fitted on the other.
    The method's inputs were chosen on these sets.
  commands:
    - >-
      run dataset=benchmarks experiment=left_out_complexes
  keep: [dockq_accuracy, dockq_calibration]

casp15-assemblies:
  title: "Our methods beside CASP15's groups, on three dimers"
  task: Quality assessment of complexes
  per_target: true
  entrants:
    assessors_consensus: {description: "The assessors' consensus baseline."}
    "*": {description: "A QA group of CASP15, with the estimates that it submitted.", link: "https://predictioncenter.org/casp15/"}
  tables:
    query_places:
      title: Places on each target
      columns:
        place: The method's place on this target, by Pearson.
        entrants: Number of methods that scored at least 80% of this target's models.
    query_interface_places:
      title: Places on each target, for interfaces
      columns:
        place: The method's place on this target, by Pearson.
        entrants: Number of methods that scored at least 80% of this target's models.
  about: >-
    Each group's SCORE and QSCORE, and our methods' fold and interface scores for the same models, against the TM-score
    and QS-best computed here. No weights were fitted on these targets. Models, natives and submissions are the work of
    CASP's organisers and participants.
  commands:
    - >-
      evaluate dataset=casp15_assemblies 'dataset.targets=[H1106,T1109o,T1187o]'
      'methods=[qdistance_plus,qdistance,consensus]' evaluate.rank_by=pearson experiment=places
  keep: [global, interface, interface_residues, query_places, query_interface_places]

casp15-community-features:
  title: "Consensus and pLDDT on all of CASP15's assemblies"
  task: Quality assessment of complexes
  about: >-
    A linear regression on features that this project computes too, fitted on one lab's AlphaFold models; each target
    has weights that saw none of its models. The features and labels are from
    BioinfoMachineLearning/gate.
  commands:
    - >-
      train dataset=casp15_inhouse_features experiment=pool_features
    - >-
      evaluate dataset=casp15_community_features experiment=pool_features
      method.regressor.weights={work}/casp15-community-features/weights/regressor.json
      method.consensus_alone.weights={work}/casp15-community-features/weights/consensus_alone.json
  keep: [global]

af3-rosettafold:
  title: "AlphaFold 3 against RoseTTAFold"
  task: Structure prediction
  per_target: true
  about: >-
    885 models of 90 PDB chains of 2024, from mawa00006's benchmark of AlphaFold Server and Robetta. The AlphaFold models
    are subject to AlphaFold Server's output terms of use, and nothing here is fitted on them.
  commands:
    - >-
      evaluate dataset=af3_rosettafold 'methods=[]'
  keep: [predictors, predictors_confidence, predictors_breakdown]

af3-rosettafold-methods:
  title: "QA of AlphaFold 3 and RoseTTAFold models"
  task: Quality assessment of single chains
  per_target: true
  about: >-
    The same models, assessed with no distances. No weights were fitted on them.
  commands:
    - >-
      evaluate dataset=af3_rosettafold 'methods=[qdistance_plus,qdistance_plus_single,consensus,confidence]'
      evaluate.by_predictor=true evaluate.rank_by=loss
  keep: [global, global_tests, local_by_predictor]

casp15-predictors:
  title: "Four predictors on CASP15, and their own confidence"
  task: Structure prediction
  per_target: true
  about: >-
    One model each by AlphaFold2, ESMFold, OmegaFold and RoseTTAFold of 32 domains, from Bhattacharya-Lab/CASP15.
    RoseTTAFold's files hold no confidence.
  commands:
    - >-
      evaluate dataset=casp15_predictors 'methods=[confidence]' evaluate.by_predictor=true evaluate.truth=lddt
  keep: [predictors, predictors_confidence, local_by_predictor, accuracy, stability]

casp-pools:
  title: "Six CASP pools"
  task: Quality assessment of single chains
  per_target: true
  about: >-
    967 server models of six CASP10 to CASP13 targets. Two targets come with distances, and trRosetta predicts those of
    two more from their alignments, with the weights in the package tr-rosetta-pytorch 0.0.3. Models and natives are the
    work of CASP's organisers and participants.
  commands:
    - >-
      run dataset=casp_pools distances=trrosetta 'distances.targets=[T0865,T0967]'
      distances.weights=out/trrosetta
  keep: [global, local]

casp13-pools:
  title: "Our methods on four CASP13 pools"
  task: Quality assessment of single chains
  per_target: true
  about: >-
    The 571 models of the split on which no weights were fitted. T0951 has no distances, and those of T0953s1 were
    predicted after CASP13.
  commands:
    - >-
      evaluate dataset=casp_pools dataset.split=test distances=trrosetta 'distances.targets=[T0967]'
      distances.weights=out/trrosetta
      'methods=[qdistance,qdistance_single,qdistance_plus,qdistance_plus_single,consensus]' evaluate.rank_by=loss
  keep: [global, local]

left-out-sources:
  title: "Each training set of single chains left out in turn"
  task: Validation of our methods
  tables:
    query_sources:
      title: Each source left out
      columns:
        source: The training set that was left out.
    query_confident_chains:
      title: Confident single chains
      columns:
        source: The training set that was left out.
        mean_error: Mean absolute error of the estimated GDT_TS, from 0 to 1.
        error_of_plddt: The same for the mean pLDDT.
        difference: The first minus the second, with two standard errors over targets.
        covered: Fraction of the models whose true score is inside its 95% interval.
        mean_width: Mean width of the 95% intervals.
    query_single_models:
      title: Single models
      columns:
        source: The training set that was left out.
        pearson_over_all_models: Pearson's correlation of qdistance_plus_single with GDT_TS, over all models of the source.
    query_interval_coverage:
      title: Coverage of the intervals
      columns:
        source: The training set that was left out.
        covered: Fraction of the models whose true score is inside its 95% interval.
        mean_width: Mean width of the 95% intervals.
  about: >-
    The nine training sets of qdistance_plus, five of them with ESM-2's distances. Each is assessed with weights fitted
    on the other eight. Confident chains are the models with a mean pLDDT of at least 0.85, each assessed alone. The
    method's design was chosen on these sets. docs/methods.md credits them.
  commands:
    - >-
      evaluate dataset=benchmarks experiment=left_out_sources
  keep: [query_sources, query_confident_chains, query_single_models, query_interval_coverage]
