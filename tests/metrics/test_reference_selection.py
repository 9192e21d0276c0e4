"""What a model is scored against: molecules, then composition, then reference. Through `compare` and through a run."""

import lzma
import shutil
from pathlib import Path

import gemmi
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import harness
from harness.protein.inference import infer_layout
from harness.protein.layout import Entity
from harness.protein.placement import MatchRules, compute_placement
from harness.protein.structure import Chain
from tests.support.assemblies import (
    build_atom_lines,
    build_ring,
    perturb_chains,
    read_protease_dimer,
    write_chains,
    write_lines,
)
from tests.support.data import make_random_walk, read_sample_native, to_residue_coordinates
from tests.support.entries import build_assembly_chains, declare_assembly, write_entry, write_model

GLOBAL_SCORES = ["coverage", "gdt_ts", "tm_score", "lddt"]
INTERFACE_SCORES = ["qs_global", "dockq", "ics"]
TWOFOLD = np.diag([-1.0, -1, 1, 1])


@pytest.fixture(params=["compare", "run"])
def score_models(request, cli):
    """Return a function that scores model files against a native, as a table indexed by model."""

    def score_files(native, *models, sequence=None):
        if request.param == "compare":
            return harness.compare(native, list(models), sequence=sequence).set_index("model")
        shutil.rmtree("data", ignore_errors=True)
        Path("data/T/models").mkdir(parents=True)
        shutil.copy(native, Path("data/T/native").with_suffix(Path(native).suffix))
        for model in models:
            shutil.copy(model, "data/T/models")
        if sequence:
            Path("data/T/sequence.fasta").write_text(f">T\n{sequence}\n")
        assert cli("label", "dataset=folder", "dataset.path=data").status == 0
        notes = harness.sql("out", "from notes").groupby("item")["note"].agg("; ".join)
        labels = harness.sql("out", "from labels").set_index("model")
        return labels.assign(
            notes=notes.reindex(labels.index).fillna("") + "; " + "; ".join(notes.filter(like="native"))
        )

    return score_files


def get_chain(name, offset=0):
    native = read_sample_native(name)
    return native.sequence, native.coordinates - np.nanmean(native.coordinates[:, 1], axis=0) + offset


def get_dimer(offset=0):
    sequence, first, second = read_protease_dimer()
    return [(sequence, first + offset), (sequence, second + offset)]


def write_named_chains(path, chains, names="ABCDEFGHIJKL"):
    return write_chains(path, dict(zip(names, chains, strict=False)))


def read_entry(chains):
    """Return the chains as a gemmi structure, with a water molecule in each chain as in a wwPDB entry."""
    path = write_named_chains("unit.pdb", chains)
    water = "HETATM 9003  O   HOH {} 901      21.000  12.000  10.000  1.00 20.00           O\n"
    path.write_text(path.read_text() + "".join(water.format(name) for name in "ABCDEFGHIJKL"[: len(chains)]))
    structure = gemmi.read_structure(str(path))
    structure.setup_entities()
    return structure


def assert_perfect(row, names=GLOBAL_SCORES + INTERFACE_SCORES):
    assert row[names].tolist() == pytest.approx([1] * len(names), abs=2e-3)


@pytest.mark.parametrize("suffix", [".cif", ".pdb"])
def test_a_declared_assembly_is_preferred_to_a_crystal_contact(score_models, suffix):
    first, second = build_ring(*get_chain("2SDF"), 2)
    structure = read_entry([first, (first[0], first[1] + [0, 0, 22])])
    declare_assembly(structure, "1", "A", [np.eye(4), TWOFOLD])
    native = write_entry(structure, Path(f"native{suffix}"))
    table = score_models(native, write_named_chains("model.pdb", [first, second]), "unit.pdb")
    assert_perfect(table.loc["model"])
    assert table.loc["unit", "dockq"] < 0.1
    assert "biological assembly 1" in table.loc["model", "notes"]


@pytest.mark.parametrize("suffix", [".cif", ".pdb"])
def test_each_model_gets_the_assembly_that_it_fits_best(score_models, suffix):
    first, second = get_dimer(), perturb_chains(get_dimer(70), 2, 0)
    structure = read_entry(first + second)
    declare_assembly(structure, "1", "AB", [np.eye(4)])
    declare_assembly(structure, "2", "CD", [np.eye(4)])
    native = write_entry(structure, Path(f"native{suffix}"))
    table = score_models(native, write_named_chains("one.pdb", first), write_named_chains("two.pdb", second))
    for model, assembly in (("one", 1), ("two", 2)):
        assert_perfect(table.loc[model])
        assert f"biological assembly {assembly}, the best fit of 2" in table.loc[model, "notes"]


def test_a_run_stores_each_selection_and_each_reference(cli):
    first, second = get_dimer(), perturb_chains(get_dimer(70), 2, 0)
    structure = read_entry(first + second)
    declare_assembly(structure, "1", "AB", [np.eye(4)])
    declare_assembly(structure, "2", "CD", [np.eye(4)])
    write_named_chains("data/T/models/one.pdb", first)
    write_named_chains("data/T/models/two.pdb", second)
    write_entry(structure, Path("data/T/native.cif"))
    cli("label", "dataset=folder", "dataset.path=data")
    assert harness.sql("out", "from reference_selections order by model").to_numpy().tolist() == [
        ["T", "one", "native.cif", "2×A", "1", "A B", 2],
        ["T", "two", "native.cif", "2×A", "2", "C D", 2],
    ]
    stored = harness.sql("out", "select model, chain from labels join other_natives on native = file")
    assert stored.to_numpy().tolist() == [["two", "C D"]]


def test_a_product_of_operators_applies_its_last_factor_first(cli):
    chain, shift = build_ring(*get_chain("2SDF"), 2)[0], np.eye(4)
    shift[0, 3] = -5
    structure = read_entry([(chain[0], chain[1] + [5, 0, 0])])
    declare_assembly(structure, "1", "A", [np.eye(4), TWOFOLD, shift])
    document = structure.make_mmcif_document()
    document[0].find_values("_pdbx_struct_assembly_gen.oper_expression")[0] = "'(1-2)(3)'"
    document.write_file("native.cif")
    assert_perfect(
        harness.compare("native.cif", write_named_chains("m.pdb", build_ring(*get_chain("2SDF"), 2))).iloc[0]
    )


def test_the_assemblies_of_a_gemmi_structure_are_used(cli):
    chains = build_ring(*get_chain("2SDF"), 2)
    structure = read_entry(chains[:1])
    declare_assembly(structure, "1", "A", [np.eye(4), TWOFOLD])
    scores = harness.Scorer(structure)(write_named_chains("model.pdb", chains))
    assert scores["dockq"] == pytest.approx(1, abs=1e-3)
    assert scores.notes == ("scored against the native's biological assembly 1",)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("CHAINS: A", "CHAINS: A, Q", "the file has no chain Q"),
        ("-1.000000", "-2.000000", "an operator's matrix is not a rotation"),
        ("BIOMT3", "XXXXXX", "an operator does not consist of three rows"),
    ],
)
def test_an_assembly_that_cannot_be_built_is_reported(score_models, old, new, cause):
    chains = build_ring(*get_chain("2SDF"), 2)
    structure = read_entry(chains[:1])
    declare_assembly(structure, "1", "A", [np.eye(4), TWOFOLD])
    native = write_entry(structure, Path("native.pdb"))
    native.write_text(native.read_text().replace(old, new))
    notes = score_models(native, write_named_chains("model.pdb", chains)).loc["model", "notes"]
    assert f"assembly 1 cannot be built: {cause}" in notes
    assert "no assembly or connected set of the native has all 2 chains" in notes
    with pytest.raises(harness.InputError, match=cause):
        harness.compare(native, "model.pdb", assembly=1)


def write_models_in_one_file(path, chains):
    blocks = [
        [f"MODEL {number:8}", *build_atom_lines(*chain), "ENDMDL"] for number, chain in enumerate(chains, start=1)
    ]
    return write_lines(path, [line for block in blocks for line in block])


def test_the_models_of_a_pdb1_file_are_one_assembly(score_models):
    chains = build_ring(*get_chain("2SDF"), 3)
    model, assembly_file = write_named_chains("model.pdb", chains), write_models_in_one_file("entry.pdb1", chains)
    assert_perfect(score_models(assembly_file, model).loc["model"])
    assert_perfect(score_models(model, assembly_file).loc["entry"])


def test_the_models_of_an_ensemble_are_no_assembly(score_models):
    sequence, coordinates = get_chain("2SDF")
    native = write_models_in_one_file("native.pdb", [(sequence, coordinates), (sequence, 1.02 * coordinates + 30)])
    row = score_models(native, write_named_chains("model.pdb", [(sequence, coordinates)] * 2)).loc["model"]
    assert row["chains"] in ("A:A", "A:B")


@pytest.mark.parametrize("has_sequence", [False, True])
@pytest.mark.parametrize("offset", [26, 90])
def test_one_of_several_copies_in_a_crystal_is_the_reference(score_models, offset, has_sequence):
    chains = get_dimer() + perturb_chains(get_dimer(np.array([0, offset, 0])), 1, 0)
    native, model = write_named_chains("native.pdb", chains), write_named_chains("model.pdb", chains[2:])
    row = score_models(native, model, sequence=":".join([chains[0][0]] * 2) if has_sequence else None).loc["model"]
    assert_perfect(row)
    assert row["chains"] == "C:A D:B"


def test_a_wrong_model_is_scored_against_chains_in_contact(score_models):
    chains = build_ring(*get_chain("2SDF"), 8)
    native, model = write_named_chains("native.pdb", chains), write_named_chains("model.pdb", chains[::4])
    assert score_models(native, model).loc["model", "dockq"] < 0.1


def test_chain_mapping_selects_the_chains_where_the_connected_sets_are_too_many(cli, monkeypatch):
    monkeypatch.setattr("harness.target.reference.connected_sets._MAX_VISITED_SETS", 0)
    chains = perturb_chains(build_ring(*get_chain("2SDF"), 8), 0.5, 0)
    models = [
        write_named_chains("arc.pdb", chains[3:6]),
        write_named_chains("apart.pdb", perturb_chains(chains[:3], 60, 0)),
    ]
    table = harness.compare(write_named_chains("native.pdb", chains), models).set_index("model")
    assert_perfect(table.loc["arc"])
    assert table.loc["arc", "chains"] == "D:A E:B F:C"
    assert table.loc["apart", "dockq"] < 0.23


def test_the_most_similar_copy_is_the_reference_of_one_chain(score_models):
    (sequence, first), (_, second) = get_dimer()
    native = write_named_chains("native.pdb", [(sequence, first), (sequence[4:], second[4:])])
    row = score_models(native, write_named_chains("model.pdb", [(sequence[4:], second[4:])]), sequence=sequence)
    assert_perfect(row.loc["model"], GLOBAL_SCORES)


@settings(max_examples=10)
@given(seed=st.integers(0, 10**6), copies=st.integers(2, 4), size=st.sampled_from([0.5, 3, 30]))
def test_removing_a_chain_never_improves_a_row(tmp_path_factory, seed, copies, size):
    directory = tmp_path_factory.mktemp("removed")
    chains = [*build_ring(*get_chain("2SDF"), copies), get_chain("1ADZ", np.array([0, 0, 18]))]
    model = perturb_chains(chains, size, seed)
    write_named_chains(directory / "models/complete.pdb", model)
    for index in range(len(model)):
        write_named_chains(directory / f"models/{index}.pdb", model[:index] + model[index + 1 :])
    table = harness.compare(write_named_chains(directory / "n.pdb", chains), directory / "models").set_index("model")
    scores = table[["coverage", "gdt_ts", "tm_score", "lddt", "ilddt", "dockq", "dockq_wave"]]
    assert (table["coverage"].drop("complete") < 0.9).all()
    # The chain mapping maximises QS-global, so another score can move slightly where the mapping changes.
    assert (scores.drop("complete") <= scores.loc["complete"] + 0.01).all(axis=None)


def test_a_predictor_that_omits_a_chain_does_not_rank_first(cli):
    write_named_chains("natives/hpv.pdb", get_dimer())
    model = perturb_chains(get_dimer(), 2, 0)
    write_named_chains("full/hpv.pdb", model)
    for name in ("half", "other_half"):
        write_named_chains(f"{name}/hpv.pdb", model[:1])
    cli("evaluate", "dataset=predictions", "dataset.path=[full,half,other_half]", "dataset.natives=natives")
    labels = harness.sql("out", "select coverage, gdt_ts from labels order by model")
    assert labels["coverage"].tolist() == [1, 0.5, 0.5]
    assert labels["gdt_ts"][0] > labels["gdt_ts"][1] == pytest.approx(0.5)
    assert len(harness.sql("out", "from chains")) == 2


def test_a_chain_that_the_native_lacks_changes_no_other_row(score_models):
    chains = get_dimer()
    native, single = write_named_chains("native.pdb", chains[:1]), write_named_chains("single.pdb", chains[:1])
    table = score_models(native, single, write_named_chains("dimer.pdb", chains))
    assert table["coverage"].tolist() == [1, 1]
    assert "chain B not scored" in table.loc["dimer", "notes"]


def test_a_misplaced_file_does_not_set_the_composition(cli):
    short, long = get_chain("2SDF"), get_chain("1CRJ", 25)
    native = write_named_chains("native.pdb", [short, long])
    models = [write_named_chains(f"{index}.pdb", [chain]) for index, chain in enumerate([short, short, long])]
    statuses = harness.compare(native, models)["status"].tolist()
    assert statuses == ["ok", "ok", "none of its chains matches the native's A, which is the target"]


def write_fused_chains(path, chains):
    sequence, coordinates = "".join(chain[0] for chain in chains), np.concatenate([chain[1] for chain in chains])
    return write_named_chains(path, [(sequence, coordinates)])


@pytest.mark.parametrize("fused_side", ["model", "native", "sequence"])
def test_a_fused_chain_scores_as_its_molecules(score_models, fused_side):
    peptide = "WYHCM", get_chain("5EEP", np.array([0, 0, -16]))[1][:5, :5]
    peptide = peptide[0], np.pad(peptide[1], ((0, 0), (0, 9), (0, 0)), constant_values=np.nan)
    chains = [*build_ring(*get_chain("2SDF"), 2), get_chain("1ADZ", np.array([0, 0, 18])), peptide]
    model, sequence = (
        perturb_chains(chains, 1, 0),
        ":".join(chain[0] for chain in chains) if fused_side == "sequence" else None,
    )
    expected = harness.compare(write_named_chains("n.pdb", chains), write_named_chains("m.pdb", model)).iloc[0]
    native = write_fused_chains("fused.pdb", chains) if fused_side != "model" else "n.pdb"
    row = score_models(
        native, write_fused_chains("model.pdb", model) if fused_side != "native" else "m.pdb", sequence=sequence
    )
    names = GLOBAL_SCORES + INTERFACE_SCORES
    assert row.iloc[0][names].tolist() == pytest.approx(expected[names].tolist(), abs=1e-5)
    assert "holds 4 molecules" in row.iloc[0]["notes"]


def test_a_linker_between_fused_molecules_is_dropped(score_models):
    first, second = get_dimer()
    linker = "GGGGS" * 3, to_residue_coordinates(np.linspace(first[1][-1, 1], second[1][0, 1], 17)[1:-1])
    model = write_fused_chains("model.pdb", [first, linker, second])
    row = score_models(write_named_chains("native.pdb", [first, second]), model).loc["model"]
    assert_perfect(row)
    assert "split into residues 1-99, 115-213" in row["notes"]


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_cleaved_native_scores_as_one_chain(score_models, native, order):
    pieces = [(native.sequence[rows], native.coordinates[rows]) for rows in (slice(40), slice(40, None))]
    coordinates = native.coordinates.copy()
    coordinates[:40] += np.random.default_rng(0).normal(0, 9, (40, 1, 3))
    model = write_named_chains("model.pdb", [(native.sequence, coordinates)])
    expected = harness.compare(write_fused_chains("complete.pdb", pieces), model).loc[0, GLOBAL_SCORES].tolist()
    row = score_models(write_named_chains("cleaved.pdb", [pieces[index] for index in order]), model).loc["model"]
    assert row[GLOBAL_SCORES].tolist() == pytest.approx(expected, abs=1e-5)
    assert row["gdt_ts"] < 0.7
    assert "were joined" in row["notes"]


def test_fragments_are_joined_within_each_copy(score_models):
    chains = get_dimer()
    heads, tails = (
        [(sequence[rows], atoms[rows]) for sequence, atoms in chains] for rows in (slice(40), slice(40, 99))
    )
    complete, cleaved = (
        write_named_chains("complete.pdb", chains),
        write_named_chains("cleaved.pdb", heads + tails[::-1]),
    )
    assert_perfect(score_models(cleaved, complete).loc["complete"])
    assert_perfect(score_models(complete, cleaved).loc["cleaved"])


def test_a_model_in_domains_does_not_split_the_native(score_models, native):
    domains = [(native.sequence[:40], native.coordinates[:40]), (native.sequence[40:], native.coordinates[40:] + 50)]
    complete = write_named_chains("native.pdb", [(native.sequence, native.coordinates)])
    row = score_models(complete, write_named_chains("model.pdb", domains)).loc["model"]
    assert (row["chains"], row["coverage"], row["gdt_ts"]) == ("A:A+B", 1, pytest.approx(59 / 99))


def test_a_repeat_is_not_split_into_the_natives_copies(score_models):
    trace = to_residue_coordinates(make_random_walk(36, 3))
    native = write_named_chains("native.pdb", [("NANP" * 3, trace[:12]), ("NANP" * 3, trace[:12] + 4)])
    row = score_models(native, write_named_chains("model.pdb", [("NANP" * 9, trace)])).loc["model"]
    assert (len(row["chains"].split()), row["gdt_ts"]) == (1, 1)


@pytest.mark.parametrize(
    ("entity", "chain", "is_match"),
    [
        ("LLFGYPVAV", "LLFGYPVYV", True),
        ("LLFGYPVAV", "LAFGYPVYV", True),
        ("LLFGYPVAV", "LAFGWPVYV", False),
        ("LLFG", "LAFW", False),
        ("GSDERKLLFGYPVAVTTNQEDRKS", "LLFGYPVYV", True),
        ("GSDERKLLFGYPVAVTTNQEDRKS", "LWFWY", False),
        ("GATTACAGATTACA", "gattacagattaca", False),
    ],
)
def test_short_sequences_match_with_up_to_two_substitutions(entity, chain, is_match):
    entities = Entity.from_sequence(entity), Entity.from_sequence(chain)
    assert compute_placement(*entities).is_accepted == is_match
    assert not compute_placement(*entities, MatchRules(identity=0.9)).is_accepted


@pytest.mark.parametrize("chain_id", ["A1", "binder"])
def test_a_long_chain_id_that_shifts_the_columns_is_read(score_models, chain_id):
    native = write_named_chains("native.pdb", get_dimer())
    lines = [
        line[:21] + chain_id + line[22:] if line[21:22] == "A" else line for line in native.read_text().split("\n")
    ]
    row = score_models(native, write_lines("model.pdb", lines)).loc["model"]
    assert_perfect(row)
    assert row["chains"] == f"A:{chain_id} B:B"


@pytest.mark.parametrize("fragment_count", [4, 40])
@pytest.mark.parametrize("rows", [slice(35), slice(32, 67), slice(20, 99)])
def test_fragments_never_shorten_a_complete_model(native, rows, fragment_count):
    numbers = np.arange(1, 100)
    complete = Chain("A", native.sequence, numbers, native.coordinates, native.bfactors, numbers)
    models = [[complete.select_residues(numbers[rows] - 1)]] * fragment_count + [[complete]]
    assert infer_layout(models).sequence == native.sequence


def list_public_entries(shared, tmp_path):
    shutil.unpack_archive(shared / "formats/structures.tar.xz", tmp_path)
    raw_entries = [*shared.glob("ligand-poses/natives/*"), *shared.parent.glob("faults/*/native.cif.gz")]
    return sorted([*raw_entries, *(path for path in tmp_path.glob("????.*") if path.suffix in (".cif", ".pdb"))])


def test_a_model_built_from_any_declared_assembly_of_a_public_entry_scores_1(shared, tmp_path):
    rows = []
    for path in list_public_entries(shared, tmp_path):
        is_xz = path.suffix == ".xz"
        entry = gemmi.read_structure_string(lzma.open(path).read()) if is_xz else gemmi.read_structure(str(path))  # noqa: SIM115
        entry.setup_entities()
        for assembly in entry.assemblies:
            chains = build_assembly_chains(entry, assembly)
            forms = [(".cif", False), (".pdb", False), (".cif", True)][: 3 if len(chains) > 1 else 1]
            for suffix, is_fused in forms:
                model = write_model(chains, tmp_path / f"model{suffix}", len(rows), is_fused)
                rows.append(harness.compare(path, model).assign(entry=path.name, chain_count=len(chains)))
    table = pd.concat(rows).set_index("entry")
    assert (table.index.nunique() > 40, (table["chain_count"] > 1).sum() > 25) == (True, True)
    assert (table["chains"].str.count(":") == table["chain_count"]).all()
    assert table.index[table[GLOBAL_SCORES + INTERFACE_SCORES].min(axis=1) < 0.998].tolist() == []
