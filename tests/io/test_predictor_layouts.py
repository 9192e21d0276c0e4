"""Simulated output of each predictor, under the file names and with the fields that its code writes."""

import io
import json
import shutil

import numpy as np
import pytest

import harness
from harness.io.files import list_files_recursively
from harness.io.structures import read_models
from tests.support.assemblies import build_atom_lines, perturb_chains, read_protease_dimer, write_lines
from tests.support.data import build_tarball
from tests.support.outputs import write_colabfold_job

PAE = np.full((198, 198), 3.0)
LIS = 0.75


def build_dimer(seed):
    sequence, first, second = read_protease_dimer()
    return perturb_chains([(sequence, first), (sequence, second)], 0.5, seed)


def write_model(path, seed, scale=1.0):
    plddt = scale * (90 + np.arange(99) % 3 * 2 - 2)
    chains = zip("AB", build_dimer(seed), strict=True)
    return write_lines(
        path, [line for name, chain in chains for line in build_atom_lines(*chain, name, bfactors=plddt)]
    )


def write_json(path, **fields):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(fields, default=np.ndarray.tolist))


def write_openfold3(root, iptms):
    for sample, iptm in enumerate(iptms):
        prefix = root / f"q/seed_{sample // 2}/q_seed_{sample // 2}_sample_{sample % 2 + 1}"
        write_model(prefix.with_name(f"{prefix.name}_model.pdb"), sample)
        write_json(prefix.with_name(f"{prefix.name}_confidences_aggregated.json"), iptm=iptm, sample_ranking_score=iptm)
        np.savez(f"{prefix}_confidences.npz", pae=PAE.astype(np.float16), plddt=np.ones(20_000, np.float16))
        write_json(prefix.parent / "timing.json", runtime_s=1)


def write_rosettafold3(root, iptms):
    prefixes = {f"q/seed-0_sample-{sample}/q_seed-0_sample-{sample}": sample for sample in range(len(iptms))}
    for prefix, sample in (prefixes | {"q/q": int(np.argmax(iptms))}).items():
        write_model(root / f"{prefix}_model.pdb", sample, scale=0.01)
        scores = {"iptm": iptms[sample], "ranking_score": iptms[sample], "overall_plddt": 0.9, "overall_pde": 1}
        write_json(root / f"{prefix}_summary_confidences.json", **scores)
        write_json(root / f"{prefix}_confidences.json", pae=PAE)
    write_model(root / "q/denoised_model_0.pdb", 9)


def write_intellifold(root, iptms):
    for sample, iptm in enumerate(iptms):
        prefix = f"predictions/q/q_seed-42_sample-{sample}"
        write_model(root / f"{prefix}.pdb", sample)
        write_json(root / f"{prefix}_summary_confidences.json", iptm=iptm, ranking_score=iptm)
        write_json(root / f"{prefix}_confidences.json", pae=PAE)


def write_alphapulldown(root, iptms):
    scores = {f"model_{sample + 1}_multimer_v3_pred_0": iptm for sample, iptm in enumerate(iptms)}
    order = sorted(scores, key=scores.get, reverse=True)
    write_json(root / "q/ranking_debug.json", **{"iptm+ptm": scores, "order": order, "iptm": scores})
    write_json(root / "q/q_feature_metadata_2024-07-29.json", databases={})
    for sample, key in enumerate(scores):
        write_model(root / f"q/unrelaxed_{key}.pdb", sample)
        write_model(root / f"q/ranked_{order.index(key)}.pdb", sample)
        write_json(root / f"q/pae_{key}.json", predicted_aligned_error=PAE)
        (root / f"q/{key}_local_pairwise_qa.cif").write_text("data_qa\n")
        shutil.make_archive(root / f"q/ranked_{order.index(key)}", "zip", root / "q", f"{key}_local_pairwise_qa.cif")


def write_massivefold(root, iptms):
    scores = {f"model_1_multimer_v3_pred_{sample}": iptm for sample, iptm in enumerate(iptms)}
    order = sorted(scores, key=scores.get, reverse=True)
    write_json(root / "q/run/ranking_debug.json", **{"iptm+ptm": scores, "order": order})
    write_json(root / "q/run/ranking_iptm.json", iptm=scores, order=order)
    write_json(root / "q/run/ranking_ptm.json", ptm=dict.fromkeys(scores, 0.5), order=order[::-1])
    for sample, key in enumerate(scores):
        write_model(root / f"q/run/ranked_{order.index(key)}_unrelaxed_{key}.pdb", sample)


def write_gathered_massivefold(root, iptms):
    for rank, sample in enumerate(np.argsort(iptms)[::-1]):
        stem = f"ranked_{rank}_run_{sample}_af3_seed_1_sample_0_pred_0"
        write_model(root / f"q/all_pdbs/{stem}.pdb", sample)
        write_json(root / f"q/all_pdbs/confidences/{stem}.json", iptm=iptms[sample])


def write_chai_server(root, iptms):
    for rank, sample in enumerate(np.argsort(iptms)[::-1]):
        write_model(root / f"q/pred.rank_{rank}.pdb", sample)
        write_json(root / f"q/scores.rank_{rank}.json", aggregate_score=iptms[sample], iptm=iptms[sample])
        np.save(root / f"q/pae.rank_{rank}.npy", PAE[None])


def write_boltz(root, iptms):
    directory = root / "boltz_results_x/predictions/fold_q"
    for rank, sample in enumerate(np.argsort(iptms)[::-1]):
        write_model(directory / f"fold_q_model_{rank}.pdb", sample)
        write_json(directory / f"confidence_fold_q_model_{rank}.json", confidence_score=0.9, iptm=iptms[sample])
        for name in ("pae", "pde"):
            np.savez(directory / f"{name}_fold_q_model_{rank}.npz", **{name: PAE})
    write_json(directory / "affinity_fold_q.json", affinity_pred_value=1)
    write_model(root / "boltz_results_x/processed/templates/fold_q.pdb", 9)
    (root / "boltz_results_x/msa/fold_q_unpaired_tmp_env").mkdir(parents=True)
    (root / "boltz_results_x/msa/fold_q_unpaired_tmp_env/out.tar.gz").write_bytes(
        build_tarball({"uniref.a3m": ">1\nA\n"})
    )


def write_colabfold(root, iptms):
    for rank, sample in enumerate(np.argsort(iptms)[::-1], start=1):
        run = f"rank_{rank:03}_alphafold2_multimer_v3_model_{sample + 1}_seed_000"
        write_model(root / f"q_unrelaxed_{run}.pdb", sample)
        write_model(root / f"q_unrelaxed_{run}.r0.pdb", 9)
        write_json(root / f"q_scores_{run}.json", iptm=iptms[sample], pae=PAE)
    write_model(root / "q_env/templates_101/1abc.pdb", 9)
    (root / "q_pairgreedy").mkdir()
    (root / "q_pairgreedy/out.tar.gz").write_bytes(build_tarball({"pair.a3m": ">1\nA\n"}))


WRITERS = {
    write_openfold3: "OpenFold3",
    write_rosettafold3: "RoseTTAFold3",
    write_intellifold: "IntelliFold",
    write_alphapulldown: "AlphaPulldown",
    write_massivefold: "MassiveFold",
    write_gathered_massivefold: "MassiveFold",
    write_chai_server: "Chai-1",
    write_boltz: "Boltz",
    write_colabfold: "ColabFold",
}
IPTMS = [0.6, 0.7, 0.8]


@pytest.mark.parametrize("write_output", WRITERS)
@pytest.mark.parametrize("is_archived", [False, True])
def test_each_model_is_read_once_with_its_rank_and_scores(write_output, is_archived, tmp_path):
    write_output(path := tmp_path / "output", IPTMS)
    if is_archived:
        path = shutil.make_archive(tmp_path / "output", "zip", path)
    table = harness.assess(path, method="confidence").sort_values("rank")
    assert table["status"].tolist() == ["ok"] * 3
    assert table["rank"].tolist() == [1, 2, 3]
    assert table["iptm"].tolist() == IPTMS[::-1]
    assert table["plddt"].tolist() == pytest.approx([0.9] * 3)
    assert table["pdockq"].between(0.5, 0.742).all()
    if WRITERS[write_output] != "MassiveFold":
        assert table["lis"].tolist() == [LIS] * 3
        assert (table["pdockq2"] > 0.5).all()
    assert "not understood" not in str(table.get("notes", ""))
    entries = read_models(list_files_recursively(tmp_path / "output"))
    assert {entry.origin.program_name for entry in entries} == {WRITERS[write_output]}


def test_a_run_takes_each_programs_first_choice_as_top(tmp_path):
    write_model(tmp_path / "natives/q.pdb", 2)
    paths = [tmp_path / write_output.__name__.removeprefix("write_") for write_output in WRITERS]
    for write_output, path in zip(WRITERS, paths, strict=True):
        write_output(path, IPTMS)
    run = harness.run(dataset="predictions", path=paths, natives=tmp_path / "natives", out=tmp_path / "out")
    assert run["predictors_by_target"]["models"].tolist() == [3] * len(WRITERS)
    assert run["predictors"]["dockq_top"].tolist() == pytest.approx([1] * len(WRITERS))
    assert (run["predictors"]["dockq_mean"] < 0.95).all()


def test_a_name_prefix_identifies_no_program(tmp_path):
    path = write_model(tmp_path / "fold_1_model_1.pdb", 0)
    assert read_models(list_files_recursively(tmp_path))[0].origin is None
    path.write_text("REMARK terms of use found at alphafoldserver.com/output-terms\n" + path.read_text())
    assert read_models(list_files_recursively(tmp_path))[0].rank == 2


def test_alphafold3_jobs_of_one_directory_are_ranked_separately(tmp_path):
    for seed, job in enumerate(["first", "second"]):
        write_model(tmp_path / f"{job}_model.pdb", seed)
        write_json(tmp_path / f"{job}_summary_confidences.json", ranking_score=0.5 + seed / 10)
    assert [entry.rank for entry in read_models(list_files_recursively(tmp_path))] == [1, 1]


def test_equal_scores_share_a_rank(tmp_path):
    write_intellifold(tmp_path, [0.5, 0.8, 0.8])
    assert [entry.rank for entry in read_models(list_files_recursively(tmp_path))] == [3, 1, 1]


def test_an_unfinished_colabfold_job_keeps_its_scores(tmp_path):
    write_colabfold_job(tmp_path, "job", [build_dimer(0), build_dimer(1)])
    for path in list(tmp_path.glob("*rank_*")):
        path.rename(tmp_path / path.name.replace("rank_001_", "").replace("rank_002_", ""))
    table = harness.assess(tmp_path, method="ptm")
    assert sorted(table["score"]) == [0.8, 0.9]
    assert "rank" not in table


def test_recycles_are_models_if_they_are_the_only_input(tmp_path):
    write_colabfold(tmp_path, IPTMS)
    assert len(harness.assess(list(tmp_path.glob("*.r0.pdb")), method="confidence")) == 3


def test_a_per_atom_plddt_replaces_missing_bfactors(tmp_path):
    lines = write_model(tmp_path / "q_model.pdb", 0, scale=0).read_text().splitlines()
    plddts = [0.8 + 0.1 * (line[21] == "B") if line[12:16] == " CA " else 0.3 for line in lines]
    write_json(tmp_path / "q_confidences.json", atom_plddts=plddts)
    assert harness.assess(tmp_path, method="plddt")["score"][0] == pytest.approx(0.85)


def test_unrecognized_score_files_are_reported(tmp_path):
    model = write_model(tmp_path / "v1/q/design.pdb", 0)
    write_json(tmp_path / "v1/q/design.json", iptm=0.9)
    assert "not understood, and not used: design.json" in harness.assess(model, method="confidence")["notes"][0]
    content = io.BytesIO()
    np.save(content, PAE)
    (tmp_path / "v1/q/errors.npy").write_bytes(content.getvalue())
    assert "design.json, errors.npy" in harness.assess(tmp_path / "v1", method="confidence")["notes"][0]
    write_model(tmp_path / "natives/q.pdb", 0)
    inputs = {"path": [tmp_path / "v1"], "natives": tmp_path / "natives", "out": tmp_path / "out", "stage": "ingest"}
    assert "design.json, errors.npy" in harness.run(dataset="predictions", **inputs).problems.to_csv()


@pytest.mark.parametrize("name", ["confidence_q_model_0.json", "scores.rank_0.json"])
def test_a_score_file_with_a_known_name_and_unknown_fields_is_reported(tmp_path, name):
    write_model(tmp_path / ("q_model_0.pdb" if name.startswith("confidence") else "pred.rank_0.pdb"), 0)
    write_json(tmp_path / name, energy=-3.0)
    assert name in harness.assess(tmp_path, method="confidence")["notes"][0]
