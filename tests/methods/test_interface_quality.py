"""Interface features, training on complexes, and the estimated DockQ in `assess`."""

import io
import json
import lzma
from dataclasses import dataclass, replace
from pathlib import Path

import biotite.structure as biotite
import numpy as np
import pytest
from biotite.structure.io.pdb import PDBFile
from scipy.spatial.distance import cdist
from scipy.special import expit, logit

import harness
from harness import Estimates, Learner, Pool
from harness.geometry.pairs import score_pairs
from harness.methods.estimators import deserialize_weights, serialize_value
from harness.methods.features.interfaces import compute_interface_table
from harness.methods.interface_quality import InterfaceQuality
from harness.methods.weights import train_method
from harness.pretrained.learning.ordinal import compute_quantiles, fit_ordinal, predict_log_odds
from harness.protein.layout import Layout
from harness.protein.structure import compute_beta_carbons
from tests.support.assemblies import DIMER, perturb_chains, read_protease_dimer, write_chains
from tests.support.outputs import write_colabfold_job

DOCKQ_COLUMNS = ["dockq_estimate", "dockq_low", "dockq_high", "p_acceptable"]


def build_dimer(shift=0.0):
    sequence, first, second = read_protease_dimer()
    return [(sequence, first), (sequence, second + np.float32(shift))]


def build_pool(models):
    layout = Layout.from_sequences([sequence for sequence, _ in models[0]])
    coordinates = np.array([np.concatenate([atoms for _, atoms in chains]) for chains in models])
    names, pairs = tuple(map(str, range(len(models)))), score_pairs(coordinates, layout)
    return Pool("", layout.sequence, names, coordinates, np.zeros(coordinates.shape[:2]), pairs=pairs, assembly=layout)


def test_features_equal_a_dense_computation():
    models = [build_dimer(), build_dimer(2), build_dimer(80)]
    table = compute_interface_table(build_pool(models))
    assert table.model_indices.tolist() == [0, 1]
    is_contact = [cdist(*(compute_beta_carbons(*chain) for chain in chains)) < 8 for chains in models]
    for index, mask in enumerate(is_contact[:2]):
        distances = cdist(*(atoms.reshape(-1, 3) for _, atoms in models[index]))
        features = {name: values[index] for name, values in table.features.items()}
        assert (features["contacts"], features["clashes"]) == (mask.sum(), (distances < 2.5).sum())
        assert features["atom_contacts"] == (distances < 4.5).sum()
        other = is_contact[1 - index]
        assert features["agreement"] == pytest.approx((other | other.T)[mask].mean() / 2)


def test_buried_area_is_near_biotites():

    atoms = PDBFile.read(io.StringIO(lzma.decompress((DIMER / "native.pdb.xz").read_bytes()).decode())).get_structure(1)
    atoms = atoms[biotite.filter_amino_acids(atoms)]
    parts = [atoms[atoms.chain_id == chain] for chain in "AB"]
    first, second, both = (np.nansum(biotite.sasa(part, point_number=100)) for part in (*parts, atoms))
    actual = compute_interface_table(build_pool([build_dimer()])).features["buried_area"][0]
    assert actual == pytest.approx(first + second - both, rel=0.05)


def test_the_ordinal_regression_recovers_a_simulated_distribution():
    random, thresholds = np.random.default_rng(0), np.linspace(0.05, 0.95, 19)
    terms = random.normal(size=(4000, 1))
    values = expit(2 * terms[:, 0] + random.logistic(size=4000))
    weights = fit_ordinal(terms, values, np.ones(4000), thresholds, ridge=0)
    assert weights["coefficients"] == pytest.approx([2], abs=0.1)
    quantiles = compute_quantiles(expit(predict_log_odds(weights, np.array([[0.5]]))), thresholds)
    assert np.quantile(quantiles, [0.25, 0.5]) == pytest.approx(expit(1 + np.log([1 / 3, 1])), abs=0.03)


def fit_simulated_weights(simulate_dockq):
    """Fit on 3,000 simulated interfaces, whose DockQ is `simulate_dockq(random, logit of ipTM, logit of pLDDT)`."""
    random, count = np.random.default_rng(0), 3000
    iptm, plddt = random.normal(0, 1.5, count), random.normal(1, 1, count)
    columns = dict.fromkeys(["size", "energy", "no_clashes"], np.zeros(count)) | {"iptm": iptm, "plddt": plddt}
    columns |= {"agreement": np.full(count, np.nan), "weight": np.ones(count)}
    return InterfaceQuality().fit([columns | {"dockq": simulate_dockq(random, iptm, plddt)}])


def estimate_dockq(weights, iptm, plddt):
    """Estimate the DockQ columns of copies of the dimer, one for each pair of `iptm` and `plddt` (0 to 100)."""
    pool = build_pool([build_dimer()] * len(iptm))
    bfactors = np.array(plddt)[:, None] + np.linspace(-0.1, 0.1, pool.bfactors.shape[1])
    confidence, units = {"iptm": np.array(iptm)}, ["plddt"] * len(iptm)
    pool = replace(pool, bfactors=bfactors, bfactor_units=units, confidence=confidence)
    return InterfaceQuality().predict_with(pool, weights).extras


def test_iptm_sets_the_probability_and_plddt_can_only_cap_it():
    def simulate_dockq(random, iptm, plddt):
        is_acceptable = iptm + plddt - 1 + random.logistic(size=len(iptm)) > 0
        return np.where(is_acceptable, random.uniform(0.23, 1, len(iptm)), random.uniform(0, 0.23, len(iptm)))

    weights = fit_simulated_weights(simulate_dockq)
    actual = estimate_dockq(weights, [0.5, 0.5, 0.6, 0.95], [90, 99, 90, 30])["p_acceptable"]
    assert actual[0] == actual[1] == pytest.approx(0.5, abs=0.03)
    assert actual[2] > actual[1] + 0.05
    cap = weights["plddt size"]["acceptable"]
    expected = expit(cap["coefficients"][0] * logit(0.33 / 1.06) + cap["intercepts"][0])
    assert actual[3] == pytest.approx(expected, abs=0.01)
    assert expected < 0.3


def test_training_interfaces_that_are_all_acceptable_give_their_own_distribution():
    weights = fit_simulated_weights(lambda random, iptm, _: random.uniform(0.6, 0.8, len(iptm)))
    columns = estimate_dockq(weights, [0.5], [75])
    assert [columns[name][0] for name in DOCKQ_COLUMNS] == pytest.approx([0.7, 0.608, 0.798, 1], abs=0.015)


@dataclass
class InterfaceLabelSpy(Learner):
    needs = frozenset()
    assemblies = True

    def digest(self, example):
        dockq = example.interface_labels["dockq"]
        assert np.isnan(dockq[:, 0, 0]).all()
        np.testing.assert_allclose([dockq[:, 0, 1], dockq[:, 1, 0]], [example.labels["dockq"]] * 2, atol=1e-6)
        return float(dockq[:, 0, 1].mean())

    def fit(self, digests):
        return {"mean": np.mean(list(digests))}

    def predict_with(self, pool, weights):
        return Estimates(np.full(len(pool.names), weights["mean"]))


def test_a_learner_and_a_regressor_train_on_complexes(cli):
    Path("spy.yaml").write_text(f"_target_: {__name__}.InterfaceLabelSpy\n")
    settings = "defaults: [regressor, _self_]\ngroups: [G]\ncolumns: [interface_c*]\nestimates: {}\n"
    for truth in ("dockq", "lrmsd"):
        Path(f"{truth}.yaml").write_text(settings.format(truth))
    harness.run(stage="train", targets="1HPV-dimer", methods=["spy.yaml", "dockq.yaml", "lrmsd.yaml"], workers=1)
    truths = harness.compare(DIMER / "native.pdb.xz", DIMER / "models.tar.xz").set_index("model")
    weights = {name: json.loads(Path(f"out/weights/{name}.json").read_text())["weights"] for name in ("spy", "dockq")}
    assert weights["spy"]["mean"] == pytest.approx(truths["dockq"].mean())
    assert weights["dockq"]["features"] == ["interface_clashes", "interface_contacts"]

    def assess(truth):
        # Without the record of their only training target, the weights can be applied to it.
        path = Path(f"out/weights/{truth}.json")
        path.write_text(json.dumps(json.loads(path.read_text()) | {"targets": {}, "groups": {}}))
        return harness.assess(
            DIMER / "models.tar.xz", method=f"{truth}.yaml", settings={"weights": f"out/weights/{truth}.json"}
        )

    assert assess("dockq").set_index("model")["interface_score"].corr(truths["dockq"]) > 0.7
    errors = assess("lrmsd")
    assert errors["score"].max() > 1
    assert errors.attrs["verdict"].startswith(f"Take {errors['model'][errors['score'].idxmin()]}.")


def test_an_estimated_error_ranks_the_lowest_first(cli):
    Path("errors.py").write_text(
        "import harness, numpy\nclass Errors(harness.Method):\n    estimates, needs = 'rmsd', frozenset()\n"
        "    def predict(self, pool):\n        return harness.Estimates(numpy.arange(len(pool.names)) + 2.0)\n"
    )
    Path("errors.yaml").write_text("_target_: errors.Errors\n")
    run = harness.run(stage="evaluate", targets="2SDF", methods=["errors.yaml"], evaluate={"truth": "rmsd"}, workers=1)
    pairs = harness.sql("out", "select score, rmsd from predictions join labels using (target, model)")
    assert run["global"]["pearson"][0] == pytest.approx(pairs["score"].corr(pairs["rmsd"]), abs=1e-6)


def test_tensors_are_stored_through_safetensors():
    import torch

    state = torch.nn.Linear(3, 2).to(torch.bfloat16).state_dict()
    stored = json.loads(json.dumps(state, default=serialize_value))
    torch.testing.assert_close(deserialize_weights(stored, frozenset()), dict(state))
    stored["bias"] = dict.fromkeys(stored["bias"], "AAAA")
    with pytest.raises(harness.InputError, match="tensor in the weights cannot be read"):
        deserialize_weights(stored, frozenset())


def test_weights_of_one_fold_serve_a_target_with_homologs_in_several():
    class Names(InterfaceLabelSpy):
        fits_single_folds = True

        def fit(self, digests):
            return {"names": list(digests)}

    random = np.random.default_rng(0)
    sequences = {f"t{index}": "".join(random.choice(list("ACDEFGHIKLMNPQRSTVWY"), 80)) for index in range(20)}
    bundle = train_method(Names(), {name: name for name in sequences}, sequences, 5)
    related = [bundle.folds[0][0][0], bundle.folds[1][0][0]]
    names = bundle.select_weights("complex", "".join(map(sequences.get, related)))["names"]
    assert names
    assert set(names).isdisjoint(related)


def test_the_estimate_falls_with_the_pae_and_a_screen_is_ranked(cli):
    for directory, pae, plddt in [("weak", 28.0, 55.0), ("middle", 8.0, 92.0), ("strong", 2.0, 92.0)]:
        length = {"weak": 97, "middle": 98, "strong": 99}[directory]
        chains = [(sequence[:length], atoms[:length]) for sequence, atoms in build_dimer()]
        write_colabfold_job(Path("screen", directory), "input", [chains], pae, plddt)
    result = cli("assess", "screen", "--per-target", "--method", "interface_quality", "--format", "csv")
    table = result.table
    assert table["target"].tolist() == ["strong", "middle", "weak"]
    assert table["dockq_estimate"].diff().max() < 0
    assert table["reliability"][[0, 2]].tolist() == ["reliable", "probably wrong"]
    assert "Take" not in result.out + result.err
    assert (table["dockq_low"] < table["dockq_estimate"]).all()
    assert (table["dockq_estimate"] < table["dockq_high"]).all()


def test_partners_ignore_the_interface_within_a_group(cli):
    (sequence, heavy), (_, light) = build_dimer()
    write_chains("model.pdb", {"H": (sequence, heavy), "L": (sequence, light), "A": (sequence[:50], heavy[:50] + 200)})
    whole, interfaces = harness.assess("model.pdb"), harness.assess("model.pdb", per_interface=True)
    assert interfaces["interface"].tolist() == ["H:L"]
    assert whole["dockq_estimate"][0] == pytest.approx(interfaces["dockq_estimate"][0] / 2)
    antigen = harness.assess("model.pdb", partners="HL:A")
    assert antigen[DOCKQ_COLUMNS].values.tolist() == [[0, 0, 0, 0]]
    assert antigen.attrs["verdict"].startswith("The docking of this model is probably wrong.")
    assert "Interface H,L:A is probably wrong." in antigen.attrs["verdict"]
    assert "partners" in harness.assess("model.pdb", partners="HL:X")["status"][0]
    assert (
        "needs models of several chains"
        in cli("assess", DIMER / "models.tar.xz", "--per-interface", "--method", "consensus").err
    )


def test_a_run_stores_what_assess_prints_and_iptm_is_not_called_dockq(cli):
    write_colabfold_job(Path("data/dimer/models"), "job", [perturb_chains(build_dimer(), size, 0) for size in (0, 3)])
    cli("report", "dataset=folder", "dataset.path=data", "methods=[interface_quality]", "workers=1")
    stored = harness.sql("out", "from dockq_estimates where interface is not null order by model")
    direct = harness.assess("data/dimer/models", method="interface_quality", per_interface=True)
    assert stored["interface"].tolist() == direct["interface"].tolist() == ["A:B", "A:B"]
    np.testing.assert_allclose(stored[DOCKQ_COLUMNS], direct[DOCKQ_COLUMNS], atol=1e-3)
    assert "Interface A:B is reliable." in Path("out/report.html").read_text()
    assert "DockQ" not in harness.assess("data/dimer/models", method="iptm").attrs["verdict"]
