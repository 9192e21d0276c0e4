"""Real assemblies against OpenStructure 2.9.3's stored values and CASP15's official ones."""

import pandas as pd
import pytest

import harness
from harness.io.structures import get_model_name

TOLERANCES = {"lddt": 0.005, "dockq": 0.03, "dockq_wave": 0.03}
TOLERANCES |= dict.fromkeys(["ilddt", "qs_global", "qs_best", "ics", "ips"], 0.01)
# The first is a pair of homologs, whose loops two aligners pair differently. In the second, OpenStructure puts a
# serine on the wrong side of a gap in the heavy chain.
KNOWN_DISCREPANCIES = {"ost_4br6_4dvh", "8tuz"}


@pytest.fixture(scope="module")
def scores(shared):
    tables = []
    for directory in filter(
        lambda path: path.is_dir(), [*shared.glob("casp15-assemblies/*"), *shared.glob("assembly-cases/*")]
    ):
        # OpenStructure scores this homologous dimer against the whole tetramer.
        options = {"identity": 0.3, "chains": "A,B,C,D"} if directory.name == "ost_4br6_4dvh" else {}
        table = harness.compare(next(directory.glob("native.*")), directory / "models.tar.xz", **options)
        tables.append(table.assign(target=directory.name))
    return pd.concat(tables).set_index(["target", "model"])


def test_against_openstructure(shared, scores):
    expected = pd.concat(map(pd.read_csv, shared.glob("*assembl*/openstructure.csv")))
    expected = expected.assign(
        model=expected.model.map(get_model_name), dockq=expected.dockq_ave_full, dockq_wave=expected.dockq_wave_full
    )
    expected = expected.set_index(["target", "model"])
    assert len(expected) == 71
    for name, tolerance in TOLERANCES.items():
        errors = (scores[name].reindex(expected.index) - expected[name]).abs()[expected[name].notna()]
        outliers = errors[~(errors <= tolerance)]
        assert set(outliers.index.get_level_values("target")) <= KNOWN_DISCREPANCIES, name
        assert len(outliers) <= 1


def test_qs_best_against_casp15(shared, scores):
    official = pd.read_csv(shared / "assembly-scores/casp15-qscore.csv.gz", index_col=["target", "model"])
    errors = (scores["qs_best"] - official["qs_best"]).dropna().abs()
    assert len(errors) == 678
    assert (errors <= 0.01).mean() >= 0.98


@pytest.mark.parametrize("target", ["ost_3l1p", "rna_6FPQ", "8e3r"])
def test_nucleic_acids_through_a_run_and_a_rewrite(cli, shared, scores, target):
    directory = shared / "assembly-cases" / target
    cli("evaluate", "dataset=folder", f"dataset.path={directory}", "methods=[]")
    labels = harness.sql("out", "from labels").set_index("model")[list(TOLERANCES)]
    pd.testing.assert_frame_equal(labels.sort_index(), scores.loc[target, list(TOLERANCES)].sort_index(), atol=1e-6)
    assert set(harness.sql("out", "from chains")["polymer"]) - {"protein"}
    cli("convert", directory / "models.tar.xz", "-o", "copies", "--to", "cif")
    converted_scores = harness.compare(next(directory.glob("native.*")), "copies").set_index("model")[list(TOLERANCES)]
    pd.testing.assert_frame_equal(converted_scores.sort_index(), labels.sort_index(), atol=1e-3)
