"""The manifest layout `structures`: path patterns, target tables and the files that each target gets."""

from pathlib import Path

import pytest
import yaml

from harness.errors import InputError
from harness.sources.benchmarks.patterns import PathPattern
from harness.sources.benchmarks.source import Benchmark


@pytest.fixture
def build_targets(tmp_path):
    """Create `files` as the source `data`, and build the targets of a layout with the given keys."""

    def build(files, **layout):
        for name, text in (files if isinstance(files, dict) else dict.fromkeys(files, "")).items():
            (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "data" / name).write_text(text)
        manifest = {
            **dict.fromkeys(["title", "licence", "citation"], "test"),
            "truth": "lddt",
            "sources": {"data": {"repository": "data", "commit": "0" * 40}},
            "layouts": [{"kind": "structures", **layout}],
        }
        (tmp_path / "set.yaml").write_text(yaml.safe_dump(manifest))
        source = Benchmark(manifest=str(tmp_path / "set.yaml"), path=str(tmp_path / "data"))
        return {target.name: target for target in source.iter_units()}

    return build


def list_names(files):
    return [Path(file.name).name for file in files]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("a/*.pdb", ["a/m1.pdb", "a/m2.pdb", "a/m(3).pdb"]),
        ("a/**/m1.pdb", ["a/m1.pdb", "a/b/c/m1.pdb"]),
        ("a/b/**", ["a/b/c/m1.pdb"]),
        ("a/m?.pdb", ["a/m1.pdb", "a/m2.pdb"]),
        ("a/m[2-5].pdb", ["a/m2.pdb"]),
        ("a/m[!2].pdb", ["a/m1.pdb"]),
        ("a/m(3).pdb", ["a/m(3).pdb"]),
        ("a/{name}", ["a/m1.pdb", "a/m2.pdb", "a/m(3).pdb", "a/m1_pdb"]),
    ],
)
def test_pattern_matches_paths(pattern, expected):
    paths = ["a/m1.pdb", "a/m2.pdb", "a/m(3).pdb", "a/m1_pdb", "a/b/c/m1.pdb"]
    assert [path for path, _ in PathPattern(pattern).iter_matches(paths)] == expected


def test_placeholder_value_is_literal_text():
    assert PathPattern("{target}/m.pdb").select_paths(["T*/m.pdb", "T*1/m.pdb"], {"target": "T*"}) == ["T*/m.pdb"]


def test_each_target_gets_its_files(build_targets):
    files = [
        *("natives/1ABC.cif", "natives/1ABC2.cif", "natives/NO_MODEL.cif", "states/1ABC.pdb", "fasta/1ABC.fasta"),
        *("af/1abc/ranked_0.pdb", "af/1abc/ranking_debug.json", "af/1abc/.DS_Store", "af/1abc/copy.pdb"),
        *("af/1abc2/ranking_debug.json", "af/no_model/ranking_debug.json", "af/no_native/ranked_0.pdb"),
        *("rf/1ABC.pdb", "rf/1ABC2.pdb", "maps/1ABC2.npz"),
    ]
    targets = build_targets(
        files,
        native=["data/natives/{target}.cif", "data/states/{target}.pdb"],
        models={"AF": "data/af/{target:lower}/*", "RF": ["data/rf/{target}.pdb"]},
        sequence="data/fasta/{target}.fasta",
        distances="data/maps/{target}.npz",
        excluded_files="**/copy.pdb",
    )
    outputs = {name: {key: list_names(files) for key, files in t.outputs} for name, t in targets.items()}
    assert outputs == {
        "1ABC": {"AF": ["ranked_0.pdb", "ranking_debug.json"], "RF": ["1ABC.pdb"]},
        "1ABC2": {"RF": ["1ABC2.pdb"]},
    }
    first, second = targets.values()
    assert list_names([*first.natives, first.sequence]) == ["1ABC.cif", "1ABC.pdb", "1ABC.fasta"]
    assert list_names([*second.natives, second.distances]) == ["1ABC2.cif", "1ABC2.npz"]
    assert first.distances is second.sequence is None


def test_native_is_never_a_model(build_targets):
    targets = build_targets(["T1/native.pdb", "T1/a.pdb"], native="data/{target}/native.pdb", models="data/{target}/*")
    assert list_names(targets["T1"].models) == ["a.pdb"]


def test_domains_share_their_models(build_targets):
    targets = build_targets(
        ["t1_1.pdb", "t1_2.pdb", "models/T1.pdb"],
        native="data/{protein}_{domain}.pdb",
        target="{protein:upper}-D{domain}",
        models="data/models/{protein:upper}.pdb",
        domains={"T1-D2": "12-80, 140-200"},
    )
    assert {name: (list_names(t.models), t.is_domain, t.domain) for name, t in targets.items()} == {
        "T1-D1": (["T1.pdb"], True, ()),
        "T1-D2": (["T1.pdb"], True, ((12, 80), (140, 200))),
    }


PAIRS = {f"{directory}/{name}.pdb": "" for directory in ("natives", "models") for name in ("a_1", "b_2", "c_1", "d_1")}
PAIR_KEYS = {"native": "data/natives/{target}.pdb", "models": "data/models/{target}.pdb"}
TABLES = {
    "kinds.csv": "id,is_physio\na_1,True\nb_2,True\nc_1,False\n",
    "facts.tsv": "entry\tinterface\tpfam\tkind\na_1\t\tNA\thard\nb\t2\tPF1\n",
}


def test_tables_select_targets_and_give_their_facts(build_targets):
    tables = [
        {"path": "data/kinds.csv", "target": "{id}", "where": {"is_physio": "True"}},
        {"path": "data/facts.tsv", "target": ["{entry}", "{entry}_{interface}"], "family": "pfam", "category": "kind"},
    ]
    targets = build_targets(PAIRS | TABLES, **PAIR_KEYS, tables=tables)
    assert {name: (t.family, t.category) for name, t in targets.items()} == {
        "a_1": (None, "hard"),
        "b_2": ("PF1", None),
    }


def test_excluded_target_is_reported_with_its_reason(build_targets):
    targets = build_targets(PAIRS, **PAIR_KEYS, targets=["a_1", "b_2"], excluded_targets={"b_2": "wrong native"})
    assert {name: t.skipped for name, t in targets.items()} == {
        "a_1": "",
        "b_2": "the benchmark excludes it: wrong native",
    }
    assert not targets["b_2"].natives


def test_ambiguous_sequence_file_skips_only_its_target(build_targets):
    targets = build_targets(PAIRS | {"a_1.fa": "", "a_1.fasta": ""}, **PAIR_KEYS, sequence="data/{target}.fa*")
    assert targets["a_1"].skipped == "sequence must match one file, not data/a_1.fa, data/a_1.fasta"
    assert not targets["b_2"].skipped


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"models": "data/model/{target}.pdb"}, "no file matches the pattern data/model/{target}.pdb"),
        ({"models": "data/models/{name}.pdb"}, "has the placeholder {name}, which data/natives/{target}.pdb lacks"),
        ({"models": "data/models/{target:title}.pdb"}, "a placeholder must have the form"),
        ({"models": "data/models/[z-a].pdb"}, "the character range in [z-a] must be ascending"),
        ({"models": []}, "models must have a pattern"),
        ({"models": "data/{target}.csv"}, "none of the natives a_1, b_2, c_1 and 1 more is selected and has a model"),
        ({"targets": ["e_1"]}, "targets: no selected target with a native and a model is named e_1"),
        ({"domains": {"a_1": "80-12"}}, "domains.a_1: it must list ranges"),
        ({"tables": [{"path": "data/kinds.csv"}]}, "data/kinds.csv: it has no column target; choose from id"),
        ({"tables": [{"path": "data/kind.csv"}]}, "no file data/kind.csv; did you mean data/kinds.csv?"),
    ],
)
def test_invalid_layout_is_rejected(build_targets, keys, message):
    with pytest.raises(InputError) as error:
        build_targets(PAIRS | TABLES, **PAIR_KEYS | keys)
    assert message in str(error.value)
