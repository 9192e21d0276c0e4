"""Cells, rows and columns of users' tables that are easy to misread."""

from dataclasses import replace

import pytest

from harness.errors import InputError
from harness.sources.base import ANY_SCORES, ScoreTables
from harness.sources.score_tables.importing import import_scores

CLEAN = "target,model,gdt_ts,mine\nT1,a,0.9,0.8\nT1,b,0.5,0.6\n"


@pytest.fixture
def read_text(tmp_path):
    def import_text(text, role=ANY_SCORES, **settings):
        (path := tmp_path / "scores.csv").write_text(text, "utf-8")
        streams = import_scores(replace(ScoreTables("", ((role, path),)), **settings))
        return {name: getattr(table, "read_all", lambda t=table: t)().to_pydict() for name, table in streams.items()}

    return import_text


@pytest.mark.parametrize(
    ("truth", "cells", "expected"),
    [
        ("0.5", ["-1,350", "-980", "12,345,678"], [-1350, -980, 12345678]),
        ("50", ["1,350", "2,000.25", "−1,001"], [1350, 2000.25, -1001]),
        ("0,5", ["-1.350", "-980", "2.000,25"], [-1350, -980, 2000.25]),
        ("0,5", ["-1,350", "2", "3"], [-1.35, 2, 3]),
        ("0.5", ["-1,350", "0,125", "3"], [-1.35, 0.125, 3]),
        ("0,5", ["1.350", "0.125", "3"], [1.35, 0.125, 3]),
        ("0.5", ["(1,350)", "(2.5)", "3"], [-1350, -2.5, 3]),
        ("50", ["1.350", "2", "3"], [1.35, 2, 3]),
        ("50", ["1 350,5", "1'350.5", "-1\u202f350"], [1350.5, 1350.5, -1350]),
    ],
)
def test_thousands_separators(read_text, truth, cells, expected):
    rows = "".join(f'T1,m{index},"{truth}","{cell}"\n' for index, cell in enumerate(cells))
    tables = read_text("target,model,gdt_ts,DOPE\n" + rows, unbounded=("DOPE",))
    assert tables["predictions"]["score"] == expected


def test_an_ambiguous_comma_is_refused(read_text):
    with pytest.raises(InputError, match="in column DOPE, -1,350 may have a thousands separator or a decimal comma"):
        read_text('target,model,gdt_ts,DOPE\nT1,a,90,"-1,350"\nT1,b,60,-980\n')


@pytest.mark.parametrize(("label", "expected"), [("0.9", -1), ("90", -0.01)])
def test_a_label_of_minus_one_is_missing_unless_the_protocol_keeps_it(read_text, label, expected):
    text = f"target,model,gdt_ts,mine\nT1,a,{label},0.8\nT1,b,-1,0.6\n"
    tables = read_text(text)
    assert (tables["labels"]["gdt_ts"], tables["models"]["model"]) == ([0.9], ["a"])
    assert "a label of -1 is read as missing in gdt_ts" in tables["notes"]["note"]
    assert read_text(text, keeps_failed_labels=True)["labels"]["gdt_ts"] == [0.9, expected]


def test_minus_one_is_a_value_of_a_custom_label_that_has_other_negative_values(read_text):
    labels = read_text("target,model,z,cad,rmsd\nT1,a,-1,-1,-1\nT1,b,-0.5,0.7,3\n", "labels")["labels"]
    assert (labels["z"], labels["cad"], labels["rmsd"]) == ([-1, -0.5], [None, 0.7], [None, 3])


@pytest.mark.parametrize("column", ["TMscore2", "tmscore_usalign", "True lDDT", "GDT", "CAD-score", "ics_recall"])
def test_a_column_named_like_a_true_score_is_no_method(read_text, column):
    text = f"target,model,gdt_ts,{column},pLDDT,ProQ3D_lDDT,dockq_pred\nT1,a,0.9,0.91,0.8,0.7,0.6\n"
    tables = read_text(text)
    assert set(tables["predictions"]["method"]) == {"pLDDT", "ProQ3D_lDDT", "dockq_pred"}
    assert tables["notes"]["note"][0].endswith(column)
    assert column in read_text(text, method_columns=(column,))["predictions"]["method"]


@pytest.mark.parametrize(
    "row",
    [
        *("Total,,1.4,1.4", "TOTAL:,all,1.4,1.4", "Grand Total,2,1.4,sum", ",Average,0.7,0.7", "T1,mean,0.7,0.7"),
        *("T1 Total,,1.4,1.4", "Max,-,0.9,0.8", "target,model,gdt_ts,mine"),
    ],
)
def test_a_summary_row_is_no_target_or_model(read_text, row):
    tables = read_text(f"{CLEAN}{row}\n")
    assert "1 summary or header row(s)" in tables.pop("notes")["note"][0]
    assert tables == read_text(CLEAN)


def test_a_protein_named_like_a_summary_is_a_target(read_text):
    assert read_text(CLEAN.replace("T1", "MAX"))["labels"]["target"] == ["MAX", "MAX"]


def test_a_line_break_inside_quotes_is_a_space(read_text):
    expected = read_text(CLEAN.replace(",a,", ",a 1,"))
    assert read_text("Title\n\n" + CLEAN.replace(",a,", ',"a\n1",').replace("gdt_ts", '"GDT\nTS"')) == expected


def test_a_true_score_or_family_is_never_a_feature(read_text):
    text = "target,model,family,gdt_ts,my_truth_value,fit,length\nT1,a,7,0.9,0.8,0.7,50\n"
    tables = read_text(text, "features", label_columns=("fit",))
    assert (tables["features"]["feature"], tables["target_facts"]["family"]) == (["length"], ["7"])
    assert (tables["labels"]["fit"], tables["labels"]["my_truth_value"]) == ([0.7], [0.8])
