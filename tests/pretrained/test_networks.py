import shutil
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import harness
from harness.io.distances import read_distances
from harness.io.files import DiskFile
from harness.io.msa import read_msa
from harness.io.structures import read_chains
from harness.pretrained.distances import Esm, TrRosetta
from harness.protein.chemistry import decode_sequence
from harness.protein.matching import match_sequence
from harness.protein.structure import compute_beta_carbons
from tests.support import trrosetta_weights
from tests.support.data import ROOT, build_tarball, read_matched_native, read_sample_native, require_program
from tests.support.server import serve_files

torch = pytest.importorskip("torch")
SMALLEST_ESM = "facebook/esm2_t6_8M_UR50D"


def compute_contact_precision(probabilities, native, count):
    betas = compute_beta_carbons(native.sequence, native.coordinates)
    distances = cdist(betas, betas)
    pairs = np.triu(np.isfinite(distances), 24)
    return (distances[pairs][np.argsort(-probabilities[pairs])[:count]] < 8).mean()


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory):
    if not find_spec("tensorflow"):
        pytest.skip("the tensorflow extra is absent")
    if not trrosetta_weights.WHEEL.exists():
        pytest.skip("`make test` downloads the test weights")
    directory = tmp_path_factory.mktemp("model2019_07")
    subprocess.run([sys.executable, "-m", trrosetta_weights.__name__, directory], check=True, cwd=ROOT)
    return directory


def test_trrosetta_on_casp_targets(shared, checkpoints):
    predictor, directory = TrRosetta(weights=str(checkpoints)), shared / "casp-pools/T0967"
    distogram = predictor.predict("A" * 81, read_msa(DiskFile(directory / "msa.a3m.gz")))
    reference = read_distances(DiskFile(directory / "distances.npz"))
    np.testing.assert_allclose(distogram.probabilities, reference.probabilities, atol=0.001)
    for name, values in reference.orientations.items():
        np.testing.assert_allclose(distogram.orientations[name], values, atol=0.002)
    assert (
        compute_contact_precision(distogram.compute_probability_below(8), read_matched_native(directory), 81 // 5)
        >= 0.95
    )
    msa = read_msa(DiskFile(shared / "formats/distances/T1001.a3m.gz"))
    native = match_sequence(
        decode_sequence(msa[0]), read_chains(DiskFile(shared / "formats/distances/T1001-D1.pdb.gz"))
    )
    # One network suffices for the precision, at a fifth of the cost.
    predictor = TrRosetta(weights=str(checkpoints), networks=1)
    precision = compute_contact_precision(
        predictor.predict(native.sequence, msa).compute_probability_below(8), native, 140 // 5
    )
    assert precision >= 0.8


@pytest.mark.parametrize("rows", [30, 150], ids=["Woodbury", "direct"])
def test_the_inverse_covariance_equals_direct_inversion(rows):
    from harness.pretrained.trrosetta.network import _invert_covariance

    random = np.random.default_rng(0)
    one_hot, weights = np.eye(21)[random.integers(21, size=(rows, 5))].reshape(rows, -1), random.uniform(0.2, 1, rows)
    effective_count = weights.sum() - np.sqrt(weights.mean())
    centred = one_hot - weights @ one_hot / effective_count
    expected = np.linalg.inv(
        centred.T * weights @ centred / effective_count + 4.5 / np.sqrt(weights.sum()) * np.eye(105)
    )
    np.testing.assert_allclose(
        _invert_covariance(torch.tensor(one_hot).float(), torch.tensor(weights).float()), expected, atol=1e-4
    )


def build_hhsuite_database(directory, alignments):
    (directory / "msa").mkdir(parents=True)
    for name, text in alignments.items():
        (directory / "msa" / name).write_text(text)
    require_program("hhblits")
    # Debian keeps it off the PATH, behind a launcher that cannot find it.
    translate = shutil.which("cstranslate") or "/usr/libexec/hhsuite/cstranslate-plain"
    steps = [
        "ffindex_build -s db_a3m.ffdata db_a3m.ffindex msa",
        "ffindex_apply db_a3m.ffdata db_a3m.ffindex -i db_hhm.ffindex -d db_hhm.ffdata -- hhmake -i stdin -o stdout"
        " -v 0",
        f"{translate} -f -x 0.3 -c 4 -I a3m -i db_a3m -o db_cs219",
    ]
    for step in steps:
        subprocess.run(step.split(), cwd=directory, check=True, capture_output=True)
    return directory / "db"


def test_from_a_database_and_downloaded_checkpoints_to_an_npz(cli, dataset, checkpoints, tmp_path):
    sequence, random = read_sample_native("2SDF").sequence, np.random.default_rng(0)
    homologs = [
        "".join(random.choice(list("ADEKLS")) if random.random() < 0.3 else a for a in sequence) for _ in range(6)
    ]
    family = "".join(f">homolog{n}\n{row}\n" for n, row in enumerate(homologs))
    database = build_hhsuite_database(
        tmp_path / "hh", {"family": family, "other": f">x\n{read_sample_native('1CRJ').sequence}\n"}
    )
    (dataset / "2SDF/distances.npz").unlink()
    archive = build_tarball(
        {f"model2019_07/{path.name}": path.read_bytes() for path in checkpoints.glob("model.xaa*")}, "w"
    )
    with serve_files({"pub/trRosetta/model2019_07.tar.bz2": archive}) as site:
        settings = ["distances=trrosetta", f"distances.mirror={site.address}", f"distances.database={database}"]
        result = cli("distances", "dataset=folder", "dataset.path=data/2SDF", *settings)
    assert "not used" not in result.err
    sequences, neff = harness.sql("out", "select sequences, neff from alignments").iloc[0]
    assert (sequences, 5 <= neff <= 7) == (7, True)
    shapes = {name: values.shape[2] for name, values in np.load("out/predicted/2SDF/distances.npz").items()}
    assert shapes == {"dist": 37, "omega": 25, "theta": 25, "phi": 13}


def test_esm_loads_under_a_hub_timeout_too_large_for_the_system(monkeypatch):
    hub = pytest.importorskip("huggingface_hub")
    from harness.pretrained.esm.network import LanguageModel

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT", 10**10)
    hub.close_session()  # The timeout overflows only for a new connection.
    assert LanguageModel(SMALLEST_ESM, torch.device("cpu")).width == 320


def test_esm_contacts_equal_those_of_transformers(native):
    transformers = pytest.importorskip("transformers")
    from harness.pretrained.esm.network import LanguageModel

    _, actual = LanguageModel(SMALLEST_ESM, torch.device("cpu")).embed_sequence(native.sequence, lambda *_: None)
    tokens = transformers.AutoTokenizer.from_pretrained(SMALLEST_ESM)(native.sequence, return_tensors="pt")
    model = transformers.EsmForMaskedLM.from_pretrained(SMALLEST_ESM, attn_implementation="eager").eval()
    expected = model.predict_contacts(tokens.input_ids, tokens.attention_mask)[0].detach()
    np.testing.assert_allclose(actual.sigmoid(), expected, atol=1e-4)


def test_assess_predicts_distances_once(cli, dataset):
    pytest.importorskip("transformers")
    arguments = ["assess", "data/2SDF/models", "--predict-distances", "esm", "--set", f"distances.model={SMALLEST_ESM}"]
    first, second = cli(*arguments), cli(*arguments)
    assert (first.status, first.out) == (0, second.out)
    assert "predicted distances" in " ".join(first.out.split())
    assert ("predicting" in first.err, "predicting" in second.err) == (True, False)
    assert (
        "needs an alignment"
        in cli("assess", "data/2SDF/models", "--predict-distances", "trrosetta", "--set", "distances.weights=data").err
    )


def test_a_head_can_be_trained_and_used(cli, dataset, native, monkeypatch):
    pytest.importorskip("transformers")
    monkeypatch.setattr("harness.pretrained.esm.training._BATCH_SIZE", 2)
    monkeypatch.setattr("harness.pretrained.esm.training._CROP_SIZE", 44)
    assert (
        cli("fit", "esm-head", "--chains", "data", "--model", SMALLEST_ESM, "--steps", "30", "-o", "head.npz").status
        == 0
    )
    distogram = Esm(model=SMALLEST_ESM, head="head.npz").predict(native.sequence, None)
    np.testing.assert_allclose(distogram.probabilities.sum(axis=2), 1, atol=1e-5)
    assert np.median(distogram.compute_probability_below(10).diagonal(1)) > 2 * np.median(
        distogram.compute_probability_below(10).diagonal(40)
    )
