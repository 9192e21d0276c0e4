"""A predictor's top model comes from its ranks, never from the order of its file names."""

import pytest

import harness
from tests.support.assemblies import perturb_chains, read_protease_dimer, write_chains


def test_top_is_the_mean_of_unranked_models_and_follows_casps_model_numbers(tmp_path):
    sequence, first, second = read_protease_dimer()
    native = [(sequence, first), (sequence, second)]
    good, bad = perturb_chains(native, 0.2, 0), perturb_chains(native, 12, 1)
    files = {
        "natives/T1104": native,
        **{"good_first/T1104_1": good, "good_first/T1104_2": bad, "bad_first/T1104_1": bad, "bad_first/T1104_2": good},
        **{"group/T1104TS007_1o": bad, "group/T1104TS007_2o": good},
        **{"server/T1104/b_TS1": good, "server/T1104/a_TS2": bad},
    }
    for name, chains in files.items():
        write_chains(tmp_path / f"{name}.pdb", dict(zip("AB", chains, strict=True)))
    paths = [tmp_path / name for name in ("good_first", "bad_first", "group", "server")]
    run = harness.run(
        dataset="predictions", path=paths, natives=tmp_path / "natives", out=tmp_path / "out", stage="evaluate"
    )
    scores = harness.compare(tmp_path / "natives/T1104.pdb", tmp_path / "good_first")
    for table, column, score in (("predictors", "dockq_top", "dockq"), ("accuracy", "gdt_mean", "gdt_ts")):
        high, low = scores[score]
        expected = {"good_first": (high + low) / 2, "bad_first": (high + low) / 2, "group": low, "server": high}
        assert run[table].set_index("predictor")[column].to_dict() == pytest.approx(expected, abs=1e-5)
    successes = run["predictors"].set_index("predictor")["dockq_acceptable_top"].to_dict()
    assert successes == {"good_first": 0.5, "bad_first": 0.5, "group": 0, "server": 1}
    assert run["accuracy"]["chains"].tolist() == [1] * 4
