"""The work that a cold run does on its input files, and the memory that it keeps."""

import gc
from collections import Counter

import harness
from harness.io import pdb
from harness.protein.pool import Pool
from harness.protein.structure import Chain
from harness.target.models import MatchedModels
from tests.support.data import SAMPLE, read_archive


def test_a_cold_run_parses_each_structure_file_once(cli, monkeypatch):
    split_models, parse_counts = pdb.split_models, Counter()

    def count_and_split(content, *arguments):
        parse_counts[content] += 1
        return split_models(content, *arguments)

    monkeypatch.setattr(pdb, "split_models", count_and_split)
    targets = ["1HPV", "1HPV-dimer"]
    harness.run(targets=targets, methods=["consensus", "qdistance_plus"], workers=1)
    expected = Counter(
        content for name in targets for content in read_archive(SAMPLE / name / "models.tar.xz").values()
    )
    assert {content: parse_counts[content] for content in expected} == expected
    assert parse_counts.total() == expected.total() + len(targets)


def test_no_reference_cycle_keeps_a_targets_coordinates(cli):
    # The command line collects rarely, so a cycle would make memory grow with the number of targets.
    gc.collect()
    gc.disable()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        harness.run(stage="predict", targets=["2SDF", "1HPV-dimer"], methods=["qdistance_plus"], workers=1)
        gc.collect()
        garbage_types = Counter(map(type, gc.garbage))
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
        gc.enable()
    assert [garbage_types[cls] for cls in (Chain, MatchedModels, Pool)] == [0, 0, 0]
