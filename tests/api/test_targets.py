"""How `assess` groups the models of one directory by target."""

import numpy as np
import pytest

import harness
from harness.io.entries import ModelEntry
from harness.io.files import DiskFile
from harness.io.structures import read_models
from harness.protein.placement import MatchRules
from harness.protein.structure import Chain
from harness.target.grouping import group_by_target
from tests.support.assemblies import perturb_chains, read_protease_dimer, write_chains
from tests.support.data import SAMPLE, make_random_walk, read_pool, to_residue_coordinates
from tests.support.outputs import write_colabfold_job


def draw_sequence(length, seed):
    return "".join(np.random.default_rng(seed).choice(list("ACDEFGHIKLMNPQRSTVWY"), length))


PROTEIN, BINDER = draw_sequence(120, 0), draw_sequence(60, 1)
MUTANT = PROTEIN[:70] + ("A" if PROTEIN[70] != "A" else "G") + PROTEIN[71:]


def build_chain(sequence, rows=slice(None)):
    indices = np.arange(len(sequence))
    chain = Chain(
        "A",
        sequence,
        indices + 1,
        to_residue_coordinates(make_random_walk(len(sequence), 0)),
        np.zeros(len(sequence)),
        indices,
    )
    return chain.select_residues(indices[rows])


def group_models(*models, rules=MatchRules()):  # noqa: B008
    entries = [
        ModelEntry(
            str(index),
            f"{index}.pdb",
            tuple(build_chain(chain) if isinstance(chain, str) else chain for chain in chains),
        )
        for index, chains in enumerate(models)
    ]
    return [[int(entry.name) for entry in group] for group in group_by_target(entries, rules).values()]


@pytest.mark.parametrize(
    "chains",
    [
        [PROTEIN[10:45]],
        ["MGSSHHHHHHSSG" + PROTEIN],
        [PROTEIN + "LEHHHHHH"],
        [build_chain(PROTEIN, np.r_[:40, 55:120])],
        [PROTEIN[:50] + "X" + PROTEIN[51:]],
        [build_chain(PROTEIN, slice(60)), build_chain(PROTEIN, slice(60, None))],
    ],
    ids=["fragment", "n_tag", "c_tag", "missing_loop", "unknown_residue", "two_pieces"],
)
def test_a_partial_or_tagged_model_stays_with_its_target(chains):
    assert group_models([PROTEIN], chains) == group_models(chains, [PROTEIN]) == [[0, 1]]


@pytest.mark.parametrize(
    "chains",
    [
        [MUTANT],
        [PROTEIN[:40] + PROTEIN[43:]],
        [PROTEIN[:40] + "GSG" + PROTEIN[40:]],
        [PROTEIN[:80] + draw_sequence(50, 2)],
        [BINDER],
        [PROTEIN, BINDER],
        [PROTEIN, PROTEIN],
    ],
    ids=["substitution", "deletion", "insertion", "other_domain", "unrelated", "with_binder", "homodimer"],
)
def test_another_sequence_or_composition_is_another_target(chains):
    assert group_models([PROTEIN], chains, [PROTEIN]) == [[0, 2], [1]]


def test_a_fragment_does_not_link_a_mutant_to_the_wild_type():
    assert group_models([PROTEIN], [PROTEIN[:65]], [MUTANT[20:80]]) == [[0, 1], [2]]


def test_overlapping_fragments_and_reordered_chains_are_one_target():
    assert group_models([PROTEIN[:70]], [PROTEIN[30:95]], [PROTEIN[60:]]) == [[0, 1, 2]]
    assert group_models([PROTEIN, BINDER], [BINDER[5:], PROTEIN]) == [[0, 1]]


def test_a_lower_identity_limit_pools_related_sequences():
    assert group_models([PROTEIN], [MUTANT], rules=MatchRules(identity=0.5)) == [[0, 1]]


@pytest.mark.parametrize("pool", ["casp-pools/T0644", "casp15-assemblies/T1109o", "casp15-assemblies/H1106"])
def test_a_casp_pool_is_one_target(shared, pool):
    assert list(group_by_target(read_models([DiskFile(shared / pool / "models.tar.xz")]))) == [""]


def test_designs_against_one_receptor_are_assessed_as_if_alone(tmp_path):
    sequence, first, second = read_protease_dimer()
    for seed in range(2):
        design = "".join("A" if index % 4 == seed else letter for index, letter in enumerate(sequence))
        chains = perturb_chains([(sequence, first), (design, second)], 0.3, seed)
        write_chains(tmp_path / f"design_{seed}.pdb", dict(zip("AB", chains, strict=True)))
    (tmp_path / "broken.pdb").write_text("no atoms\n")
    table = harness.assess(tmp_path).set_index("model")
    assert table["status"]["broken"] != "ok"
    assert table["target"].nunique() == 2
    for name in ("design_0", "design_1"):
        assert table["target"][name] == name
        assert table["interface_score"][name] == harness.assess(tmp_path / f"{name}.pdb")["interface_score"][0]


def test_targets_are_named_after_their_job_or_directory(tmp_path):
    sequence, first, _ = read_protease_dimer()
    other_pool = read_pool(SAMPLE / "2SDF")
    write_colabfold_job(tmp_path, "job", [[(sequence, first)]])
    write_chains(tmp_path / "partial.pdb", {"A": (sequence[:60], first[:60])})
    write_chains(tmp_path / "sdf/model.pdb", {"A": (other_pool.sequence, other_pool.coordinates[0])})
    assert harness.assess(tmp_path, method="confidence")["target"].tolist() == ["job", "job", "sdf"]
