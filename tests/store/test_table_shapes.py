"""The same scores in each supported table layout."""

from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from harness.io.files import write_file
from tests.support.data import build_tarball

WIDE = pd.DataFrame(
    {
        "Target": ["T1", "T1", "T2", "T2"],
        "Model": ["a", "b", "a", "b"],
        "GDT_TS": [90, 50, 40, 65],
        "My QA v1.5": [0.6, 0.7, 0.3, 0.55],
        "other+": [0.9, 0.5, None, None],
    }
)
EXPECTED = {"My QA v1.5": [20, 17.5, 1], "other+": [6.25, 8.75, 0.5]}
LABELS, ESTIMATES = WIDE.iloc[:, :3], WIDE.drop(columns="GDT_TS")
LONG = ESTIMATES.melt(["Target", "Model"], var_name="method", value_name="score")


def compute_measures(cli, *settings):
    result = cli("evaluate", "dataset=tables", *settings)
    assert result.status == 0, result.err
    leaderboard = pd.read_csv("out/leaderboards/global.csv").set_index("method")
    return {method: row.tolist() for method, row in leaderboard[["diff", "loss", "coverage"]].iterrows()}


def save_table(table, path):
    Path(path).parent.mkdir(exist_ok=True)
    {".csv": table.to_csv, ".parquet": table.to_parquet, ".xlsx": table.to_excel}[Path(path).suffix](path, index=False)
    return path


LAYOUTS = [
    ({"wide": WIDE}, "path=wide{0}"),
    ({"d/anything": WIDE}, "path=d"),
    ({"d/predictions": WIDE}, "path=d"),
    ({"d/labels": LABELS, "d/predictions": ESTIMATES}, "path=d"),
    ({"d/labels": LABELS, "d/scores": ESTIMATES}, "path=d"),
    ({"truth": LABELS, "mine": ESTIMATES}, "path=[truth{0},mine{0}]"),
    ({"truth": LABELS, "mine": LONG}, "path=truth{0} predictions=mine{0}"),
    ({"long": LONG.merge(LABELS)}, "path=long{0}"),
    (
        {"truth": LABELS} | {f"p/{name}": rows.drop(columns="method") for name, rows in LONG.groupby("method")},
        "path=truth{0} predictions=p",
    ),
]


@pytest.mark.parametrize(
    ("files", "settings", "suffix"),
    [
        *((*layout, ".csv") for layout in LAYOUTS),
        *((*layout, suffix) for layout, suffix in zip(LAYOUTS, cycle([".parquet", ".xlsx"]))),
    ],
)
def test_each_shape_gives_the_same_leaderboard(cli, files, settings, suffix):
    for name, table in files.items():
        save_table(table, name + suffix)
    assert compute_measures(cli, *(f"dataset.{setting}" for setting in settings.format(suffix).split())) == EXPECTED


def test_a_workbook_with_a_title_and_named_sheets(cli):
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame({"about": ["my results"]}).to_excel(book, sheet_name="Read me")
        LABELS.to_excel(book, sheet_name="Labels", startrow=2)
        ESTIMATES.to_excel(book, sheet_name="Predictions", index=False)
    assert compute_measures(cli, "dataset.path=book.xlsx") == EXPECTED
    Path("broken.xlsx").write_bytes(Path("book.xlsx").read_bytes()[:900])
    assert "broken.xlsx: cannot be read" in cli("evaluate", "dataset=tables", "dataset.path=broken.xlsx").err


def test_a_directory_of_casp_submissions(cli):
    def format_submission(target, scores):
        return "\n".join(["PFRMAT QA", f"TARGET {target}", "QMODE 1", *scores, "END"])

    write_file(Path("qa/T1QA014_2"), format_submission("T1", ["a 0.6", "b.pdb 0.7", "unknown 0.1"]))
    write_file(Path("qa/T1QA014_1"), format_submission("T1", ["a 0.1"]))
    write_file(Path("qa/more.tgz"), build_tarball({"T2/T2QA014_2": format_submission("T2", ["a 0.3", "b 0.55"])}))
    write_file(Path("qa/other+/T1.txt"), format_submission("T1", ["a 0.9", "b 0.5"]))
    write_file(Path("qa/README"), "Submissions of the year")
    actual = compute_measures(cli, f"dataset.path={save_table(LABELS, 'labels.csv')}", "dataset.predictions=qa")
    assert actual == {"QA014": EXPECTED["My QA v1.5"], "other+": EXPECTED["other+"]}
    assert len(harness.sql("out", "from problems")) == 3


def test_a_single_file_of_estimates_for_local_pools(cli, dataset):
    cli("evaluate", "dataset=folder", "dataset.path=data", "methods=[consensus]")
    harness.sql("out", "select lower(target) as target, model, score from predictions").to_csv("mine.csv", index=False)
    pd.DataFrame({"target": ["1ADZ", "1HPV", "2SDF"], "family": "one", "class": list("xxy")}).to_csv("data/targets.csv")
    cli("evaluate", "dataset.predictions=mine.csv")
    leaderboard = harness.evaluate("out").set_index("method")
    assert (leaderboard["loss"]["mine"], leaderboard["families"]["mine"]) == (leaderboard["loss"]["consensus"], 1)
    classes = harness.evaluate("out", "global_breakdown").query("breakdown == 'class' and method == 'mine'")
    assert classes["targets"].tolist() == [2, 1]


def test_any_column_can_be_the_truth_and_is_then_no_method(cli):
    save_table(WIDE.rename(columns={"GDT_TS": "CAD score"}).assign(comment="fine"), "wide.csv")
    assert compute_measures(cli, "dataset.path=wide.csv", "evaluate.truth=CAD score")["My QA v1.5"][0] == 20
    assert harness.sql("out", "from notes")["note"].str.contains("not used: comment").any()
    assert len(harness.evaluate("out")) == 2


@pytest.mark.parametrize(
    "values", [[-3100.0, -4000, -20, -900], [7.0, 5, 12, 1.5], [40.0, 31, 70, 22], [0.4, 0.3, 0.9, 0.1]]
)
def test_a_lower_is_better_score(cli, values):
    save_table(WIDE.assign(DOPE=values), "wide.csv")
    result = cli("evaluate", "dataset=tables", "dataset.path=wide.csv", "dataset.lower_is_better=[dope]")
    row = harness.evaluate("out").set_index("method").loc["DOPE"]
    assert (row["diff"], row["pearson"], np.isnan(row["loss"]), "correlate negatively" in result.out) == (
        20,
        0,
        True,
        False,
    )


def test_an_undeclared_energy_gets_a_hint_and_the_run_succeeds(cli):
    save_table(WIDE.assign(DOPE=-50.0 * WIDE["GDT_TS"]), "wide.csv")
    result = cli("evaluate", "dataset=tables", "dataset.path=wide.csv")
    assert (result.status, "dataset.lower_is_better=[DOPE]" in result.out) == (0, True)
    assert "did you mean DOPE?" in cli("evaluate", "dataset.lower_is_better=[DOPEE]").err


def test_a_non_numeric_cell_in_a_methods_column_is_reported(cli):
    save_table(WIDE.assign(mine=["0.1", "failed", "0.3", "0.4"]), "wide.csv")
    assert "in column mine, failed is not a number" in cli("evaluate", "dataset=tables", "dataset.path=wide.csv").err


def test_a_wide_table_of_interface_scores(cli):
    WIDE.rename(columns={"GDT_TS": "qs_best"}).to_csv("qscore.csv", index=False)
    assert cli("evaluate", "dataset=tables", "dataset.path=qscore.csv", "dataset.wide_scores=interface").status == 0
    leaderboard = harness.evaluate("out", "interface").set_index("method")
    assert leaderboard.loc["My QA v1.5", ["diff", "loss"]].tolist() == pytest.approx(EXPECTED["My QA v1.5"][:2])
    assert "fold, interface" in cli("evaluate", "dataset.wide_scores=docking").err
