"""Real models, repacked in the layouts of CASP15 and CASP16 and served on loopback."""

import gzip
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

import harness
from harness.io.files import write_file
from harness.sources.public import read_manifest
from tests.support.data import SHARED, build_tarball, read_archive
from tests.support.server import serve_files

POOLS, CHAIN = SHARED / "casp15-assemblies", SHARED / "casp-pools/T0967"
HEADER = "Target;Type;Res;Oligo.State;Entry Date; Server Exp.;Human Exp.;QA Exp.;Cancellation Date;Description\n"


def read_sequences(directory):
    return (directory / "sequence.fasta").read_text().split()[1::2]


def read_native(directory):
    return gzip.decompress((directory / "native.pdb.gz").read_bytes())


def read_models(directory):
    return dict(sorted(read_archive(directory / "models.tar.xz").items())[:80:10])


@cache
def read_official_scores():
    return pd.read_csv(SHARED / "assembly-scores/casp15-score.csv.gz").set_index("model")


def build_site_files(edition):
    """Build the files of H1106, the dimer T1187o, and one monomer that is used for both T1104 and T1105."""
    manifest, area = read_manifest(f"casp{edition}"), f"download_area/CASP{edition}"
    chain = (CHAIN / "sequence.fasta").read_text().split()[-1]
    first, second = read_sequences(POOLS / "H1106")
    homomer = read_sequences(POOLS / "T1187o")[0]
    monomers = f">T1104 A, 81 residues\n{chain}\n>T1105 B, 81 residues\n{chain}\n>T1187 C\n{homomer}\n"
    subunits = f">H1106 YscX, subunit 1, 122 residues;\n{first}\n>H1106 YscY, subunit 2, 114 residues;\n{second}\n"
    fasta_texts = [monomers, subunits] if edition == 16 else [monomers + subunits]
    files = {path: text.encode() for path, text in zip(manifest["sequences"], fasta_texts, strict=True)}
    files[manifest["natives"]["domains"]] = build_tarball({"T1104-D1.pdb": read_native(CHAIN)})
    for name in ("T1104", "T1105"):
        members = {f"{name}/{name}TS{n:03}_1": model for n, model in enumerate(read_models(CHAIN).values())}
        files[f"predictions/regular/{name}.tar.gz"] = build_tarball(members)
    for name in ("H1106", "T1187o"):
        files[f"predictions/oligo/{name}.tar.gz"] = build_tarball(
            {f"{name}/{model}": content for model, content in read_models(POOLS / name).items()}
        )
    table = "#  Model  GR#  GDT_TS  LDDT  TMscore\n\n" + "".join(
        f"{n} T1105TS{n:03}_1-D1 {n:03}s {50 + n} N/A 0.{n + 1}\n" for n in range(8)
    )
    if edition == 15:
        files["results/tables/regular.tar.gz"] = build_tarball({"T1105-D1.txt": table})
        natives = {
            "H1106v1.pdb": read_native(POOLS / "H1106"),
            "H1106v2.pdb": next(iter(read_models(POOLS / "H1106").values())),
        }
        files[manifest["natives"]["assemblies"]] = build_tarball(
            natives | {"T1187o.pdb": read_native(POOLS / "T1187o")}
        )
    else:
        files["results/tables/CASP16_prot_domains.scores.csv"] = table.encode()
        files["results/tables/CASP16_prot_oligo.scores.csv"] = "".join(
            f"\nTarget: {name}\n\n#  Model  Gr.Code  ICS(F1)  QSbest  DockQ_Avg  TMscore\n"
            + "".join(
                f"{n} {model} 001 {10 * n} 0.{n} - {read_official_scores().tm_score[model]}\n"
                for n, model in enumerate(read_models(POOLS / name))
            )
            for name in ("H1106", "T1187o")
        ).encode()
    pages = {
        "targetlist.cgi?type=csv": HEADER + "T1104;All;81;A1\nT1187;All;166;A2;;;;;-;a; b\nH1106;All;236;A1B1\n",
        "domains_summary.cgi": "<tr><td>T1104-D1: 1-79<td>easy<tr><td>T1105-D1: 1-81<td>FM/TBM",
        "docs.cgi?view=groupsbyname": "<tr><td>Yang<td>003<tr><td>Oracle<td>901",
    }
    return {f"{area}/{path}": content for path, content in files.items()} | {
        f"casp{edition}/{page}": content.encode() for page, content in pages.items()
    }


def run_casp(cli, edition, *settings, stage="evaluate"):
    for name in ("H1106", "T1187o"):
        lines = [f"{model} {read_official_scores().tm_score[model]} 0.5" for model in read_models(POOLS / name)]
        write_file(Path(f"qa/{name}QA901_1"), "\n".join(["PFRMAT QA", f"TARGET {name.removesuffix('o')}", *lines]))
    with serve_files(build_site_files(edition)) as site:
        result = cli(
            stage, f"dataset=casp{edition}", f"dataset.mirror={site.address}", "methods=[consensus]", *settings
        )
    assert result.status == 0, result.err
    return result


def query_rows(query):
    return harness.sql("out", query).to_numpy().tolist()


def test_casp15_has_domains_assemblies_and_several_natives(cli, shared):
    stderr = run_casp(cli, 15, "dataset.predictions=qa").err
    assert "4 of 7 targets can be labelled, 3 from natives and 1 from official tables" in stderr
    assert query_rows(
        "select target, class, source, count(*) from targets join labels using (target) group by all order by all"
    ) == [
        ["H1106", "heteromer", "harness", 8],
        ["T1104-D1", "easy", "harness", 8],
        ["T1105-D1", "FM/TBM", "official T1105-D1.txt", 8],
        ["T1187o", "homomer", "harness", 8],
    ]
    labels = harness.sql("out", "from labels").set_index("model")
    native_copy, *others = read_models(POOLS / "H1106")
    assert labels["native"][native_copy].endswith("H1106v2.pdb")
    assert labels["lddt"][native_copy] == labels["dockq"][native_copy].round(3) == 1
    v1_scores = harness.compare(POOLS / "H1106/native.pdb.gz", POOLS / "H1106/models.tar.xz").set_index("model")
    v1_models = [name for name in others if labels["native"][name].endswith("v1.pdb")]
    assert v1_models
    assert labels["qs_best"][v1_models].tolist() == pytest.approx(v1_scores["qs_best"][v1_models].tolist(), abs=1e-4)
    assert query_rows("select count(*) from chains where target = 'T1187o'") == [[2]]
    assert query_rows("select count(*) from predictions where method = 'Oracle'") == [[16]]
    assert "Yang" in set(harness.evaluate("out", "predictors")["predictor"])


def test_casp16_assemblies_are_labelled_from_the_official_table(cli, shared):
    run_casp(cli, 16, "dataset.unit=assemblies", "dataset.predictions=qa")
    leaderboard = harness.evaluate("out").set_index("method")
    assert leaderboard["targets"].to_dict() == {"Oracle": 2, "consensus": 2}
    assert leaderboard.loc["Oracle", "loss"] == 0
    assert query_rows("select max(ics), max(qs_best), count(dockq) from labels") == [[0.7, 0.7, 0]]
    assert set(harness.evaluate("out", "interface")["method"]) == {"Oracle", "consensus"}


@pytest.mark.parametrize("edition", [15, 16])
def test_full_length_targets(cli, shared, edition):
    run_casp(cli, edition, "dataset.unit=targets", stage="label")
    assert query_rows("select target, source[:8] from labels group by all order by all") == [
        ["T1104", "harness"],
        ["T1105", "official"],
    ]
    assert query_rows("select min(gdt_ts), max(tm_score) from labels where target = 'T1105'") == [[0.5, 0.8]]
