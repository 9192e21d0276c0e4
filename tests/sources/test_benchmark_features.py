"""The manifest keys `model_chain` and `confidence`, and the layout `features`."""

import csv
from pathlib import Path

import pytest

from harness import InputError
from harness.io.files import DiskFile
from harness.io.structures import read_chains
from harness.sources.benchmarks.base import FileTree
from harness.sources.benchmarks.derived_files import ChainFile
from harness.sources.benchmarks.directories import LocalDirectory
from harness.sources.benchmarks.features import FeatureLayout
from harness.sources.benchmarks.structures import StructureLayout
from harness.sources.benchmarks.target_tables import TargetTable
from harness.target.loading import TargetSettings, load_target
from tests.support.assemblies import read_protease_dimer, write_chains


def read_unit(layout):
    tree = FileTree("test", {"data": LocalDirectory(Path.cwd())})
    (unit,) = layout.iter_units(tree, layout.map_targets(tree))
    return unit


def test_a_model_gets_one_chain_and_the_tables_confidence(cli):
    sequence, first, second = read_protease_dimer()
    for name in ("t_native.pdb", "t_model.pdb"):
        write_chains(name, {"A": (sequence, first), "B": (sequence[:60], second[:60])})
    Path("table.csv").write_text("target,af\nt,0.75\n")
    layout = StructureLayout(
        native="data/{target}_native.pdb",
        models="data/{target}_model.pdb",
        model_chain="B",
        tables=[TargetTable(path="data/table.csv", confidence={"iptm": "af"})],
    )
    pool = load_target(read_unit(layout), TargetSettings()).inputs.base_pool
    assert (pool.sequence, pool.confidence["iptm"].tolist()) == (sequence[:60], [0.75])
    with pytest.raises(InputError, match="no chain Z"):
        read_chains(ChainFile(DiskFile(Path("t_model.pdb")), "Z"))


def test_two_halves_with_one_chain_id_form_a_dimer(cli):
    sequence, first, second = read_protease_dimer()
    for name, atoms in (("t_native", first), ("t_pose", first), ("t_receptor", second)):
        write_chains(f"{name}.pdb", {"A": (sequence, atoms)})
    halves = {"data/{target}_native.pdb": "data/{target}_receptor.pdb", "data/{id}_pose.pdb": "data/{id}_receptor.pdb"}
    unit = read_unit(
        StructureLayout(native="data/{target}_native.pdb", models="data/{target}_pose.pdb", partners=halves)
    )
    for file in (unit.native, *unit.models):
        chains = read_chains(file)
        assert [chain.name for chain in chains] == ["A", "B"]
        assert chains[1].coordinates[:, 1] == pytest.approx(second[:, 1], abs=1e-3)


def test_consensus_features_come_from_the_matrix(cli):
    Path("t_scores.csv").write_text("model,p\nc,0.3\nb,0.6\na,0.9\nd,0\n")
    Path("t_matrix.csv").write_text(",a,b,c\n0,1,0.8,0.2\n1,0.8,1,0.4\n2,0.2,0.4,1\n")
    layout = FeatureLayout(
        path="data/{target}_scores.csv",
        features={"plddt": "p"},
        minimums={"plddt": 0.15},
        similarities={"tm": "data/{target}_matrix.csv"},
    )
    rows = list(csv.DictReader(read_unit(layout).files[0][1].read_text().splitlines()))
    expected = {"consensus_tm": [0.3, 0.6, 0.5], "top_consensus_tm": [0.4, 1, 0.8], "plddt_centred": [-0.3, 0, 0.3]}
    expected["top_plddt_tm"] = [0.2, 0.8, 1]
    for name, values in expected.items():
        assert [float(row[name]) for row in rows[:3]] == pytest.approx(values)
    assert rows[3]["plddt"] == rows[3]["consensus_tm"] == ""
    Path("t_matrix.csv").write_text(",a,b\n0,1,0.8\n")
    with pytest.raises(InputError, match="square matrix"):
        read_unit(layout)
