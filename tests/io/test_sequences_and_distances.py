import io

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from harness.errors import InputError
from harness.io.distances import read_distances
from harness.io.fasta import read_composition
from harness.io.files import DiskFile
from harness.io.msa import read_msa
from harness.io.profiles import read_profile
from harness.protein.chemistry import decode_sequence
from tests.support.data import make_memory_file, make_random_walk


def make_npz_file(**arrays):
    content = io.BytesIO()
    np.savez(content, **arrays)
    return make_memory_file(content.getvalue(), "distances.npz")


def make_trrosetta_distogram():
    dist = np.zeros((3, 3, 37), np.float32)
    dist[..., 0] = 1
    dist[0, 1, [0, 8, 16]] = dist[1, 0, [0, 8, 16]] = 0.2, 0.6, 0.2  # 5.75 and 9.75 Å
    dist[0, 2, [0, 8]] = dist[2, 0, [0, 8]] = 0.5, 0.5
    return dist


@pytest.mark.parametrize("shift", [0, -1], ids=["no contact first", "no contact last"])
def test_the_mean_is_over_near_bins_and_a_likely_far_pair_is_far(shift):
    distogram = read_distances(make_npz_file(dist=np.roll(make_trrosetta_distogram(), shift, axis=2)), "AAA")
    assert (distogram.mean[0, 1], distogram.mode[0, 1], distogram.compute_probability_below(8)[0, 1]) == pytest.approx(
        (6.75, 5.75, 0.6)
    )
    assert distogram.mean[0, 2] == np.inf


@pytest.mark.parametrize("key", ["distogram", "logits"])
def test_alphafold_logits(key):
    logits = np.full((2, 2, 64), -30, np.float16)
    logits[..., 10] = 5
    edges = {"bin_edges": np.linspace(2.3125, 21.6875, 63)} if key == "logits" else {}
    assert read_distances(make_npz_file(**{key: logits}, **edges)).mean[0, 1] == pytest.approx(2.3125 + 9.5 * 0.3125)


def test_rr_of_each_kind():
    contacts = read_distances(make_memory_file("PFRMAT RR\nMODEL 1\nACDE\n1 4 0 8 0.7\nEND\n", "T1RR001_1"))
    assert not contacts.has_distances
    assert contacts.compute_probability_below(8)[[3, 0], [0, 1]] == pytest.approx([0.7, 0])
    assert read_distances(make_memory_file("1 3 6 7.4 1.0\n1 4 9 10 1\n", "a.rr"), "ACDE").mean[2, 0] == pytest.approx(
        6.7
    )
    binned = read_distances(make_memory_file("RMODE 2\n1 3 0.6 0 0.3 0.3 0.2 0 0 0 0 0 0.2\n", "a.rr"), "ACD")
    assert (binned.compute_probability_below(8)[0, 2], binned.mean[0, 2], binned.mean[0, 1]) == pytest.approx(
        (0.6, 6.75, np.inf)
    )


def test_a_matrix_keeps_its_distances_but_not_its_ceiling():
    distances = cdist(make_random_walk(60, 0), make_random_walk(60, 0)) * 1.5
    is_near = (distances > 3) & (distances < 13)
    for matrix in (distances, np.triu(distances), np.minimum(distances, 16)):
        mean = read_distances(make_memory_file("\n".join(",".join(map(str, row)) for row in matrix), "d.txt")).mean
        np.testing.assert_allclose(mean[is_near], distances[is_near], atol=1e-3)
        assert np.isinf(mean[distances > 20]).all()


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (make_npz_file(dist=make_trrosetta_distogram()), "for 3 residues, but the target has 4"),
        (make_npz_file(dist=np.array([{}], object)), "not an array of numbers"),
        (make_npz_file(other=np.zeros(3)), "no array named dist"),
        (make_npz_file(dist=np.ones((4, 4, 5)) / 5), "5 bins"),
        (make_memory_file(b"x", "result.pkl"), "pickle"),
        (make_memory_file("0 2 0 8 0.5", "a.rr"), "between 1 and 4"),
        (make_memory_file("WWWW\n1 2 0 8 0.5", "a.rr"), "not the target's"),
    ],
)
def test_invalid_distances_raise_a_specific_error(file, message):
    with pytest.raises(InputError, match=message):
        read_distances(file, "ACDE")


def test_two_real_files_of_one_protein_agree(shared):
    binned, ranges = (
        read_distances(DiskFile(shared / "formats/distances" / name)) for name in ("1guuA.npz", "1guuA.distance.rr.gz")
    )
    is_finite = np.isfinite(binned.mean + ranges.mean)
    assert np.corrcoef(binned.mean[is_finite], ranges.mean[is_finite])[0, 1] > 0.8


@pytest.mark.parametrize(
    "text", [">a b\nMKT\nAYI\n", "\ufeff>a\r\nmkt ayi*\r\n\r\n", "MKTAYI", ">a\nMKTAYI\nCCHHEC\nee--ee\n"]
)
def test_fasta_variants_are_read(text):
    assert read_composition(make_memory_file(text)) == ["MKTAYI"]


@pytest.mark.parametrize(
    "text", [">a\nMKT\n>b\nAYI\n>c\nMKT\n", ">all\nMKT:AYI:MKT\n", ">A|protein\nMKT:AYI\n>L|smiles\nCC(=O)O\n>C\nMKT"]
)
def test_a_fasta_file_gives_the_stoichiometry(text):
    assert read_composition(make_memory_file(text)) == ["MKT", "AYI", "MKT"]


@pytest.mark.parametrize("text", [">ss_pred\nCCHH\n>q\nMK\nTA\n>h\nMaaK-B\n", "MKTA\nMK-B\n", ">q\nMK-TA\n>h\nMKW-B\n"])
def test_alignments(text):
    assert [decode_sequence(row) for row in read_msa(make_memory_file(text), "MKTA")] == ["MKTA", "MKXX"]
    with pytest.raises(InputError, match="not the target's"):
        read_msa(make_memory_file(text), "MKTW")


@pytest.mark.parametrize(
    ("name", "text", "states", "buried"),
    [
        ("a.ss2", "# PSIPRED\n\n1 M C 1 0 0\n2 K H 0 1 0\n3 T E 0 0 1\n", [0, 1, 2], None),
        ("a.ss", ">a\nCHE\n", [0, 1, 2], None),
        ("a.acc", "a\nMKT\ne-e\n", None, [0, 1, 0]),
        ("a.acc20", ">a\n80 5 30\n", None, [0, 1, 0]),
        ("a.solv", "1 M 0.8\n2 K 0.1\n3 T 0.3\n", None, [0, 1, 0]),
        ("a.spd33", "# SEQ SS ASA\n1 M C 100 0\n2 K H 50 0\n3 T E 36 0\n", [0, 1, 2], [0, 1, 0]),
    ],
)
def test_predicted_profiles(name, text, states, buried):
    profile = read_profile(make_memory_file(text, name), "MKT")
    np.testing.assert_array_equal(profile.states, states)
    np.testing.assert_array_equal(profile.buried, buried)
