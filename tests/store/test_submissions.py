"""A submission contributes only the predictions of its methods."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import harness
from harness.evaluation.measures import GLOBAL_MEASURES
from harness.io.files import write_file
from harness.sources.score_tables.importing import import_scores
from harness.sources.tables import Tables

KEYS = ["target", "model"]
MEASURE_COLUMNS = [name + suffix for name in GLOBAL_MEASURES for suffix in ("", "_low", "_high")]


def build_benchmark():
    """Six targets of five models. The method `poor` skips the last target."""
    generator = np.random.default_rng(0)
    table = pd.DataFrame([(f"T{target}", f"m{model}") for target in range(6) for model in range(5)], columns=KEYS)
    truth = generator.uniform(0.2, 0.8, len(table))
    poor = np.where(table["target"] == "T5", np.nan, generator.random(len(table)))
    return table.assign(gdt_ts=truth, good=truth + generator.normal(0, 0.03, len(table)), poor=poor).round(3)


BENCHMARK = build_benchmark()
TEAM = BENCHMARK[KEYS].assign(score=BENCHMARK["good"][::-1].to_numpy())
RESIDUES = pd.DataFrame({"target": "T0", "model": "m0", "chain": list("AABB"), "residue": [1, 2, 1, 2]})


def save_table(table, path):
    write_file(Path(path), table.to_csv(index=False))
    return path


def get_methods():
    return sorted(harness.evaluate("out")["method"])


def get_problems():
    return dict(harness.sql("out", "select item, reason from problems").to_numpy())


def import_tables(directory, entries):
    """Import the benchmark and `entries`, and return the stored tables without the rows of the new methods."""
    source = Tables(path=str(directory / "benchmark"), predictions=[str(directory / name) for name in entries])
    streams = import_scores(source.collect_score_tables())
    tables = {name: stream.read_pandas() for name, stream in streams.items() if name not in ("notes", "problems")}
    tables = {
        name: table[table["method"].isin(["good", "poor", "first"])] if "method" in table else table
        for name, table in tables.items()
    }
    return {name: table.to_csv(index=False) for name, table in tables.items() if len(table)}


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    directory = tmp_path_factory.mktemp("submissions")
    save_table(BENCHMARK, directory / "benchmark/scores.csv")
    residue_labels = RESIDUES.assign(distance=[0, 1, 4, 9])
    save_table(residue_labels, directory / "benchmark/residue_labels.csv")
    save_table(TEAM[:25], directory / "first.csv")
    return directory, import_tables(directory, ["first.csv"])


NUMBERS = st.sampled_from(["0.1", "0.9", "55", "-1", "1e300", "1,350", "", "n/a", "failed"])
CELLS = {
    "target": st.sampled_from(["T0", "t0", "T5", "T9", "Total"]),
    "model": st.sampled_from(["m0", "M0", "m1.pdb", "extra"]),
    "method": st.sampled_from(["team", "poor", "POOR", "first", "'; drop table labels; --"]),
    "chain": st.sampled_from(["A", "B", "0"]),
    "residue": st.sampled_from(["1", "3", "-40", "2000000000"]),
    **dict.fromkeys(["family", "class", "predictor"], st.sampled_from(["all", "1"])),
    **dict.fromkeys(["score", "length", "gdt_ts", "TMscore2", "poor", "distance", "rank"], NUMBERS),
}


@st.composite
def draw_submission(draw):
    columns = [*KEYS, *draw(st.lists(st.sampled_from(list(CELLS)[2:]), min_size=1, max_size=4, unique=True))]
    row = st.fixed_dictionaries({name: CELLS[name] for name in columns})
    return pd.DataFrame(draw(st.lists(row, min_size=1, max_size=3)))


@settings(max_examples=12)
@given(draw_submission(), st.sampled_from(["team", "labels", "targets", "features", "residue_labels"]))
@example(TEAM.assign(family="all", length=7, gdt_ts=0.5, predictor="x", **{"class": "easy"}), "team")
@example(TEAM[25:].assign(method="poor"), "team")
@example(TEAM[25:].assign(method="first"), "team")
@example(TEAM.assign(target=TEAM["target"].str.lower(), model=TEAM["model"].str.upper()), "team")
@example(RESIDUES.assign(residue=[1, 50, -9, 2], distance=1), "team")
def test_no_content_of_a_submission_changes_the_evaluation_data_of_other_methods(baseline, submission, name):
    directory, expected = baseline
    save_table(submission, directory / f"{name}.csv")
    assert import_tables(directory, ["first.csv", f"{name}.csv"]) == expected


def test_a_submission_changes_no_measure_or_interval_of_a_frozen_benchmark(cli):
    cli("evaluate", "dataset=tables", f"dataset.path={save_table(BENCHMARK, 'scores.csv')}")
    expected = harness.evaluate("out").set_index("method")[MEASURE_COLUMNS]
    harness.freeze("out", "benchmark.zip")
    unknown = pd.DataFrame({"target": ["T9", "T0"], "model": ["m0", "extra"], "score": 0.5})
    save_table(pd.concat([TEAM, unknown]).assign(family="all", gdt_ts=0.5), "teams/team.csv")
    save_table(TEAM[25:].assign(method="poor"), "teams/impostor.csv")
    save_table(TEAM.assign(score=TEAM["score"] * 1e300), "teams/overflow.csv")
    result = cli("evaluate", "dataset=frozen", "dataset.path=benchmark.zip", "dataset.predictions=teams")
    actual = harness.evaluate("out").set_index("method")[MEASURE_COLUMNS]
    pd.testing.assert_frame_equal(actual.drop("team"), expected)
    assert "so these are not used: family" in result.err
    assert "2 model(s) are not in the data set" in result.err
    assert sorted(get_problems()) == ["teams/impostor.csv", "teams/overflow.csv"]


def test_a_submissions_residues_are_mapped_to_the_residue_indices_of_the_labels(baseline):
    directory, _ = baseline
    save_table(RESIDUES.assign(residue=[2, 3, 0, 1], distance=[1, 2, 3, 4]), directory / "local.csv")
    source = Tables(path=str(directory / "benchmark"), predictions=str(directory / "local.csv"))
    stored = import_scores(source.collect_score_tables())["residue_predictions"].read_pandas()
    assert stored[["residue", "distance"]].to_numpy().tolist() == [[2, 1], [3, 4]]


def test_a_bad_submission_is_listed_by_file_name_and_the_rest_are_ranked(cli):
    save_table(TEAM, "teams/a.csv")
    save_table(pd.concat([TEAM, TEAM[:1]]), "teams/exact_repeat.csv")
    save_table(pd.concat([TEAM, TEAM[:1].assign(score=0.123)]), "teams/duplicate.csv")
    save_table(TEAM.assign(score=TEAM["score"] * ([1, 100] * 15)), "teams/mixed.csv")
    save_table(TEAM.assign(target="other" + TEAM["target"]), "teams/unknown.csv")
    save_table(TEAM.assign(method="a"), "teams/0.csv")
    save_table(TEAM, "teams/predictions.csv")
    write_file(Path("teams/broken.parquet"), b"PAR1")
    path = save_table(BENCHMARK, "scores.csv")
    assert cli("evaluate", "dataset=tables", f"dataset.path={path}", "dataset.predictions=teams").status == 0
    assert get_methods() == ["a", "exact_repeat", "good", "poor"]
    causes = {
        "duplicate.csv": "duplicate, T0, m0 appears twice",
        "mixed.csv": "mixes scales",
        "unknown.csv": "none of its targets",
        "0.csv": "teams/a.csv already has a method",
        "predictions.csv": "no header with the columns method",
        "broken.parquet": "too small",
    }
    problems = get_problems()
    assert len(problems) == len(causes)
    for name, cause in causes.items():
        assert cause in problems[f"teams/{name}"]


def test_a_later_team_joins_the_earlier_ones(cli):
    cli("evaluate", "dataset=tables", f"dataset.path={save_table(BENCHMARK, 'scores.csv')}")
    for name in ("a", "b"):
        save_table(TEAM.assign(score=-TEAM["score"]), f"{name}.csv")
        assert cli("evaluate", f"dataset.predictions={name}.csv", f"dataset.lower_is_better=[{name}]").status == 0
    save_table(TEAM.assign(score=-BENCHMARK["gdt_ts"]), "a.csv")
    assert "keeping the earlier submissions b.csv" in cli("evaluate", "dataset.predictions=a.csv").err
    leaderboard = harness.evaluate("out").set_index("method")
    assert (sorted(leaderboard.index), leaderboard["pearson"]["a"]) == (["a", "b", "good", "poor"], pytest.approx(1))
    result = cli("evaluate", "dataset=tables", "dataset.path=scores.csv", "dataset.predictions=a.csv")
    assert "without the earlier submissions in out: b.csv" in result.err
    cli("evaluate", "dataset.predictions=null")
    assert get_methods() == ["good", "poor"]


def test_a_setting_may_name_a_rejected_submission(cli):
    save_table(TEAM.assign(score="high"), "broken.csv")
    settings = f"dataset.path={save_table(BENCHMARK, 'scores.csv')}", "dataset.predictions=broken.csv"
    result = cli("evaluate", "dataset=tables", *settings, "dataset.lower_is_better=[broken]")
    assert result.status == 0, result.err
    assert get_methods() == ["good", "poor"]


def test_psbench_is_read_in_its_published_layout(cli):
    for target, rows in BENCHMARK[:10].groupby("target"):
        labels = {"model_name": rows["model"] + ".pdb", "tmscore_mmalign": rows["gdt_ts"], "tmscore_usalign": 0.5}
        save_table(pd.DataFrame(labels), f"data/Quality_Scores/{target}_quality_scores.csv")
        save_table(rows[["model", "good", "poor"]], f"data/Predictions/{target}.csv")
    assert cli("evaluate", "dataset=tables", "dataset.path=data", "protocol=psbench").status == 0
    expected = np.mean([rows["good"].corr(rows["gdt_ts"]) for _, rows in BENCHMARK[:10].groupby("target")])
    leaderboard = harness.evaluate("out").set_index("method")
    assert (sorted(leaderboard.index), leaderboard["pearson"]["good"]) == (
        ["good", "poor"],
        pytest.approx(expected, abs=1e-6),
    )
