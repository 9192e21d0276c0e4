"""Chain selection, chain mapping and the scores of interfaces."""

import itertools
from pathlib import Path
from unittest.mock import patch

import gemmi
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

import harness
from harness import limits
from harness.geometry.chain_mapping import map_chains
from harness.geometry.contact_mapping import build_interface_table, compute_qs_scores
from harness.geometry.contacts import find_chain_contacts
from harness.protein.layout import Layout
from tests.support.assemblies import (
    DIMER,
    build_atom_lines,
    build_ring,
    perturb_chains,
    read_protease_dimer,
    write_chains,
    write_lines,
)
from tests.support.data import make_random_walk, make_rotation, read_sample_native, to_residue_coordinates

NATIVE, MODELS = DIMER / "native.pdb.xz", DIMER / "models.tar.xz"
INTERFACE_SCORES = ["ilddt", "qs_global", "qs_best", "dockq", "dockq_wave", "ics", "ips"]
ALL_SCORES = ["coverage", "gdt_ts", "tm_score", "lddt", "lddt_ca", *INTERFACE_SCORES]


def read_dimer_chains():
    sequence, first, second = read_protease_dimer()
    return {"A": (sequence, first), "B": (sequence, second)}


def read_sample_chain(name):
    native = read_sample_native(name)
    return native.sequence, native.coordinates


def test_separated_chains_lose_the_interface(tmp_path):
    sequence, first, second = read_protease_dimer()
    separated = write_chains(tmp_path / "apart.pdb", {"A": (sequence, first), "B": (sequence, second + 100)})
    same, moved = (row for _, row in harness.compare(NATIVE, [NATIVE, separated]).iterrows())
    assert same[ALL_SCORES].tolist() == pytest.approx([1] * len(ALL_SCORES), abs=1e-4)
    assert moved[INTERFACE_SCORES].tolist() == pytest.approx([0] * len(INTERFACE_SCORES), abs=0.002)
    assert moved["gdt_ts"] == pytest.approx(0.5)
    chains = harness.compare(NATIVE, separated, per_chain=True)
    assert chains["gdt_ts"].tolist() == [1, 1]


def test_interface_scores_by_hand(tmp_path):
    """Two strands of points, 20 Å from one residue to the next, so that only those opposite are near."""

    def write_strands(name, gaps):
        along = np.array([[0, 0, 0], [20, 0, 0], [40, 0, 5], [60, 0, 0], [80, 0, 9]], float)
        opposite = to_residue_coordinates(along[:4] + np.outer(gaps, [0, 1, 0]))
        opposite[:, 4] = opposite[:, 1]
        return write_chains(tmp_path / name, {"A": ("GGGGG", to_residue_coordinates(along)), "B": ("AAAA", opposite)})

    native, model = write_strands("native.pdb", [4, 4, 4, 9]), write_strands("model.pdb", [4, 7, 13, 4])
    row = harness.compare(native, model, per_interface=True).iloc[0]
    assert (row["interface"], row["contacts"]) == ("A:B", 3)
    # The native has contacts at residues 1, 2 and 3, and the model at 1 and 4.
    assert row[["fnat", "ics", "ips"]].tolist() == pytest.approx([1 / 3, 2 / 5, 2 / 8])
    # Each contact has a weight of 1, from its shorter distance. The third exists only in the native.
    assert row["qs_global"] == pytest.approx((1 + (1 - 3 / 12) + (1 - 5 / 12)) / 4)
    assert row["lrmsd"] == pytest.approx(np.sqrt((0 + 9 + 81 + 25) / 4), abs=1e-3)
    rmsd_terms = 1 / (1 + (row["irmsd"] / 1.5) ** 2) + 1 / (1 + (row["lrmsd"] / 8.5) ** 2)
    assert (row["dockq"], row["dockq_class"]) == (pytest.approx((1 / 3 + rmsd_terms) / 3), "acceptable")


def test_dockq_equals_dockq_rs(tmp_path):
    dockq_rs = pytest.importorskip("dockq_rs")
    chains = list(read_dimer_chains().values())
    native = write_chains(tmp_path / "native.pdb", {"A": chains[0], "B": (chains[1][0][:90], chains[1][1][:90])})
    for size in (0.3, 1, 3):
        first, second = perturb_chains(chains, size, 0)
        model = write_chains(tmp_path / "model.pdb", {"A": first, "B": second})
        (expected,) = dockq_rs.score(str(model), str(native))["best_result"].values()
        actual = harness.compare(native, model, per_interface=True).iloc[0]
        assert actual[["dockq", "fnat", "irmsd"]].tolist() == pytest.approx(
            [expected["DockQ"], expected["fnat"], expected["iRMSD"]], abs=0.02
        )


def test_a_model_of_one_chain_is_scored_against_that_chain(tmp_path):
    native = write_chains(tmp_path / "n.pdb", {"A": read_sample_chain("2SDF"), "B": read_sample_chain("1ADZ")})
    row = harness.compare(native, write_chains(tmp_path / "m.pdb", {"Q": read_sample_chain("1ADZ")})).iloc[0]
    assert (row["chains"], row["coverage"], row["lddt"], "ilddt" in row) == ("B:Q", 1, 1, False)
    assert "native's chain A left out" in row["notes"]


def test_a_missing_chain_lowers_the_scores_and_an_extra_chain_is_reported(tmp_path):
    trimer = dict(zip("ABC", build_ring(*read_sample_chain("2SDF"), 3), strict=True))
    native = write_chains(tmp_path / "n.pdb", trimer)
    model = write_chains(tmp_path / "m.pdb", {"A": trimer["A"], "B": trimer["B"], "X": read_sample_chain("1ADZ")})
    row = harness.compare(native, [model, native]).iloc[0]
    assert row[["coverage", "gdt_ts", "dockq"]].tolist() == pytest.approx([2 / 3, 2 / 3, 1 / 3], abs=0.002)
    assert "chain X not scored" in row["notes"]


@pytest.mark.parametrize("separator", ["TER", "END", "segment", "chain id"])
def test_chain_boundaries_are_detected(tmp_path, separator):
    (sequence, first), (_, second) = read_sample_chain("2SDF"), read_sample_chain("1ADZ")
    first_chain = build_atom_lines(sequence, first, " " if separator != "chain id" else "a")
    second_chain = build_atom_lines(
        read_sample_chain("1ADZ")[0], second + 9, "bb" if separator == "chain id" else " ", numbers=np.arange(71) + 68
    )
    if separator == "segment":
        first_chain, second_chain = (
            [f"{line[:72]}{name}{line[76:]}" for line in lines]
            for lines, name in ((first_chain, "PROA"), (second_chain, "PROB"))
        )
    model = write_lines(
        tmp_path / "m.pdb", [*first_chain, *([separator] if separator in ("TER", "END") else []), *second_chain]
    )
    native = write_chains(
        tmp_path / "n.pdb", {"A": read_sample_chain("2SDF"), "B": (read_sample_chain("1ADZ")[0], second + 9)}
    )
    for pair in ((native, model), (model, native)):
        (row,) = harness.compare(*pair).to_dict("records")
        assert (row["coverage"], row["lddt"], len(row["chains"].split())) == (1, 1, 2)


@settings(max_examples=12)
@given(seed=st.integers(0, 10**6), copies=st.integers(2, 5), size=st.sampled_from([0.5, 3, 40]))
def test_renaming_and_reordering_chains_changes_no_score(tmp_path_factory, seed, copies, size):
    directory, random = tmp_path_factory.mktemp("order"), np.random.default_rng(seed)
    chains = [
        *build_ring(*read_sample_chain("2SDF"), copies),
        (read_sample_chain("1ADZ")[0], read_sample_chain("1ADZ")[1] - read_sample_chain("1ADZ")[1][30, 1] + [0, 0, 18]),
    ]
    model = perturb_chains(chains, size, seed)

    def write_shuffled(name, structure, is_reordered=True):
        ids = random.permutation(list("ABCDEFGHxyz"))
        order = random.permutation(len(structure)) if is_reordered else range(len(structure))
        return write_chains(directory / name, dict(zip(ids, (structure[index] for index in order), strict=False)))

    first, second, reordered = (
        harness.compare(write_shuffled("n.pdb", chains, is_reordered), write_shuffled("m.pdb", model))
        for is_reordered in (False, False, True)
    )
    scores = [*ALL_SCORES, "rmsd", "drmsd"]
    pd.testing.assert_frame_equal(first[scores], second[scores], atol=1e-6)
    # Of two chains of equal length, DockQ superposes on the native's second.
    scores = [name for name in scores if not name.startswith("dockq")]
    pd.testing.assert_frame_equal(first[scores], reordered[scores], atol=1e-6)


def compute_contacts(chains):
    layout = Layout.from_sequences([sequence for sequence, _ in chains])
    coordinates = np.concatenate([atoms for _, atoms in chains]).astype(np.float32)
    return find_chain_contacts(layout.sequence, coordinates, layout.starts, layout.entity_of_chain)


@given(
    seed=st.integers(0, 10**6), copies=st.integers(3, 7), size=st.sampled_from([0.5, 1.5, 3]), lacks_chain=st.booleans()
)
def test_the_fast_mapping_equals_exhaustive_search(seed, copies, size, lacks_chain):
    chains = perturb_chains(build_ring(*read_sample_chain("2SDF"), copies), 1, seed)
    moved = perturb_chains(chains, size, seed + 1)
    first = compute_contacts(chains)
    second = compute_contacts(
        [moved[index] for index in np.random.default_rng(seed).permutation(copies)[int(lacks_chain) :]]
    )
    all_mappings = np.array(list(itertools.permutations([*range(copies - lacks_chain), *[-1] * lacks_chain])))
    table = build_interface_table(first, second)
    with patch("harness.geometry.chain_mapping.MAX_EXHAUSTIVE_MAPPINGS", 0):
        fast = compute_qs_scores(first, second, table, map_chains(first, second).by_contacts[None].copy())
    assert fast[0] == pytest.approx(compute_qs_scores(first, second, table, all_mappings).max(), abs=1e-6)


def test_thirty_shuffled_copies_are_mapped_correctly(tmp_path):
    chains = build_ring(*read_sample_chain("2SDF"), 30)
    names = [f"{a}{b}" for a in "AB" for b in "abcdefghijklmno"]
    native = write_chains(tmp_path / "n.pdb", dict(zip(names, chains, strict=True)))
    order = np.random.default_rng(0).permutation(30)
    rotated = [(sequence, atoms @ make_rotation(1)) for sequence, atoms in (chains[index] for index in order)]
    row = harness.compare(native, write_chains(tmp_path / "m.pdb", dict(zip(names, rotated, strict=True)))).iloc[0]
    assert row[ALL_SCORES].tolist() == pytest.approx([1] * len(ALL_SCORES), abs=0.005)


def test_partners_are_scored_as_one_interface(tmp_path):
    """Heavy and light chain against the antigen equal one joined chain against it."""
    sequence, first, second = read_protease_dimer()
    ((_, moved),) = perturb_chains([(sequence, second)], 1, 0)

    def write_complexes(name, antigen):
        other = read_sample_chain("1CRJ")[0][:80], np.where(np.arange(14)[:, None] < 4, antigen[:80], np.nan)
        parts = {"H": (sequence[:45], first[:45]), "L": (sequence[45:], first[45:]), "A": other}
        return write_chains(tmp_path / f"{name}3.pdb", parts), write_chains(
            tmp_path / f"{name}2.pdb", {"H": (sequence, first), "A": other}
        )

    (native, joined_native), (model, joined_model) = write_complexes("n", second), write_complexes("m", moved)
    actual = harness.compare(native, model, partners="HL:A", per_interface=True)
    expected = harness.compare(joined_native, joined_model, per_interface=True)
    assert actual["interface"].tolist() == ["H,L:A"]
    np.testing.assert_allclose(actual.loc[:, "contacts":"lrmsd"], expected.loc[:, "contacts":"lrmsd"], atol=1e-5)
    assert len(harness.compare(native, model, per_interface=True)) == 3
    assert harness.compare(native, model, chains="H,L")["dockq"].tolist() == pytest.approx([1])
    with pytest.raises(harness.InputError, match="no chain Z"):
        harness.compare(native, model, partners="HL:Z")


def test_a_biological_assembly_replaces_the_asymmetric_unit(tmp_path):
    first_chain, second_chain = build_ring(*read_sample_chain("2SDF"), 2)
    entry = gemmi.read_structure(str(write_chains(tmp_path / "unit.pdb", {"A": first_chain})))
    entry.setup_entities()
    rule, assembly = gemmi.Assembly.Gen(), gemmi.Assembly("1")
    rule.subchains = [entry[0]["A"].get_polymer().subchain_id()]
    for number, sign in enumerate((1, -1), start=1):
        operator = gemmi.Assembly.Operator()
        operator.name = str(number)
        operator.transform.mat.fromlist(np.diag([sign, sign, 1.0]).tolist())
        rule.operators.append(operator)
    assembly.generators.append(rule)
    entry.assemblies.append(assembly)
    entry.make_mmcif_document().write_file(str(tmp_path / "native.cif"))
    model = write_chains(tmp_path / "m.pdb", {"A": first_chain, "B": second_chain})
    dimer_row, monomer_row = harness.compare(tmp_path / "native.cif", [model, tmp_path / "unit.pdb"]).to_dict("records")
    assert (dimer_row["dockq"], "biological assembly 1" in dimer_row["notes"]) == (pytest.approx(1, abs=1e-4), True)
    assert monomer_row["coverage"] == 0.5
    unit_row = harness.compare(tmp_path / "native.cif", tmp_path / "unit.pdb").iloc[0]
    assert (unit_row["chains"], unit_row["coverage"]) == ("A:A", 1)
    with pytest.raises(harness.InputError, match="no assembly 7, only 1"):
        harness.compare(tmp_path / "native.cif", model, assembly=7)


def test_chains_are_mapped_per_pair_of_models(tmp_path):
    chains = build_ring(*read_sample_chain("2SDF"), 4)
    moved = perturb_chains(chains, 1, 0)
    for name, model in {"a": chains, "b": moved, "c": [moved[index] for index in (2, 0, 1, 3)]}.items():
        write_chains(tmp_path / f"{name}.pdb", dict(zip("ABCD", model, strict=True)))
    pairs = harness.compare_all_pairs(tmp_path)[["tm_score", "qs_best"]]
    expected = harness.compare(tmp_path / "a.pdb", tmp_path / "b.pdb").loc[0, ["tm_score", "qs_best"]].tolist()
    np.testing.assert_allclose(pairs, [expected, expected, [1, 1]], atol=0.002)
    residues = harness.assess(tmp_path, method="consensus", per_residue=True).set_index(["model", "chain"]).sort_index()
    np.testing.assert_allclose(residues.distance["b", "C"], residues.distance["c", "A"], atol=0.01)


def test_a_run_stores_what_compare_prints(cli):
    assert cli("run", "dataset.targets=[1HPV-dimer]", "methods=[consensus]", "evaluate.truth=dockq").status == 0
    for table, option in (("labels", []), ("interface_labels", ["--per-interface"]), ("chain_labels", ["--per-chain"])):
        compare_table = cli("compare", NATIVE, MODELS, "--format", "csv", *option).table.drop(
            columns="status", errors="ignore"
        )
        stored = harness.sql("out", f"from {table} order by all")[compare_table.columns]
        pd.testing.assert_frame_equal(stored, compare_table, atol=1e-5, check_dtype=False)
    merged = harness.sql("out", "select score, dockq from labels join predictions using (target, model)")
    assert harness.evaluate("out")["pearson"][0] == pytest.approx(merged["score"].corr(merged["dockq"]))


def test_running_drmsd_follows_the_targets_chain_order(cli):
    sequence, first, _ = read_protease_dimer()
    chains, expected = [(sequence[:40], first[:40] + shift) for shift in (0, 15)], {}
    for target, native in (("forward", chains), ("reverse", chains[::-1])):
        model = perturb_chains(native, 2, 0)
        for name, structure in (("native", native), ("models/model", model)):
            write_chains(f"data/{target}/{name}.pdb", dict(zip("AB", structure, strict=True)))
        Path(f"data/{target}/sequence.fasta").write_text("".join(f">chain\n{letters}\n" for letters, _ in native))
        traces = [np.concatenate([atoms[:, 1] for _, atoms in structure])[:60] for structure in (native, model)]
        expected[target] = np.sqrt(np.mean((pdist(traces[0]) - pdist(traces[1])) ** 2))
    assert cli("label", "dataset=folder", "dataset.path=data").status == 0
    actual = harness.sql("out", "select target, running_drmsd from differences where residue = 60")
    assert dict(actual.to_numpy()) == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize(("truth", "sign"), [("qs_best", 1), ("ics", 1), ("tm_score", 1), ("rmsd", -1), ("irmsd", -1)])
def test_any_true_score_can_be_the_truth(cli, truth, sign):
    cli("evaluate", "dataset.targets=[1HPV-dimer]", "methods=[consensus]", f"evaluate.truth={truth}")
    merged = harness.sql("out", f"select score, {truth} from labels join predictions using (target, model)")
    row = pd.read_csv("out/leaderboards/global.csv").iloc[0]
    assert (row["pearson"], np.isnan(row["loss"])) == (
        pytest.approx(sign * merged.corr().iloc[0, 1], abs=1e-5),
        sign < 0,
    )


def test_a_pool_is_never_reordered_by_the_native(cli):
    def read_stored_coordinates(chains):
        write_chains("data/T/native.pdb", chains)
        Path("data/T/models.tar.xz").write_bytes(MODELS.read_bytes())
        cli("label", "dataset=folder", "dataset.path=data")
        return np.stack(harness.sql("out", "from structures order by model")["coordinates"])

    np.testing.assert_array_equal(
        read_stored_coordinates(read_dimer_chains()),
        read_stored_coordinates({"B": read_dimer_chains()["B"], "A": read_dimer_chains()["A"]}),
    )


def test_a_single_chain_method_reports_the_chain_count():
    table = harness.assess(MODELS, method="qdistance_single")
    assert table["score"].isna().all()
    assert "has 2 chains" in table["status"][0]


@pytest.mark.parametrize("suffix", [".pdb", ".cif"])
def test_a_rewrite_keeps_every_chain_ligand_and_ion(cli, suffix):
    others = [
        "HETATM 9001 ZN    ZN A 201      10.000  10.000  10.000  1.00 20.00          ZN",
        "HETATM 9002  C1  GOL L   1      11.000  12.000  10.000  1.00 20.00           C",
        "HETATM 9003  O   HOH B 301      21.000  12.000  10.000  1.00 20.00           O",
    ]
    confidence = {"bfactors": np.linspace(50, 90, 99)}
    write_lines(
        "in.pdb",
        [line for name, chain in read_dimer_chains().items() for line in build_atom_lines(*chain, name, **confidence)]
        + others,
    )
    assert cli("convert", "in.pdb", "-o", f"out{suffix}").status == 0
    assert cli("assess", "in.pdb", "--write-structures", "annotated", "--structure-format", suffix[1:]).status == 0

    def read_atoms(path):
        return sorted((str(site), *site.atom.pos.tolist()) for site in gemmi.read_structure(path)[0].all())

    assert read_atoms(f"out{suffix}") == read_atoms(f"annotated/in{suffix}") == read_atoms("in.pdb")


def test_too_many_chains_are_refused(tmp_path):
    names = ["".join(pair) for pair in itertools.product("ABCDEFGHIJKLMNOPQRST", repeat=2)][: limits.CHAINS.maximum + 1]
    chains = {
        name: ("AKLV", to_residue_coordinates(make_random_walk(4, 0) + 9 * index % 900))
        for index, name in enumerate(names)
    }
    status = harness.compare(NATIVE, write_chains(tmp_path / "m.pdb", chains))["status"][0]
    assert status == "over the limit of 300 chains in a structure"
    with pytest.raises(harness.InputError, match="60,000 residues"):
        harness.compare(NATIVE, MODELS, sequence=":".join(["A" * 9000] * 7))
