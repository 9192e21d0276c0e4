"""Ligand scores beside peppr and published values: python -m benchmarks.ligands [PART...]

peppr 0.13.1 does not import with biotite 2, so this needs an environment of its own:
pip install . pytest peppr 'biotite<2'
"""

import math
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import peppr
from biotite.structure import AtomArray, CellList, get_residue_starts, lddt
from biotite.structure.io import pdbx

import harness
from benchmarks.scale import WORK_DIRECTORY
from benchmarks.timing import run_benchmarks
from harness.geometry import ligand_graphs
from harness.geometry.rigid_motion import fit_rigid_motion
from harness.io.files import DiskFile, read_bytes, write_file
from harness.io.residue_names import get_residue_letter
from harness.metrics.labels import compute_metrics
from harness.metrics.selection import select_metrics
from harness.parallel import set_workers
from harness.protein.chemistry import ATOM_NAMES, CA, LETTERS, SWAPPED_SLOT
from harness.target.files import TargetFiles
from harness.target.loading import TargetSettings, load_target
from tests.support.data import SHARED
from tests.support.ligands import build_ligand, write_complex

POSES = SHARED / "ligand-poses"
SYMMETRIC_LIGANDS = {
    "perfluoroeicosane, 7.5e7 symmetries": "FC(F)(F)" + "C(F)(F)" * 18 + "C(F)(F)F",
    "tetrakis(perfluoro-tert-butoxymethyl)methane, 6.8e13": "C" + "(COC(C(F)(F)F)(C(F)(F)F)C(F)(F)F)" * 4,
    "fullerene, 120": "C12=C3C4=C5C6=C1C7=C8C9=C1C%10=C%11C(=C29)C3=C2C3=C4C4=C5C5=C9C6=C7C6=C7C8=C1C1=C8C%10=C%10"
    "C%11=C2C2=C3C3=C4C4=C5C5=C%11C%12=C(C6=C95)C7=C1C1=C%12C5=C%11C4=C3C3=C5C(=C81)C%10=C23",
}


def measure_cpu_seconds(function: Callable[[], object], repeats: int = 2) -> float:
    """Return the minimum CPU time of `repeats` calls. No call reuses an earlier one's graph matches."""
    times = []
    for _ in range(repeats):
        ligand_graphs._match_graphs.cache_clear()
        started = time.process_time()
        function()
        times.append(time.process_time() - started)
    return min(times)


def extract_complex(target: str) -> list[Path]:
    """Write the native and the model uncompressed, since peppr does not read xz."""
    sources = POSES / "natives" / f"{target}.cif.xz", POSES / "boltz" / f"{target}_model_0.cif.xz"
    paths = [WORK_DIRECTORY / "ligands" / source.stem for source in sources]
    for path, source in zip(paths, sources, strict=True):
        write_file(path, read_bytes(DiskFile(source)))
    return paths


def read_peppr_system(path: Path, ligand: str | None = None) -> AtomArray:
    """Read an mmCIF file as peppr's command does, and keep only `ligand` in a chain of its own, as it requires."""
    system = pdbx.get_structure(pdbx.CIFFile.read(path), model=1, include_bonds=True)
    if ligand:
        chain, name, number = ligand.split(":")
        is_ligand = (system.res_name == name) & (system.res_id == int(number))
        is_polymer = np.isin(system.res_name, system.res_name[system.atom_name == "N"]) & ~is_ligand
        is_polymer &= ~system.hetero | (system.res_name == "MSE")
        mask = (is_ligand | is_polymer) & (system.chain_id == chain)
        system.hetero, system.chain_id[is_ligand] = is_ligand, "z"
        system = system[mask]
    return system


def compute_peppr_scores(native: AtomArray, models: Sequence[AtomArray], all_scores: bool = False) -> list[float]:
    """Compute BiSyRMSD and lDDT-PLI with peppr's default settings, and optionally our other shared scores."""
    metrics = [peppr.BiSyRMSD(2.0), peppr.LDDTPLIScore()]
    if all_scores:
        metrics += [peppr.GlobalLDDTScore(backbone_only=flag) for flag in (False, True)]
        metrics += [peppr.MonomerTMScore(), peppr.MonomerRMSD(2.0)]
    evaluator = peppr.Evaluator(metrics)
    evaluator.feed("", native, models)
    return [float(values[0][0]) for values in evaluator.get_results()]


def benchmark_speed() -> None:
    """Time all default scores from files, against peppr's BiSyRMSD, lDDT-PLI, lDDT, CA lDDT, TM-score and RMSD.

    A pool is copies of the one model, each read and scored on its own.
    """
    for model_count, step in ((10, 5), (1, 1)):
        rows = []
        for row in pd.read_csv(POSES / "published.csv")[::step].itertuples():
            native, model = extract_complex(row.target)
            models = [model.parent / row.target / f"{index}.cif" for index in range(model_count)]
            for path in models:
                write_file(path, model.read_bytes())

            def run_peppr() -> None:
                systems = list(map(read_peppr_system, models))
                compute_peppr_scores(read_peppr_system(native, row.native_ligand), systems, all_scores=True)

            rows.append((measure_cpu_seconds(lambda: harness.compare(native, models)), measure_cpu_seconds(run_peppr)))
        seconds, peer_seconds = np.mean(rows, axis=0) / model_count
        print(
            f"{len(rows)} natives with {model_count} model(s) each: peppr {peer_seconds * 1e3:.0f} ms a model; "
            f"harness {seconds * 1e3:.1f} ms, {peer_seconds / seconds:.1f}×"
        )


def score_with_our_conventions(native: AtomArray, model: AtomArray) -> tuple[float, float]:
    """Compute both scores with peppr and biotite, but with OpenStructure's conventions in place of peppr's defaults.

    Every match is tried, the superposition keeps its outliers, all native contacts and no others count, and each side
    chain takes the better naming of its equivalent atoms.
    """
    rmsds, lddts = [], []
    for match in peppr.find_all_matches(peppr.standardize(native), peppr.standardize(model)):
        reference, pose = peppr.filter_matched(*match)
        rmsds.append(peppr.bisy_rmsd(reference, pose, outlier_distance=np.inf))
        is_ligand = reference.hetero
        is_near = CellList(reference, 6).get_atoms(reference.coord[is_ligand], 6, as_mask=True).any(axis=0)
        mask = np.isin(reference.res_id, reference.res_id[is_near & ~is_ligand]) | is_ligand
        reference, pose = reference[mask], pose[mask]
        compute_lddt = partial(lddt, reference, atom_mask=reference.hetero, partner_mask=~reference.hetero)
        coordinates = pose.coord
        for swapped_rows in list_side_chain_swaps(reference):
            options = coordinates, coordinates[swapped_rows]
            coordinates = max(options, key=lambda option: compute_lddt(option, inclusion_radius=6))
        lddts.append(compute_lddt(coordinates, inclusion_radius=6))
    return min(rmsds), max(lddts)


def list_side_chain_swaps(system: AtomArray) -> Iterator[np.ndarray]:
    """Yield, for each residue with equivalent atoms, the permutation of all rows that swaps them."""
    for start, stop in pairwise(get_residue_starts(system, add_exclusive_stop=True)):
        letter, names = get_residue_letter(system.res_name[start]), system.atom_name[start:stop].tolist()
        if letter and not system.hetero[start]:
            slot_names = ATOM_NAMES[letter]
            partners = {
                name: slot_names[slot]
                for name, slot in zip(slot_names, SWAPPED_SLOT[LETTERS.index(letter)], strict=False)
            }
            rows = np.arange(len(system))
            rows[start:stop] = [
                start + names.index(partners[name] if partners.get(name) in names else name) for name in names
            ]
            if (np.diff(rows) != 1).any():
                yield rows


def compute_published_rmsd(native: Path, model: Path, ligand_id: str) -> float:
    """Compute the RMSD as the authors did: atoms paired by name, after ChimeraX's pruned fit of all CA atoms."""
    target = load_target(TargetFiles("", (DiskFile(model),), native=DiskFile(native)), TargetSettings())
    (labels,) = compute_metrics(target, select_metrics(["ligand_rmsd"]))[0]
    index = [ligand.id for ligand in labels.batch.ligands].index(ligand_id)
    ligand, pose = labels.batch.ligands[index], labels.batch.ligand_poses[0][index].model_ligand
    fixed, moving = labels.batch.native[:, CA], labels.batch.models[0, :, CA]
    rows = np.flatnonzero(np.isfinite(fixed + moving)[:, 0])
    while True:
        rotation, translation = fit_rigid_motion(fixed[rows], moving[rows])
        distances = np.linalg.norm(moving[rows] @ rotation + translation - fixed[rows], axis=1)
        if distances.max() <= 2:
            break
        rows = rows[np.argsort(distances)[: -math.ceil(min(0.1 * len(rows), 0.5 * (distances > 2).sum()))]]
    points = pose.coordinates[[pose.atom_names.index(name) for name in ligand.atom_names]] @ rotation + translation
    return float(np.sqrt(((points - ligand.coordinates) ** 2).sum(axis=1).mean()))


def benchmark_agreement() -> None:
    """Print each lipid's scores beside peppr's and the published RMSD, as they are and with equal conventions."""
    rows = {}
    for row in pd.read_csv(POSES / "published.csv").itertuples():
        native, model = extract_complex(row.target)
        table = harness.compare(native, model, per_ligand=True).set_index("ligand")
        systems = read_peppr_system(native, row.native_ligand), read_peppr_system(model)
        rows[row.target] = (
            *table.loc[row.native_ligand, ["ligand_rmsd", "lddt_pli"]],
            *compute_peppr_scores(systems[0], systems[1:]),
            *score_with_our_conventions(*systems),
            row.ligand_rmsd,
            compute_published_rmsd(native, model, row.native_ligand),
        )
    columns = ["rmsd", "pli", "peppr_rmsd", "peppr_pli", "adjusted_rmsd", "adjusted_pli", "published", "reproduced"]
    table = pd.DataFrame.from_dict(rows, "index", columns=columns)
    print(table.round(3).to_string())
    pairs = [(name.rpartition("_")[2], name) for name in columns[2:6]] + [
        ("rmsd", "published"),
        ("reproduced", "published"),
    ]
    for first, second in pairs:
        differences = table[first] - table[second]
        print(
            f"{first} - {second}: {(differences.abs() <= 0.001).sum()} of {len(table)} within 0.001; "
            f"mean {differences.mean():.3f}, from {differences.min():.3f} to {differences.max():.3f}"
        )


def benchmark_symmetry() -> None:
    """Time a model whose ligand is another conformer, with its atoms in another order."""
    for name, smiles in SYMMETRIC_LIGANDS.items():
        native, model = (
            write_complex(WORK_DIRECTORY / "ligands" / f"symmetric_{seed}.pdb", [build_ligand(smiles, seed)])
            for seed in (1, 2)
        )
        seconds = measure_cpu_seconds(lambda: harness.compare(native, model))
        print(f"{name}: {seconds:.2f} s, RMSD {harness.compare(native, model).ligand_rmsd[0]:.2f} Å")


if __name__ == "__main__":
    set_workers(1)
    warnings.simplefilter("ignore")
    benchmarks = {"agreement": benchmark_agreement, "speed": benchmark_speed, "symmetry": benchmark_symmetry}
    run_benchmarks(benchmarks, sys.argv[1:])
