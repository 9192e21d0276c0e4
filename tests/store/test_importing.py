import pytest

import harness

LABELS = "target,model,gdt_ts\nT1,a,0.9\nT1,b,0.5\nT2,a,0.4\nT2,b,0.65\n"
PREDICTIONS = "method,target,model,score\nx,T1,a,0.6\nx,T1,b,0.7\nx,T2,a,0.3\nx,T2,b,0.55\n"


def compute_measures(directory, labels=LABELS, predictions=PREDICTIONS):
    (directory / "labels.csv").write_bytes(labels.encode())
    (directory / "predictions.csv").write_bytes(predictions.encode())
    return harness.evaluate(directory)[["targets", "diff", "loss"]].to_numpy().tolist()


def to_percent(text):
    return "".join(
        f"{head},{float(value) * 100}\n" if value[0] == "0" else f"{head},{value}\n"
        for head, _, value in (line.rpartition(",") for line in text.splitlines())
    )


FORMAT_VARIANTS = {
    "clean": str,
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "byte-order mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "other case": lambda text: text.replace("target", "Target").replace("gdt_ts", "GDT-TS").replace("model", " MODEL "),
    "title": lambda text: "My results, final\n\n" + text,
    "empty rows": lambda text: text + "\n" + "," * text.split("\n")[0].count(",") + "\n",
    "0 to 100": to_percent,
    "file names and spaces": lambda text: text.replace(",a,", ", a.pdb ,"),
    "mixed line ends and a whitespace-only line": lambda text: text.replace("\n", "\r\n", 2) + "  \n",
    "a repeated row": lambda text: text + text.splitlines()[-1],
}


@pytest.mark.parametrize("variant", FORMAT_VARIANTS)
def test_spreadsheet_export_variants(tmp_path, variant):
    directory = tmp_path / "it's [a] *directory"
    directory.mkdir()
    assert compute_measures(directory, labels=FORMAT_VARIANTS[variant](LABELS)) == [[2, 20, 17.5]]
    assert compute_measures(directory, predictions=FORMAT_VARIANTS[variant](PREDICTIONS)) == [[2, 20, 17.5]]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0.6\n", "good\n", "in column score, good is not a number"),
        ("0.6\n", "60\n", "mixes scales"),
        ("0.6\n", "0,6\n", "more cells than the header"),
        ("x,T1,b", "x,T1,a", "x, T1, a appears twice"),
        ("x,T1,b", "x,T1,", "lack one of"),
        ("score", "value", "needs one of the columns score"),
        ("method", "group", "no header with the columns method"),
    ],
)
def test_an_ambiguous_table_names_the_cause(tmp_path, old, new, cause):
    with pytest.raises(harness.InputError, match=f"predictions.csv: .*{cause}"):
        compute_measures(tmp_path, predictions=PREDICTIONS.replace(old, new))


def test_names_in_another_letter_case_or_with_a_file_suffix_are_joined(tmp_path):
    other = PREDICTIONS.replace("x,T2", "x,t2").replace("T1,a", "T1,A.cif.gz").replace("x,T1,b", "X,T1,b")
    assert compute_measures(tmp_path, predictions=other) == [[2, 20, 17.5]]


def test_names_that_differ_by_case_within_a_table_stay_distinct(tmp_path):
    labels, predictions = (text.replace("T1", "1abc_A").replace("T2", "1abc_a") for text in (LABELS, PREDICTIONS))
    assert compute_measures(tmp_path, labels, predictions) == [[2, 20, 17.5]]


@pytest.mark.parametrize("table", ["labels", "predictions"])
def test_scales_mixed_within_each_target_are_refused(tmp_path, table):
    rows = [(f"T{target},m{model}", 0.2 + model / 15) for target in range(5) for model in range(10)]
    clean, mixed = (
        [f"{key},{value * factor ** (index % 2)}\n" for index, (key, value) in enumerate(rows)] for factor in (1, 100)
    )
    labels, predictions = (mixed, clean) if table == "labels" else (clean, mixed)
    with pytest.raises(harness.InputError, match=r"mixes scales: .*T0, m9 has 80, but .*T0, m8 has 0\.7"):
        compute_measures(
            tmp_path,
            "target,model,gdt_ts\n" + "".join(labels),
            "method,target,model,score\nx," + "x,".join(predictions),
        )


@pytest.mark.parametrize(("name", "loss"), [("1E5", 25), ("1.10", 10), ("007", 10)])
def test_a_name_that_looks_like_a_number_stays_a_name(cli, tmp_path, name, loss):
    other = "007" if name == "007" else "1.10"
    compute_measures(tmp_path, *(text.replace("T1", "1E5").replace("T2", other) for text in (LABELS, PREDICTIONS)))
    assert cli("evaluate", "dataset=tables", "dataset.path=.", f"dataset.targets=[{name}]").status == 0
    assert harness.sql("out", "select target, loss from leaderboard_global_by_target").to_numpy().tolist() == [
        [name, loss]
    ]
