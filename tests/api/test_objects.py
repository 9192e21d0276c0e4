"""The Python interface on other libraries' structures and tensors."""

import gemmi
import numpy as np
import pandas as pd
import pytest
import torch
from Bio.PDB import PDBParser
from biotite.structure.io.pdb import PDBFile

import harness
from harness.protein.chemistry import ATOM_NAMES
from tests.support.assemblies import perturb_chains, read_protease_dimer, write_chains

# AlphaFold's order of atoms.
ATOM37 = (
    "N,CA,C,CB,O,CG,CG1,CG2,OG,OG1,SG,CD,CD1,CD2,ND1,ND2,OD1,OD2,SD,CE,CE1,CE2,CE3,NE,NE1,NE2,OE1,OE2,CH2,NH1,NH2,OH,"
    "CZ,CZ2,CZ3,NZ,OXT"
)
LOADERS = {
    "biopython": lambda path: PDBParser(QUIET=True).get_structure("", path),
    "biopython model": lambda path: PDBParser(QUIET=True).get_structure("", path)[0],
    "gemmi": lambda path: gemmi.read_structure(str(path)),
    "biotite": lambda path: PDBFile.read(path).get_structure(model=1, extra_fields=["b_factor"]),
    "biotite stack": lambda path: PDBFile.read(path).get_structure(),
}


def get_float_values(table):
    return table.select_dtypes(float).to_numpy()


def to_atom37(sequence, coordinates):
    """Return (L, 37, 3) coordinates with zeros for absent atoms, and the (L, 37) mask."""
    atom37, names = np.zeros((len(sequence), 37, 3)), ATOM37.split(",")
    for row, letter in enumerate(sequence):
        for slot, name in enumerate(filter(None, ATOM_NAMES[letter])):
            atom37[row, names.index(name)] = coordinates[row, slot]
    return atom37, atom37.any(axis=2)


@pytest.fixture
def files(tmp_path):
    sequence, *atoms = read_protease_dimer()
    chains = [(sequence, coordinates) for coordinates in atoms]
    return [
        write_chains(tmp_path / name, dict(zip("AB", file_chains, strict=True)))
        for name, file_chains in (("native.pdb", chains), ("model.pdb", perturb_chains(chains, 2, 0)))
    ]


@pytest.mark.parametrize("library", LOADERS)
def test_a_structure_scores_as_its_file_does(files, library):
    native, model = map(LOADERS[library], files)
    table = harness.compare(native, {"mine": model})
    assert table["model"].tolist() == ["mine"]
    assert get_float_values(table) == pytest.approx(get_float_values(harness.compare(*files)), abs=1e-5)
    estimates = harness.assess([native, model], method="consensus")["score"]
    assert estimates.tolist() == pytest.approx(harness.assess(files, method="consensus")["score"].tolist())


def test_atom37_atom14_and_tensors_agree(native, pool):
    models, expected = (
        pool.coordinates[:1],
        harness.compare(native.coordinates, pool.coordinates[:1], sequence=pool.sequence),
    )
    atom37, mask = to_atom37(pool.sequence, np.nan_to_num(models[0]))
    padded = np.where(mask[..., None], atom37, 7.0)
    for model, options in [
        (atom37, {}),
        (padded, {"mask": mask}),
        ((torch.tensor(padded, requires_grad=True), torch.tensor(mask)), {}),
        (torch.tensor(padded[None]), {"mask": torch.tensor(mask[None]).float()}),
        (torch.tensor(np.nan_to_num(models)), {}),
    ]:
        table = harness.compare(native.coordinates, model, sequence=pool.sequence, **options)
        assert get_float_values(table) == pytest.approx(get_float_values(expected), abs=1e-5)


@pytest.mark.parametrize("slots", [[0, 1, 2], [0, 1, 2, 3], [0, 1, 2, 4], [0, 1, 2, 4, 3]])
def test_a_backbone_in_either_order(native, slots):
    backbone = np.where(np.isin(np.arange(14), slots)[:, None], native.coordinates, np.nan)
    tables = [
        harness.compare(native.coordinates, model, sequence=native.sequence) for model in (backbone[:, slots], backbone)
    ]
    assert get_float_values(tables[0]) == pytest.approx(get_float_values(tables[1]))


def test_masked_residues_are_absent(native):
    trace, mask = native.coordinates[:, 1], np.arange(99) < 66
    model = np.where(mask[:, None], trace, 0)
    assert harness.compare(trace, model, mask=mask)["gdt_ts"][0] == pytest.approx(2 / 3)
    assert harness.compare(model, trace, native_mask=mask)["gdt_ts"][0] == 1


def test_a_scorer_gives_what_compare_gives(native, pool, files):
    scorer = harness.Scorer(native.coordinates, sequence=pool.sequence)
    table = harness.compare(native.coordinates, pool.coordinates, sequence=pool.sequence)
    pd.testing.assert_frame_equal(scorer.compare(pool.coordinates), table)
    for model, (_, row) in zip(pool.coordinates, table.iterrows(), strict=True):
        # If lDDT is the first score accessed, a separate kernel computes it.
        assert [scorer(model)[name] for name in ("lddt", "lddt_ca")] == pytest.approx(
            row[["lddt", "lddt_ca"]].tolist(), abs=1e-5
        )
        assert dict(scorer(model)) == pytest.approx(row[list(scorer(model))].to_dict(), abs=1e-5, nan_ok=True)
    dimer, row = harness.Scorer(files[0])(files[1]), harness.compare(*files).squeeze()
    assert (dimer["lddt"], dimer["dockq"]) == pytest.approx((row["lddt"], row["dockq"]), abs=1e-5)
    assert dimer.chains == row["chains"]


@pytest.mark.parametrize(
    "invalid_input", [3, None, b"ATOM", pd.DataFrame({"x": [1.0]}), [object()], {"a": 1.5}, np.zeros(5)]
)
def test_an_invalid_type_raises_an_input_error(files, invalid_input):
    for call in (
        lambda: harness.compare(files[0], invalid_input),
        lambda: harness.compare(invalid_input, files[1]),
        lambda: harness.assess(invalid_input),
    ):
        with pytest.raises(harness.InputError, match=r"must be a path|have a shape"):
            call()
