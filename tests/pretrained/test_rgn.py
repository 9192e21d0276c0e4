from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from harness.geometry.torsions import build_backbone
from tests.support.data import read_sample_native
from tests.support.records import format_record

torch = pytest.importorskip("torch")
from harness.pretrained.rgn.network import Rgn, build_chains, compute_drmsd_loss  # noqa: E402


@pytest.mark.parametrize("length", [1, 2, 13])
def test_the_chain_builder_equals_build_backbone_and_is_differentiable(length):
    torsions = (6 * torch.rand(2, length, 3, dtype=torch.double, generator=torch.manual_seed(0))).requires_grad_()
    actual, expected = (
        build_chains(torsions)[1].detach().numpy(),
        build_backbone(np.roll(torsions[1].detach().numpy(), -1, axis=1)),
    )
    np.testing.assert_allclose(actual[0, 0], 0)
    actual, expected = actual.reshape(-1, 3), expected.reshape(-1, 3)
    np.testing.assert_allclose(actual @ actual.T, expected @ expected.T, atol=1e-8)
    assert length == 1 or np.linalg.det(actual.T @ expected) > 0
    assert torch.autograd.gradcheck(build_chains, torsions)


def test_the_loss_ignores_masked_points():
    predicted = torch.tensor([[[0.0, 0, 0], [9, 9, 9], [0, 5, 0]]], requires_grad=True)
    loss = compute_drmsd_loss(predicted, torch.tensor([[[0, 0, 0], [np.nan] * 3, [3, 0, 0]]]))
    loss.backward()
    assert loss.item() == pytest.approx(2)
    assert predicted.grad[0].tolist() == [[0, -1, 0], [0, 0, 0], [0, 1, 0]]


def test_padding_changes_nothing():
    network, inputs = Rgn(0, 8, 2, 10, 0).eval(), torch.rand(2, 9, 20)
    torch.testing.assert_close(
        network(inputs, torch.tensor([9, 5]))[1, :5], network(inputs[1:, :5], torch.tensor([5]))[0], atol=1e-4, rtol=0
    )


def test_training_resumes_exactly_lowers_the_loss_and_writes_predictions(cli):
    natives = {name: read_sample_native(name) for name in ("1ADZ", "2SDF", "1HPV")}
    Path("chains").write_text(
        "".join(
            format_record(f"FM#{name}", native.sequence, native.coordinates[:, :3]) for name, native in natives.items()
        )
    )
    common = [
        "rgn",
        "train=chains",
        "validation=chains",
        "predict=[chains]",
        "network.units=16",
        "batch_size=2",
        "learning_rate=0.02",
    ]
    for name, epochs in (("uninterrupted", 12), ("resumed", 5), ("resumed", 12)):
        assert cli(*common, f"name={name}", f"epochs={epochs}").status == 0
    curve = pd.read_csv("out/networks/uninterrupted/curve.csv")
    pd.testing.assert_frame_equal(curve, pd.read_csv("out/networks/resumed/curve.csv"))
    assert curve["validation_drmsd"].iloc[-1] < curve["validation_drmsd"][0] / 2
    cli("evaluate", "dataset=proteinnet", "dataset.path=chains", "dataset.predictions=out/predictions")
    assert harness.evaluate("out", "accuracy")["drmsd_mean"].tolist() == pytest.approx(
        [curve["validation_drmsd"].iloc[-1]] * 4, rel=0.02
    )
    assert "another torsion_weight" in cli(*common, "name=uninterrupted", "torsion_weight=1").err
    assert "no profile of 42 rows" in cli("rgn", "train=chains", "network=published", "network.units=4").err
