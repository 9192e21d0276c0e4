title: Rigid docking of bound chains by five programs
description: >-
  A pose each by ATTRACT, ClusPro, EquiDock, HDOCK and PatchDock for EquiDock's test dimers from DIPS. Most are wrong,
  and none has a confidence. Their B-factors can resemble a pLDDT.
note: The chains are the native's, so only their docking can be wrong.
licence: MIT
citation: Ganea et al., Independent SE(3)-Equivariant Models for End-to-End Rigid Protein Docking, arXiv:2111.07786
target_count: 100
model_count: 500
size_mb: 163
truth: dockq
defaults:
  methods: [consensus]
  dataset: {bfactor: {"docking/*": none}}
sources:
  equidock:
    repository: https://github.com/octavian-ganea/equidock_public
    commit: ac2c754399bf20b50a27d86dbff4f6669788d47f
layouts:
  - kind: structures
    native: equidock/test_sets_pdb/dips_test_random_transformed/complexes/??_{entry}.pdb{assembly}_{pair}.dill_l_b_COMPLEX.pdb
    target: "{entry}_{assembly}_{pair}"
    models:
      docking:
        - equidock/test_sets_pdb/dips_attract_results/??_{entry}.pdb{assembly}_{pair}.dill_l_b_ATTRACT.pdb
        - equidock/test_sets_pdb/dips_cluspro_results/??_{entry}.pdb{assembly}_{pair}.dill_l_b_CLUSPRO.pdb
        - equidock/test_sets_pdb/dips_equidock_no_clashes_results/??_{entry}.pdb{assembly}_{pair}.dill_l_b_EQUIDOCK_NO_CLASHES.pdb
        - equidock/test_sets_pdb/dips_hdock_results/??_{entry}.pdb{assembly}_{pair}.dill_l_b_HDOCK.pdb
        - equidock/test_sets_pdb/dips_patchdock_results/??_{entry}.pdb{assembly}_{pair}.dill_l_b_PATCHDOCK.pdb
    # The later pattern takes precedence: ATTRACT and HDOCK move the receptor too.
    partners:
      equidock/test_sets_pdb/dips_*/**/{name}_l_b_*.pdb:
        equidock/test_sets_pdb/dips_test_random_transformed/complexes/{name}_r_b_COMPLEX.pdb
      equidock/test_sets_pdb/dips_attract_results/{name}_l_b_ATTRACT.pdb:
        equidock/test_sets_pdb/dips_attract_results/{name}_r_b_ATTRACT.pdb
      equidock/test_sets_pdb/dips_hdock_results/{name}_l_b_HDOCK.pdb:
        equidock/test_sets_pdb/dips_hdock_results/{name}_r_b_HDOCK.pdb
