from collections import Counter

import numpy as np
import pandas as pd
import pytest

from harness.errors import InputError
from harness.io import casp_tables
from harness.io.casp_qa import extract_predictions, read_submissions, write_submission
from harness.io.files import DiskFile
from tests.support.data import make_memory_file, read_archive

HEADER = "PFRMAT QA\nTARGET T0001\nMODEL 2\nQMODE 2\n"


def parse_predictions(text, length=None):
    predictions = extract_predictions(read_submissions(make_memory_file(text))[0], length)
    return predictions.models, predictions.estimates, predictions.notes


def test_records_wrap_and_x_is_no_estimate():
    models, estimates, notes = parse_predictions(
        HEADER + "3D-JIGSAW_TS1 0.8\u202c 1.5\tX\r\n 2e0\nb.pdb X 4 5\n6\nEND\n", 3
    )
    assert (models, notes) == (["3D-JIGSAW_TS1", "b"], [])
    np.testing.assert_array_equal(estimates.score, [0.8, np.nan])
    np.testing.assert_array_equal(estimates.distance, [[1.5, np.nan, 2], [4, 5, 6]])


@pytest.mark.parametrize(
    ("body", "note"),
    [
        ("a 0.5 1 2\nb 0.5 1 2 3", "errors for 2 residues"),
        ("a 0.5 1 -2 3", "1 negative"),
        ("a 0.5 1 2 3\na 0.6 1 2 3\nb 0.5 1 2 3", "repeated with different scores"),
        ("a -12 1 2 3", "not from 0 to 1"),
        ("a 0.4 0.1 0.2 0.9", "scores, not errors"),
    ],
)
def test_invalid_records_get_a_note(body, note):
    assert note in " ".join(parse_predictions(HEADER + body, 3)[2])


def test_an_assemblys_second_score_is_never_a_residue():
    assert parse_predictions(HEADER + "a 0.5 0.4 A22:0.97 B3:0.5\nb 0.3 0.2", 1)[1].distance is None


def test_decimal_commas_are_refused():
    with pytest.raises(InputError, match="decimal comma"):
        parse_predictions(HEADER + "a 0,5")


def test_pcons_s_scores_become_distances():
    text = HEADER.replace("MODEL", "REMARK local S-score 1/(1+rms^2/5)\nMODEL") + "a 0.5 0.5 1 0.2"
    np.testing.assert_allclose(parse_predictions(text)[1].distance, [[5**0.5, 0, 20**0.5]])


def test_all_real_submissions_are_read_and_survive_a_round_trip(shared):
    files = [
        make_memory_file(content, name)
        for name, content in read_archive(shared / "formats/qa/casp-commons-2020.tar.xz").items()
    ]
    assert len(files) == 503
    valid_counts = Counter()
    for file in files + [DiskFile(path) for path in (shared / "formats/qa").glob("*.gz")]:
        (submission,) = read_submissions(file)
        (reparsed,) = read_submissions(make_memory_file(write_submission(submission)))
        assert reparsed.headers == submission.headers
        for actual, expected in zip(reparsed.records, submission.records, strict=True):
            assert (actual.model, actual.interface) == (expected.model, expected.interface)
            assert np.array_equal(
                [actual.score, *actual.extra_values], [expected.score, *expected.extra_values], equal_nan=True
            )
        estimates = extract_predictions(submission, None).estimates
        if file in files:
            valid_counts["global"] += np.isfinite(estimates.score).any()
            valid_counts["local"] += estimates.distance is not None
    print(valid_counts)
    assert valid_counts["global"] == 493


def test_result_tables_give_the_official_scores(shared):
    files = read_archive(shared / "formats/casp-tables.tar.xz")
    tables = {
        name: casp_tables.read_results(make_memory_file(content))
        for name, content in files.items()
        if name.endswith(".txt")
    }
    official = pd.read_csv(shared / "casp-pools/official.csv").query("target == 'T0951'").set_index("model")
    resolve_model = casp_tables.build_model_resolver(
        official.index, casp_tables.read_groups(DiskFile(shared / "casp13-scores/groups.csv"))
    )
    actual = pd.DataFrame(
        {resolve_model(name): row for name, row in tables["CASP13/T0951-D1.txt"].items() if resolve_model(name)}
    ).T
    assert len(actual) == 155
    np.testing.assert_allclose(
        actual[["gdt_ts", "rmsd", "lddt"]], official.loc[actual.index, ["gdt_ts", "rmsd", "lddt"]]
    )
    domains = {
        d.name: d
        for name in files
        if name.endswith(".csv")
        for d in casp_tables.read_domains(make_memory_file(files[name]))
    }
    assert domains["T0957s1-D1"] == casp_tables.Domain("T0957s1", "T0957s1-D1", ((2, 37), (92, 163)), "FM")
    assert casp_tables.read_groups(DiskFile(shared / "formats/qa/casp-commons-2020-groups.txt"))["131"] == "BAKER"


def test_lga_summaries():
    text = "NAME N1 N2 DIST N RMSD GDT_TS LGA_S3 LGA_Q\nT0515TS001_1.lga:SUMMARY(GDT) 90 90 4.0 80 1.5 71.25 70.1 4.2\n"
    assert casp_tables.read_results(make_memory_file(text)) == {"T0515TS001_1": {"gdt_ts": 0.7125}}
