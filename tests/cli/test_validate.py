"""`harness validate`, and a public leaderboard that is built from a directory of submissions."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from harness.io.files import write_file
from harness.sources.score_tables.submission_directories import read_details
from tests.support.browser import read_summary

MODELS = pd.DataFrame(
    [(f"T10{target}0", f"model_{model}") for target in range(5) for model in "abcd"], columns=["target", "model"]
)
SCORES = MODELS.assign(score=np.linspace(0.1, 0.9, 20).round(3))
LINK = 'https://example.org/a?b=1&c="2"'
SETTINGS = ("workers=1", "evaluate.resamples=20")


def write_table(path, table):
    write_file(Path(path), table.to_csv(index=False))
    return path


def format_details(name="mine", date="2026-03-01", authors="[Lab A, Lab B]", link=LINK):
    return f"name: {name}\ndate: {date}\nauthors: {authors}\nlink: {link}\n"


def write_submission(directory, files, **details):
    write_file(Path("submissions", directory, "submission.yaml"), format_details(**details))
    for name, content in files.items():
        text = content if isinstance(content, str) else content.to_csv(index=False)
        write_file(Path("submissions", directory, name), text)


def write_benchmark():
    truth, estimates = np.random.default_rng(0).uniform(0.2, 0.8, (2, 20))
    return write_table("data/scores.csv", MODELS.assign(gdt_ts=truth, published=estimates))


def get_messages(result, level):
    return "\n".join(f"{row.item}: {row.message}" for row in result.findings.itertuples() if row.level == level)


@pytest.fixture(scope="module")
def benchmark(tmp_path_factory):
    """A directory with a run in `out`, and its frozen files `full.zip` and `blind.zip`."""
    directory = tmp_path_factory.mktemp("benchmark")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        harness.run(*SETTINGS, "evaluate.target_share=0.7", stage="ingest", dataset="tables", path=write_benchmark())
        harness.freeze("out", "full.zip")
        harness.freeze("out", "blind.zip", blind=True)
    return directory


def test_findings_are_the_same_with_and_without_labels(cli, benchmark):
    table = SCORES.assign(score=SCORES["score"] * 100).replace({"T1040": "T1040x"})
    table.loc[0, "model"] = "model-a"
    result = harness.validate(benchmark / "out", write_table("mine.csv", pd.concat([table, table[1:3]])))
    assert result.is_valid
    # One of five targets is missing, and one of the four models of another.
    assert result.coverage.to_numpy().tolist() == [["mine", "global", 0.75, 0.7, True, ["T1040"], ["T1000 model_a"]]]
    for expected in ("T1040x (did you mean T1040?)", "model-a (did you mean model_a?)", "2 duplicate row", "0 to 100"):
        assert expected in get_messages(result, "warning")

    blind_result = cli("validate", benchmark / "blind.zip", "mine.csv", "--format", "json", "--strict")
    document = json.loads(blind_result.out)
    assert (blind_result.status, document["is_valid"]) == (1, False)
    assert document["coverage"] == result.coverage.to_dict("records")
    findings = [row for row in document["findings"] if row["item"] != "the benchmark"]
    assert findings == result.findings.to_dict("records")


def test_coverage_equals_that_of_the_leaderboard_under_another_protocol(cli, benchmark):
    # Three whole targets of five. Half of a fourth would count under the default protocol.
    table = SCORES[:14].assign(method="mine")
    result = harness.validate(benchmark / "out", write_table("mine.csv", table), protocol="qdistance")
    tables = {"predictions": table, "scores": benchmark / "data/scores.csv"}
    row = harness.evaluate(tables, protocol="qdistance", resamples=0).set_index("method").loc["mine"]
    actual = result.coverage.loc[0, ["coverage", "ranked"]].tolist()
    assert actual == [row["coverage"], row["ranked"]] == [0.6, False]
    assert "not ranked: coverage is 60%, and a rank needs 80%" in get_messages(result, "error")


def test_errors_and_exit_statuses(cli, benchmark):
    write_table("teams/published.csv", SCORES)
    write_table("teams/text.csv", SCORES.astype(str).replace({"0.1": "high"}))
    write_table("teams/twice.csv", pd.concat([SCORES, SCORES[:1].assign(score=0.5)]))
    write_table("teams/residues.csv", MODELS.assign(residue=1, distance=2.0))
    result = cli("validate", benchmark / "out", "teams")
    assert result.status == 1
    for expected in (
        "error: teams/published.csv: submission rejected for published: the data set or the run already has",
        "error: teams/text.csv: in column score, high is not a number",
        "error: teams/twice.csv: twice, T1000, model_a appears twice with different values",
        "error: residues (local): not evaluated: the benchmark has no labels for this leaderboard",
        "not valid: 4 error(s)",
    ):
        assert expected in result.out
    for arguments, expected in (
        (("casp15_score", "teams"), "did you mean casp15_scores?"),
        (("teams", "teams"), "not the output directory of a run"),
        ((benchmark / "out", "absent.csv"), "absent.csv"),
        ((benchmark / "out", "teams", "out=other"), "but not out"),
    ):
        result = cli("validate", *arguments)
        assert (result.status, expected in result.err) == (2, True), result.err
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (format_details(link="javascript:alert(1)//https://example.org"), "link must be a URL"),
        (format_details(link='"https://example.org/a b"'), "link must be a URL"),
        (format_details(date="2026-02-30"), "at `date`"),
        (format_details(authors="[]"), "authors must have 1 to"),
        (format_details(name=r'"a\nb"'), "name must be one line"),
        (format_details(name=r'"\ud800"'), "name must be one line"),
        (format_details(name="[a]"), "at `name`"),
        (format_details() + "url: x", "unknown field `url`"),
        ("name: mine", "missing required field `date`"),
        ("name: [", "not valid YAML in line 1"),
        ("#" * 10_001, "over the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_details_are_refused(tmp_path, text, expected):
    write_file(tmp_path / "submission.yaml", text)
    with pytest.raises(harness.InputError, match=expected):
        read_details(tmp_path / "submission.yaml")


def test_directory_of_submissions_builds_a_public_leaderboard(cli, benchmark):
    name, authors = "<i>Mine</i> 'v2'", "<script>alert(1)</script>"
    write_submission("mine", {"predictions.csv": SCORES, "README.md": "Notes"}, name=name, authors=authors)
    casp_files = {
        f"{target}.qa": "\n".join(["PFRMAT QA", f"TARGET {target}", "QMODE 1", *rows["model"] + " 0.5", "END"])
        for target, rows in MODELS.groupby("target")
    }
    write_submission("casp", casp_files, name="007")
    write_submission("a_later", {"scores.csv": SCORES}, name="007", date="2026-03-02")
    write_submission("taken", {"residues.csv": MODELS.assign(residue=1, distance=2.0)}, name="Published")
    write_submission("script", {"scores.csv": SCORES}, name="script", link="javascript:alert(1)")
    write_submission("wide", {"scores.csv": MODELS.assign(first=0.1, second=0.2)}, name="wide")
    write_submission("linked", {}, name="linked")
    Path("submissions/linked/scores.csv").symlink_to(benchmark / "data/scores.csv")
    write_table("submissions/anonymous/scores.csv", SCORES)
    command = f"evaluate dataset=frozen dataset.path={benchmark / 'full.zip'} dataset.predictions=submissions workers=1"
    recipe = {"title": "Ours", "about": "Open to all.", "commands": [command], "keep": ["global"]}
    write_file(Path("site/recipes.yaml"), json.dumps({"ours": recipe}))
    assert cli("publish", "site").status == 0

    assert set(pd.read_csv("site/ours/global.csv", dtype=str)["method"]) == {"published", name, "007"}
    submissions = pd.read_csv("site/ours/submissions.csv").set_index("submission")
    expected_reasons = {
        "a_later": "the name 007 is taken by the submission casp",
        "taken": "the name Published is taken by the data set",
        "script": "link must be a URL",
        "wide": "scores.csv: it has several methods (first, second)",
        "linked": "scores.csv is a symbolic link",
        "anonymous": "has no submission.yaml",
    }
    assert submissions["status"].to_dict() == dict.fromkeys(expected_reasons, "rejected") | dict.fromkeys(
        ["mine", "casp"], "accepted"
    )
    for directory, expected in expected_reasons.items():
        assert expected in submissions["reason"][directory]
    entrants = {entrant.pop("name"): entrant for entrant in read_summary("site/ours/index.html")["entrants"]}
    assert entrants[name] == {"description": "", "authors": authors, "date": "2026-03-01", "link": LINK}
    assert {entrant["link"] for entrant in entrants.values()} == {"", LINK}
    for page in ("site/index.html", "site/ours/index.html"):
        assert not any(markup in Path(page).read_text() for markup in ("<i>", "<script>alert"))

    harness.freeze("out/publish/ours", "public.zip")
    rival = harness.run(*SETTINGS, stage="ingest", dataset="frozen", path="public.zip", out="rival")
    assert harness.sql(rival, "from submissions").set_index("submission")["authors"]["mine"] == authors
