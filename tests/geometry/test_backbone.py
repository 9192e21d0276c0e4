import io
import subprocess

import numpy as np
import pandas as pd
import pytest
from Bio.PDB import PDBParser, PPBuilder
from Bio.PDB.vectors import calc_dihedral

from harness.geometry import ramachandran
from harness.geometry.secondary import assign_secondary_structure
from harness.geometry.stability import compute_stability
from harness.geometry.surface import compute_residue_areas
from harness.geometry.torsions import build_backbone, compute_backbone_torsions, compute_bond_geometry, expand_backbone
from harness.pretrained.corpus import read_corpus
from harness.protein.chemistry import encode_sequence
from tests.support.data import format_structure, read_archive, read_pool, read_sample_native, require_program


def test_torsions_equal_biopython(native):
    parsed = PDBParser(QUIET=True).get_structure("", io.StringIO(format_structure(native.sequence, native.coordinates)))
    (peptide,) = PPBuilder().build_peptides(parsed)
    atoms = [[residue[name].get_vector() for name in ("N", "CA", "C")] for residue in peptide]
    omega = [np.nan] + [calc_dihedral(*atoms[i - 1][1:], *atoms[i][:2]) for i in range(1, len(atoms))]
    expected = np.column_stack([np.array(peptide.get_phi_psi_list(), float), omega])
    np.testing.assert_allclose(
        np.degrees(compute_backbone_torsions(native.coordinates)), np.degrees(expected), atol=0.01
    )


def test_coordinates_to_torsions_and_back(native):
    from scipy.spatial.transform import Rotation

    backbone = native.coordinates[:, :3].astype(float)
    rebuilt = build_backbone(compute_backbone_torsions(backbone), *compute_bond_geometry(backbone))
    first, second = (points.reshape(-1, 3) - points.mean(axis=(0, 1)) for points in (backbone, rebuilt))
    assert np.abs(Rotation.align_vectors(first, second)[0].apply(second) - first).max() < 0.01


def test_cis_peptides_twists_breaks_and_clashes_are_counted():
    sequence = "AAAAPAAAAAAAAAAA"
    torsions = np.tile([-120.0, 130, 180], (16, 1))
    torsions[4], torsions[8, 2], torsions[11, 2] = [-70, 150, 10], -5, 120
    model = expand_backbone(sequence, build_backbone(np.radians(torsions)))
    model[14:] += 30
    checks = compute_stability(encode_sequence(sequence), model[None], np.zeros(len(sequence))).checks
    assert [checks[name][0] for name in ("cis_prolines", "cis_others", "twisted", "breaks")] == [1, 1, 1, 1]
    assert checks["largest_omega_departure"][0] == pytest.approx(60, abs=0.01)
    assert checks["omega_departure"][0] == pytest.approx(75 / 14, abs=0.01)
    model[15, 4] = model[0, 4] + 0.5
    assert (
        compute_stability(encode_sequence(sequence), model[None], np.zeros(len(sequence))).checks["clashes"][0]
        == checks["clashes"][0] + 2
    )


def test_an_isolated_atom_has_the_area_of_a_full_sphere():
    model = np.full((1, 14, 3), np.nan)
    model[0, 1] = 0
    assert compute_residue_areas(model)[0] == pytest.approx(4 * np.pi * (1.87 + 1.4) ** 2, rel=1e-5)


def parse_dssp(text):
    lines = [line for line in text.split("#  RESIDUE")[1].splitlines()[1:] if line[13] != "!"]
    return np.array(
        [(int(line[5:10]) - 1, (line[16] in "HGI") + 2 * (line[16] in "EB"), int(line[34:38])) for line in lines]
    )


def compute_dssp_agreement(cases):
    actual, expected = [], []
    for sequence, model, text in cases:
        rows = parse_dssp(text)
        actual.append(
            np.column_stack(
                [assign_secondary_structure(encode_sequence(sequence), model), compute_residue_areas(model)]
            )[rows[:, 0]]
        )
        expected.append(rows[:, 1:])
    actual, expected = np.concatenate(actual), np.concatenate(expected)
    return (actual[:, 0] == expected[:, 0]).mean(), np.corrcoef(actual[:, 1], expected[:, 1])[0, 1]


def test_against_published_dssp_files(shared):
    pool, files = read_pool(shared / "casp-pools/T0865"), read_archive(shared / "formats/T0865-dssp-rosetta.tar.xz")
    models_with_dssp = zip(pool.coordinates, (files.get(f"dssp/{name}.dssp") for name in pool.names), strict=True)
    state_agreement, area_correlation = compute_dssp_agreement(
        (pool.sequence, model, text.decode()) for model, text in models_with_dssp if text
    )
    assert state_agreement >= 0.95
    assert area_correlation >= 0.98


def test_sheets_against_dssp(tmp_path):
    cases = []
    for native in map(read_sample_native, ("1HPV", "2SDF", "5EEP", "1CRJ")):
        header = "HEADER    TEST\nCRYST1    1.000    1.000    1.000  90.00  90.00  90.00 P 1           1\n"
        (tmp_path / "in.pdb").write_text(header + format_structure(native.sequence, native.coordinates))
        command = [require_program("mkdssp"), "--output-format=dssp", tmp_path / "in.pdb"]
        cases.append((native.sequence, native.coordinates, subprocess.check_output(command, text=True)))
    state_agreement, area_correlation = compute_dssp_agreement(cases)
    assert state_agreement >= 0.95
    assert area_correlation >= 0.98


def test_regions_agree_with_top8000_on_the_test_natives(shared):
    files, grids = read_archive(shared / "reference/top8000-ramachandran.tar.xz"), np.zeros((6, 180, 180))
    for grid, name in zip(
        grids, ["general-noGPIVpreP", "gly-sym", "cispro", "transpro", "prepro-noGP", "ileval-nopreP"], strict=True
    ):
        phi, psi, values = np.loadtxt(io.BytesIO(files[f"rama8000-{name}.data"])).T
        grid[(phi + 179).astype(int) // 2, (psi + 179).astype(int) // 2] = values
    agreements = []
    for entry in read_corpus(
        [shared / "casp-pools", shared / "casp15-predictors", shared / "proteinnet/casp7-testing-six.txt.gz"]
    ):
        types, torsions = (
            encode_sequence(entry.structure.sequence),
            compute_backbone_torsions(entry.structure.coordinates),
        )
        actual = ramachandran.assign_regions(types, torsions)
        agreements += (actual == ramachandran.assign_regions(types, torsions, grids))[actual >= 0].tolist()
    print(f"agreement {np.mean(agreements):.4f} on {len(agreements)} residues")
    assert np.mean(agreements) >= 0.97


def test_the_favoured_fraction_correlates_with_casp(shared):
    official = pd.read_csv(shared / "casp-pools/official.csv").set_index(["target", "model"]).rama_favoured
    actual = {}
    for pool in (read_pool(shared / "casp-pools" / target) for target in official.index.unique("target")):
        fractions = compute_stability(
            encode_sequence(pool.sequence), pool.coordinates, np.zeros(len(pool.sequence))
        ).checks["favoured"]
        actual |= {(pool.target, name): share for name, share in zip(pool.names, fractions, strict=True)}
    print(f"r {pd.Series(actual).corr(official):.4f}")
    assert pd.Series(actual).corr(official) >= 0.97
