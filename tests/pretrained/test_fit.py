import json

import numpy as np
import pytest

from harness.geometry.ramachandran import assign_regions
from harness.geometry.torsions import build_backbone, expand_backbone
from harness.pretrained import ramachandran
from harness.pretrained.corpus import CorpusEntry
from harness.pretrained.learning.networks import apply_network
from harness.pretrained.profile import training
from harness.pretrained.profile.network import encode_windows
from harness.protein.chemistry import encode_sequence
from harness.protein.structure import Structure
from harness.resources import load_packaged_arrays
from tests.support.data import SAMPLE, read_sample_native


@pytest.mark.parametrize("component", ["potentials", "profile", "ramachandran"])
def test_a_fit_has_the_shipped_shapes_and_excludes_homologs(cli, dataset, component):
    assert (
        cli("fit", component, "--chains", "data", "--exclude", "data/2SDF/native.pdb", "-o", "fitted.npz").status == 0
    )
    fitted = dict(np.load("fitted.npz"))
    assert json.loads(str(fitted.pop("provenance")))["chains"] == 2
    assert {name: values.shape for name, values in fitted.items()} == {
        name: values.shape for name, values in load_packaged_arrays(component).items()
    }
    assert all(np.isfinite(values).all() for values in fitted.values())


def test_fitted_ramachandran_regions_match_the_training_torsions():
    random, sequence = np.random.default_rng(0), "AGPVLP" * 50
    torsions = np.radians(random.normal([-63, -43, 180], [6, 6, 1], (10, 300, 3)))
    coordinates = [expand_backbone(sequence, build_backbone(chain)) for chain in torsions]
    grids = ramachandran.fit_parameters(
        [CorpusEntry("", Structure(sequence, chain, np.zeros(300))) for chain in coordinates]
    )["grids"]
    probes = np.radians([[-63, -43, 180], [-120, 130, 180], [63, 43, 180]])
    assert assign_regions(encode_sequence("AAA"), probes, grids).tolist() == [2, 0, 0]
    # Glycine is achiral, so its mirror image is favoured too.
    assert assign_regions(encode_sequence("GGG"), probes, grids).tolist() == [2, 0, 2]
    assert (assign_regions(encode_sequence(sequence), torsions, grids) == 2).mean() == pytest.approx(0.98, abs=0.015)


def test_potentials_fitted_on_the_sample_correlate_with_the_shipped_ones(cli):
    cli("fit", "potentials", "--chains", SAMPLE, "-o", "fitted.npz")
    fitted, reference = np.load("fitted.npz"), load_packaged_arrays("potentials")
    for name in ("dope", "dfire2", "rw"):
        assert np.corrcoef(fitted[name].ravel(), reference[name].ravel())[0, 1] > 0.8, name


def test_the_fitted_profile_predictor_learns_its_chains():
    helix, strand = (np.tile(np.radians([phi, psi, 180]), (40, 1)) for phi, psi in ((-60, -45), (-120, 130)))
    corpus = [CorpusEntry("", read_sample_native("1HPV"))]
    for sequence, torsions in (("AEKL" * 10, helix), ("GSPN" * 10, strand)) * 20:
        corpus.append(
            CorpusEntry("", Structure(sequence, expand_backbone(sequence, build_backbone(torsions)), np.zeros(40)))
        )
    network = {
        name.removeprefix("states."): values
        for name, values in training.fit_parameters(corpus).items()
        if "states." in name
    }
    assert set(apply_network(network, encode_windows("AEKL" * 10))[5:-5].argmax(axis=1)) == {1}
    assert set(apply_network(network, encode_windows("GSPN" * 10))[5:-5].argmax(axis=1)) == {0}
