"""Residue names, substituted segments, repeats and padding, through `compare` and through a run."""

import io
from compression import zstd
from pathlib import Path

import numpy as np
import pytest
from biotite.structure.io import pdb, pdbx
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.protein.layout import Entity
from harness.protein.placement import MatchRules, compute_placement
from tests.support.assemblies import build_atom_lines, write_lines
from tests.support.data import make_random_walk, read_sample_native, to_residue_coordinates

SCORES = ["coverage", "gdt_ts", "tm_score", "rmsd", "lddt", "lddt_ca"]
PERFECT = pytest.approx([1, 1, 1, 0, 1, 1], abs=1e-3)


@pytest.fixture(params=["compare", "run"])
def score_model(request, cli):
    """Return a function that gives the scores of one model, or its error message."""

    def score_lines(native, model, **options):
        write_lines("data/T/native.pdb", native)
        write_lines("data/T/models/m.pdb", model)
        if request.param == "compare":
            row = harness.compare("data/T/native.pdb", "data/T/models", **options).iloc[0]
            return row[SCORES].tolist() if row["status"] == "ok" else row["status"]
        result = cli("label", "dataset=folder", "dataset.path=data", *(f"{k}={v}" for k, v in options.items()))
        labels = harness.sql("out", "from labels")
        return labels.loc[0, SCORES].tolist() if len(labels) else result.err

    return score_lines


@pytest.fixture(scope="module")
def lines(native):
    return build_atom_lines(native.sequence, native.coordinates)


def rename_residues(lines, **names):
    return [f"{line[:17]}{names.get(line[17:20], line[17:20]):<4}{line[21:]}" for line in lines]


def substitute_residues(sequence, start, stop):
    """Substitute every residue of `sequence[start:stop]`."""
    other = sequence.translate(str.maketrans("ACDEFGHIKLMNPQRSTVWY", "DEFGHIKLMNPQRSTVWYAC"))
    return sequence[:start] + other[start:stop] + sequence[stop:]


def extract_backbone(structure):
    return np.where(np.arange(14)[:, None] < 4, structure.coordinates, np.nan)


@pytest.mark.parametrize(
    "names",
    [
        {"LYS": "LYSH", "ASP": "ASPH", "HIS": "HISE", "CYS": "CYS2", "PRO": "NPRO"},
        {"HIS": "HID", "CYS": "CYX", "GLU": "GLH", "LYS": "LYN", "PHE": "CPHE"},
        {"HIS": "HSD", "LYS": "LSN", "GLU": "GLUP"},
        {"LEU": "DLE", "TRP": "DTR", "LYS": "DLY", "ARG": "DAR"},
        {"SER": "SEP", "THR": "TPO", "TYR": "PTR", "LYS": "MLY", "CYS": "CSO", "PRO": "HYP"},
    ],
)
def test_other_names_of_a_residue_keep_its_side_chain(score_model, lines, names):
    assert score_model(lines, rename_residues(lines, **names)) == PERFECT


def test_a_chain_id_of_two_letters_is_no_part_of_the_name(score_model, native, lines):
    assert score_model(lines, build_atom_lines(native.sequence, native.coordinates, "AA")) == PERFECT
    other = read_sample_native("1CRJ")
    assert "not the target's" in score_model(lines, build_atom_lines(other.sequence, other.coordinates, "AA"))


def test_caps_water_ions_and_ligands_are_neither_residues_nor_errors(score_model, lines):
    x, y, z = (float(lines[-1][column : column + 8]) for column in (30, 38, 46))
    others = [
        f"ATOM   9000  CA  NMA A 100    {x + 2:8.3f}{y:8.3f}{z:8.3f}",
        "HETATM*****  O   HOH A****      10.000  10.000  10.000",
        "ATOM  A0000  OW  SOL  A00F    ********  10.000  10.000",
        "HETATM 9003 CA    CA A   5      11.000  12.000  10.000",
        "HETATM 9004  C1  XYZ A   5         nan  12.000  10.000",
    ]
    assert score_model(lines + others, lines) == PERFECT
    assert score_model(lines, lines + others) == PERFECT


def test_an_unknown_residue_is_named_and_never_identical(tmp_path, lines):
    native = write_lines(tmp_path / "native.pdb", lines)
    partly_unknown = write_lines(tmp_path / "some.pdb", rename_residues(lines, TRP="W?X"))
    all_unknown = write_lines(tmp_path / "all.pdb", [f"{line[:17]}W?X{line[20:]}" for line in lines])
    table = harness.compare(native, [partly_unknown, all_unknown])
    assert "unknown residue type W?X" in table["notes"][0]
    assert table["lddt"][0] < 0.99
    assert "known type" in table["status"][1]


def test_a_chain_of_unknown_residues_is_never_selected(score_model, native, lines):
    unknown = build_atom_lines("X" * 99, to_residue_coordinates(make_random_walk(99, 0) + 60), "U")
    assert score_model(unknown + lines, lines) == PERFECT


def test_binary_cif_and_zstandard(tmp_path, pool, lines):
    native, model = (
        write_lines(tmp_path / "n.pdb", lines),
        "\n".join(build_atom_lines(pool.sequence, pool.coordinates[0])),
    )
    (tmp_path / "m").mkdir()
    (tmp_path / "m/plain.pdb").write_text(model)
    (tmp_path / "m/packed.pdb.zst").write_bytes(zstd.compress(model.encode()))
    binary = pdbx.BinaryCIFFile()
    pdbx.set_structure(binary, pdb.PDBFile.read(io.StringIO(model)).get_structure(1))
    pdbx.compress(binary).write(tmp_path / "m/binary.bcif")
    table = harness.compare(native, tmp_path / "m").set_index("model")[SCORES]
    assert list(table.index) == ["binary", "packed", "plain"]
    np.testing.assert_allclose(table, table.loc[["plain"] * 3], atol=1e-4)


@pytest.mark.parametrize(("start", "stop", "identity"), [(0, 40, "60%"), (35, 65, "70%"), (85, 99, "86%")])
def test_a_substituted_segment_lowers_identity_and_stays_aligned(score_model, native, lines, start, stop, identity):
    model = build_atom_lines(substitute_residues(native.sequence, start, stop), extract_backbone(native))
    assert f"{identity} identical" in score_model(lines, model)
    assert score_model(lines, model, identity=0.5)[:4] == pytest.approx([1, 1, 1, 0], abs=1e-3)


@given(start=st.integers(0, 90), size=st.integers(1, 9), shift=st.integers(-50, 50))
def test_substitutions_are_not_aligned_as_gaps(native, start, size, shift):
    changed = substitute_residues(native.sequence, start, start + size)
    chain = Entity.from_arrays(changed, "protein", np.arange(99) + shift, np.zeros(98))
    placement = compute_placement(Entity.from_sequence(native.sequence), chain, MatchRules())
    assert (placement.is_accepted, placement.positions.tolist()) == (True, list(range(99)))


def test_a_design_is_matched_by_position_or_number(score_model, native, lines):
    design = build_atom_lines("G" * 99, extract_backbone(native), numbers=np.arange(99) + 11)
    assert "not the target's" in score_model(design, lines)
    assert score_model(design, lines, match="position")[:4] == pytest.approx([1, 1, 1, 0], abs=1e-3)
    assert score_model(design, lines, match="number")[0] == pytest.approx(89 / 99)


@pytest.mark.parametrize("first", [15, 1, 115])
def test_a_repeat_is_aligned_by_its_coordinates(score_model, first):
    sequence, trace = "LEELKKA" * 8, to_residue_coordinates(make_random_walk(56, 3))
    native = build_atom_lines(sequence[14:49], trace[14:49], numbers=np.arange(35) + first)
    assert score_model(native, build_atom_lines(sequence, trace))[:4] == pytest.approx([1, 1, 1, 0], abs=1e-3)


def test_zeros_in_empty_slots_are_no_atoms(pool, native):
    expected = harness.compare(native.coordinates, pool.coordinates, sequence=pool.sequence)
    padded = (np.nan_to_num(values) for values in (native.coordinates, pool.coordinates))
    assert harness.compare(*padded, sequence=pool.sequence).equals(expected)


def test_a_run_does_not_crop_the_native_to_the_models(score_model, native, lines):
    half = build_atom_lines(native.sequence[:50], native.coordinates[:50])
    assert score_model(lines, half)[:2] == pytest.approx([50 / 99] * 2)


def build_variants(pool, native):
    """Build a complete model, two parts, a tagged copy, a mutant, a dimer and another protein."""
    sequence, model, other = pool.sequence, pool.coordinates[0], read_sample_native("2SDF")
    tag = to_residue_coordinates(model[0, 1] + make_random_walk(20, 1)[::-1])
    chains = {
        "complete": build_atom_lines(sequence, pool.coordinates[1], bfactors=np.linspace(50, 90, 99)),
        "start": build_atom_lines(sequence[:55], model[:55], bfactors=np.linspace(50, 90, 55)),
        "end": build_atom_lines(sequence[30:], model[30:], bfactors=np.linspace(50, 90, 69)),
        "tagged": build_atom_lines(
            "MGSSHHHHHHSSGLVPRGSH" + sequence, np.concatenate([tag, model]), bfactors=np.linspace(30, 90, 119)
        ),
        "mutant": build_atom_lines(
            substitute_residues(sequence, 40, 44), extract_backbone(native), bfactors=np.linspace(60, 90, 99)
        ),
        "unrelated": build_atom_lines(other.sequence, other.coordinates),
    }
    return chains | {"dimer": chains["complete"] + build_atom_lines(sequence, model + 40, "B")}


@pytest.mark.parametrize("seed", range(6))
def test_a_label_does_not_depend_on_the_other_models(cli, pool, native, lines, seed):
    variants = build_variants(pool, native)
    selected_names = np.random.default_rng(seed).choice(list(variants), 2 + seed % 4, replace=False)
    write_lines("data/T/native.pdb", lines)
    paths = [write_lines(f"data/T/models/{name}.pdb", variants[name]) for name in selected_names]
    cli("label", "dataset=folder", "dataset.path=data")
    labels = harness.sql("out", "from labels").set_index("model")
    assert sorted(labels.index) == sorted(set(selected_names) - {"unrelated"})
    for path in paths:
        if path.stem != "unrelated":
            expected = harness.compare("data/T/native.pdb", path)
            assert labels.loc[path.stem, SCORES].tolist() == pytest.approx(expected.loc[0, SCORES].tolist(), abs=1e-6)


@pytest.mark.parametrize("method", ["confidence", "qdistance_single", "qdistance_plus_single"])
def test_a_single_model_estimate_does_not_depend_on_the_other_models(cli, pool, native, method):
    variants = build_variants(pool, native)
    paths = [
        write_lines(f"data/T/models/{name}.pdb", variants[name]) for name in ("complete", "end", "start", "tagged")
    ]
    expected = [harness.assess(path, method=method)["score"][0] for path in paths]
    assert np.isfinite(expected).all()
    assert harness.assess(paths, method=method)["score"].tolist() == pytest.approx(expected, abs=1e-6)
    cli("predict", "dataset=folder", "dataset.path=data", f"methods=[{method}]")
    assert harness.sql("out", "from predictions order by model")["score"].tolist() == pytest.approx(expected, abs=1e-5)


def test_one_tagged_model_lowers_no_other_estimate(tmp_path, dataset, pool, native):
    tagged = write_lines(tmp_path / "z.pdb", build_variants(pool, native)["tagged"])
    untagged = write_lines(tmp_path / "twin/z.pdb", build_atom_lines(pool.sequence, pool.coordinates[0]))
    with_tag, without = (harness.assess([dataset / "1HPV/models", z], method="consensus") for z in (tagged, untagged))
    assert with_tag["score"].tolist() == pytest.approx(without["score"].tolist(), abs=1e-6)


@pytest.mark.parametrize("marked_by", ["name", "ranges"])
def test_a_domain_is_labelled_and_assessed_on_its_residues_only(cli, native, lines, marked_by):
    directory = Path("data", "T-D1" if marked_by == "name" else "T")
    model, confidence = native.coordinates.copy(), np.where(np.arange(99) < 60, 80 + np.arange(99) % 2 * 10, 20)
    model[60:] += np.random.default_rng(0).normal(0, 2, (39, 14, 3))
    write_lines(directory / "models/m.pdb", build_atom_lines(native.sequence, model, bfactors=confidence))
    write_lines(directory / "sequence.fasta", [native.sequence])
    write_lines(directory / "native.pdb", [line for line in lines if marked_by == "ranges" or int(line[22:26]) <= 60])
    if marked_by == "ranges":
        write_lines(directory / "domain.txt", ["1-60"])
    cli("predict", "dataset=folder", "dataset.path=data", "methods=[confidence]")
    assert harness.sql("out", "from labels").loc[0, SCORES].tolist() == PERFECT
    assert len(harness.sql("out", "select distinct residues, favoured, outliers, breaks, clashes from geometry")) == 1
    assert harness.sql("out", "from predictions")["score"].tolist() == pytest.approx([0.85])
