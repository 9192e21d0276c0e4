"""The manual's examples, run as they are written."""

import ast
import json
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import harness
from tests.sources.test_benchmarks import create_repository
from tests.support.assemblies import build_atom_lines, perturb_chains, read_protease_dimer, write_chains, write_lines
from tests.support.data import ROOT


def read_code_blocks(page, language):
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
    return [text for block_language, text in blocks if block_language == language]


def write_listed_files(page):
    for name, text in re.findall(r"`(\w+\.(?:py|yaml))`:\n\n```\w+\n(.*?)```", (ROOT / page).read_text(), re.DOTALL):
        Path(name).write_text(text)


@pytest.fixture
def checkout(cli):
    Path("datasets").symlink_to(ROOT / "datasets")


def test_writing_a_method(cli, checkout):
    page = "docs/own-methods.md"
    write_listed_files(page)
    ranked_methods = set()
    for line in "".join(read_code_blocks(page, "")).splitlines():
        result = cli(*shlex.split(line)[1:])
        assert result.status == 0, result.err
        ranked_methods |= set(harness.evaluate("out")["method"])
    assert ranked_methods == {"forest", "compactness", "sized", "consensus"}


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_python_examples(cli, checkout, page):
    assert cli("evaluate", "methods=[consensus]").status == 0
    results = []
    namespace = {"print": lambda *values: results.extend(values)}
    for statement in ast.parse("".join(read_code_blocks(page, "python"))).body:
        if isinstance(statement, ast.Expr):
            results.append(eval(ast.unparse(statement), namespace))
        else:
            exec(ast.unparse(statement), namespace)
    tables = [value for value in [*results, *namespace.values()] if isinstance(value, pd.DataFrame) and len(value)]
    assert len(tables) >= 2
    for table in tables:
        assert table.select_dtypes("number").notna().any(axis=None)
        assert set(table.get("status", ["ok"])) == {"ok"}


NUMBER = r"-?\d+\.\d+"
WORD = r"\b[A-Za-z][a-z_]+\b"  # excludes target names, which are in upper case
COMMAND_AND_OUTPUT = re.compile(r"^\$ (.*\n(?:> .*\n)*)((?:(?!\$ ).*\n)*)", re.MULTILINE)


def run_example(cli, command):
    if not command.startswith("harness "):
        return subprocess.check_output(["bash", "-ec", command.replace("\n> ", "\n")], text=True)
    command_line, _, file = command.partition(" > ")
    result = cli(*shlex.split(command_line)[1:])
    assert result.status == 0, result.err
    if not file:
        return result.out
    Path(file.strip()).write_text(result.out)
    return ""


GUIDES = ["README.md", *sorted(f"docs/guides/{path.name}" for path in ROOT.glob("docs/guides/*"))]
BM55_GUIDE = "docs/guides/benchmarking-a-method.md"


@pytest.mark.parametrize("page", [page for page in GUIDES if page != BM55_GUIDE])
def test_guide_commands_print_the_documented_output(cli, checkout, page):
    examples = COMMAND_AND_OUTPUT.findall("".join(read_code_blocks(page, "console")))
    assert examples
    for command, documented_output in examples:
        actual, expected = run_example(cli, command), documented_output.removesuffix("...\n")
        if expected != documented_output:
            actual = "".join(actual.splitlines(keepends=True)[: expected.count("\n")])
        assert re.sub(NUMBER, "#", actual).split() == re.sub(NUMBER, "#", expected).split(), command
        numbers = [list(map(float, re.findall(NUMBER, text))) for text in (actual, expected)]
        assert numbers[0] == pytest.approx(numbers[1], rel=0.02, abs=0.011), command


def create_small_bm55(repository, targets):
    """Commit simulated dimers under the paths of bm55's repository, and write its manifest with that source."""
    sequence, *coordinates = read_protease_dimer()
    native = [(sequence, chain) for chain in coordinates]
    keys = [f"model_{number}_multimer_v3_pred_0" for number in (1, 2)]
    model_paths = [*(f"af_out/unrelaxed_{key}.pdb" for key in keys), "boltz_out/boltz_input_model_0.pdb"]
    for seed, target in enumerate(targets):
        write_chains(repository / "cleaned" / f"{target}.pdb", dict(zip("AB", native, strict=True)))
        for displacement, path in enumerate(model_paths, start=1):
            plddt = np.linspace(60, 100, len(sequence)) - 10 * displacement
            chains = zip(perturb_chains(native, displacement, seed), "AB", strict=True)
            lines = [line for chain, name in chains for line in build_atom_lines(*chain, name, bfactors=plddt)]
            write_lines(repository / "data" / target / path, lines)
        ranking = {"iptm+ptm": dict(zip(keys, (0.9, 0.8), strict=True)), "order": keys}
        (repository / "data" / target / "af_out/ranking_debug.json").write_text(json.dumps(ranking))
    manifest = yaml.safe_load((ROOT / "datasets/bm55.yaml").read_text())
    manifest["sources"]["ideal"] = {"repository": str(repository), "commit": create_repository(repository, {})}
    manifest["splits"] = {split: sorted(set(names) & set(targets)) for split, names in manifest["splits"].items()}
    del manifest["families"]
    Path("bm55.yaml").write_text(yaml.safe_dump(manifest))


def test_bm55_guide_commands_print_the_documented_words(cli, tmp_path):
    """The guide shows the real benchmark's numbers, so only the headings and names are compared."""
    create_small_bm55(tmp_path / "repository", ["1ACB", "1AVX", "1AY7", "1A2K"])
    write_listed_files(BM55_GUIDE)
    for command, documented_output in COMMAND_AND_OUTPUT.findall("".join(read_code_blocks(BM55_GUIDE, "console"))):
        actual = run_example(cli, command.replace("dataset=bm55", "dataset=bm55.yaml"))
        assert set(re.findall(WORD, documented_output)) <= set(re.findall(WORD, actual)), command
    results = pd.read_csv("paper/leaderboards/global.csv").set_index("method")
    # The simulated pLDDT decreases with the displacement, and 1A2K is in the other split.
    assert results.loc["interface_plddt", ["targets", "coverage", "spearman"]].tolist() == [3, 1, 1]
