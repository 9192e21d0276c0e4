"""SIMULATED data sets, for timing only: real chains end to end as natives, and deformed copies of them as models."""

import json
import string
from compression import zstd
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from harness.io.files import write_file
from harness.io.tertiary import write_tertiary
from harness.protein.chemistry import ATOM_NAMES, THREE_LETTER
from tests.support.assemblies import build_ring, perturb_chains
from tests.support.data import build_tarball, make_rotation, read_sample_native
from tests.support.records import format_record

_read_cached_native = cache(read_sample_native)


def build_native(length: int, random: np.random.Generator) -> tuple[str, np.ndarray]:
    sequence, parts = "", []
    while len(sequence) < length:
        sample = _read_cached_native(random.choice(["1CRJ", "1HPV", "5EEP"]))
        offset = 30 * np.array(np.unravel_index(len(parts), (4, 2, 2)))
        sequence += sample.sequence
        parts.append(
            (sample.coordinates - sample.coordinates[:, 1].mean(axis=0)) @ make_rotation(random.integers(10**6))
            + offset
        )
    return sequence[:length], np.concatenate(parts)[:length]


def deform_chain(coordinates: np.ndarray, random: np.random.Generator, max_amplitude: float = 40) -> np.ndarray:
    shifts = gaussian_filter1d(random.normal(size=(len(coordinates), 3)), 8, axis=0)
    return coordinates + random.uniform(3, max_amplitude) * shifts[:, None]


class PdbWriter:
    """Writes many models of one chain quickly."""

    def __init__(self, sequence: str, coordinates: np.ndarray, lowest_bfactor: int = 1, chain: str = "A") -> None:
        self.present = np.isfinite(coordinates[..., 0])
        self.template = "".join(
            f"ATOM      1  {ATOM_NAMES[sequence[i]][slot]:<3} {THREE_LETTER[sequence[i]]} {chain}{i + 1:4}    "
            f"%8.3f%8.3f%8.3f  1.00{lowest_bfactor + i % 9:6.2f}{ATOM_NAMES[sequence[i]][slot][0]:>12}\n"
            for i, slot in zip(*np.nonzero(self.present), strict=True)
        )

    def __call__(self, coordinates: np.ndarray) -> str:
        return self.template % tuple(coordinates[self.present].ravel().tolist())


def write_pools(root: Path, lengths: list[int], model_count: int) -> Path:
    for index, length in enumerate(lengths):
        random, directory = np.random.default_rng(index), root / f"S{index:04}"
        if not (directory / "native.pdb").exists():
            sequence, coordinates = build_native(length, random)
            format_model = PdbWriter(sequence, coordinates)
            write_file(
                directory / "models.tar",
                build_tarball(
                    {
                        f"p{n // 5}_TS{n % 5 + 1}": format_model(deform_chain(coordinates, random))
                        for n in range(model_count)
                    },
                    "w",
                ),
            )
            write_file(directory / "native.pdb", format_model(coordinates))
    return root


def write_assembly_pools(root: Path, stoichiometries: list[list[int]], model_count: int, length: int = 240) -> Path:
    """Write natives that are stacked rings of copies, and models with displaced, deformed and reordered chains."""
    for index, copies in enumerate(stoichiometries):
        random, directory = np.random.default_rng(index), root / f"S{index:04}"
        if (directory / "native.pdb").exists():
            continue
        chains = []
        for level, count in enumerate(copies):
            sequence, atoms = build_native(length - 20 * level, random)
            ring = build_ring(sequence, atoms, max(count, 2), 34)[:count]
            chains += [(sequence, subunit + np.array([0, 0, 50 * level])) for _, subunit in ring]
        writers = [PdbWriter(*chain, chain=name) for chain, name in zip(chains, string.ascii_letters, strict=False)]
        texts = {}
        for number in range(model_count):
            moved = perturb_chains(chains, random.choice([0.5, 1, 3, 10]), number)
            order = np.lexsort((random.random(len(chains)), np.repeat(range(len(copies)), copies)))
            parts = (
                format_chain(deform_chain(moved[chain_index][1], random, 8))
                for format_chain, chain_index in zip(writers, order, strict=True)
            )
            texts[f"p{number // 5}_TS{number % 5 + 1}"] = "".join(parts)
        write_file(directory / "models.tar.zst", zstd.compress(build_tarball(texts, "w"), 1))
        write_file(directory / "sequence.fasta", ":".join(sequence for sequence, _ in chains))
        write_file(
            directory / "native.pdb",
            "".join(format_chain(atoms) for format_chain, (_, atoms) in zip(writers, chains, strict=True)),
        )
    return root


def write_colabfold_output(root: Path, target_count: int, model_count: int) -> Path:
    """Write natives of 150 to 450 residues, and a predictor's models with their PAE."""
    for index in range(target_count):
        random, name = np.random.default_rng(index), f"S{index:04}"
        if not (root / "natives" / f"{name}.pdb").exists():
            sequence, coordinates = build_native(150 + 50 * (index % 7), random)
            format_model = PdbWriter(sequence, coordinates, lowest_bfactor=80)
            for rank in range(1, model_count + 1):
                run, scores = f"rank_{rank:03}_alphafold2_ptm_model_{rank}_seed_000", root / f"{len(sequence)}.json"
                write_file(root / "v1" / f"{name}_unrelaxed_{run}.pdb", format_model(deform_chain(coordinates, random)))
                if not scores.exists():
                    pae, plddt = random.uniform(0, 31, [len(sequence)] * 2).round(2), [85.0] * len(sequence)
                    scores.write_text(json.dumps({"plddt": plddt, "max_pae": 31.75, "pae": pae.tolist(), "ptm": 0.8}))
                (root / "v1" / f"{name}_scores_{run}.json").hardlink_to(scores)
            write_file(root / "natives" / f"{name}.pdb", format_model(coordinates))
    return root


def write_proteinnet_chains(root: Path, count: int, has_predictions: bool = True) -> Path:
    """Write a ProteinNet file of chains of about 200 residues, and a .tertiary file for each."""
    random = np.random.default_rng(0)
    if not (root / "testing").exists():
        root.mkdir(parents=True, exist_ok=True)
        natives = [build_native(length, random) for length in range(175, 225)]
        texts = [format_record("{}", sequence, coordinates[:, :3]) for sequence, coordinates in natives]
        with (root / "testing").open("w") as file:
            for index in range(count):
                name = f"{'TBM' if index % 5 else 'FM'}#S{index}"
                file.write(texts[index % 50].format(name))
                if has_predictions:
                    write_file(
                        root / "rgn" / f"{name}.tertiary",
                        write_tertiary(deform_chain(natives[index % 50][1], random)[:, :3]),
                    )
    return root


def write_score_tables(
    root: Path, method_count: int, target_count: int = 80, model_count: int = 150, length: int = 284
) -> Path:
    if not (root / "predictions.parquet").exists():
        import pyarrow as pa
        import pyarrow.parquet as pq

        root.mkdir(parents=True, exist_ok=True)
        random = np.random.default_rng(0)
        names = [
            pd.CategoricalIndex([f"{kind}{n}" for n in range(count)])
            for kind, count in (("T", target_count), ("m", model_count))
        ]
        rows = pd.MultiIndex.from_product(
            [*names, range(1, length + 1)], names=["target", "model", "residue"]
        ).to_frame(index=False)
        rows["distance"] = random.gamma(1.2, 5, len(rows)).astype(np.float32).round(3)
        rows["lddt"] = (1 / (1 + rows["distance"] / 6) * random.uniform(0.8, 1, len(rows))).astype(np.float32).round(3)
        rows.to_parquet(root / "residue_labels.parquet")
        labels = rows.groupby(["target", "model"])["lddt"].mean().rename("gdt_ts").reset_index()
        labels.to_parquet(root / "labels.parquet")
        writer = None
        for method in range(method_count):
            estimated_distances = (rows["distance"] * random.lognormal(0, 0.5, len(rows))).astype(np.float32).round(2)
            table = pa.Table.from_pandas(
                rows.drop(columns="lddt").assign(distance=estimated_distances, method=f"q{method}")
            )
            writer = writer or pq.ParquetWriter(root / "residue_predictions.parquet", table.schema)
            writer.write(table)
        writer.close()
        scores = [
            labels.assign(method=f"q{n}", score=labels["gdt_ts"] + random.normal(0, 0.02, len(labels)))
            for n in range(method_count)
        ]
        pd.concat(scores).to_parquet(root / "predictions.parquet")
    return root


def write_model_scores(root: Path, pool_sizes: list[int], method_count: int) -> Path:
    """Write one table of labels and estimates as `wide.csv`, and as `long/labels.csv` with `long/predictions.csv`.

    Scores have four decimals, so they tie, and each method lacks 1% of the models.
    """
    if not (root / "long/predictions.csv").exists():
        import duckdb

        (root / "long").mkdir(parents=True, exist_ok=True)
        random = np.random.default_rng(0)
        names = [
            (f"H{1100 + target}", f"af{index % 3}_model_{index % 5 + 1}_multimer_v3_pred_{index}")
            for target, pool_size in enumerate(pool_sizes)
            for index in range(pool_size)
        ]
        table = pd.DataFrame(names, columns=["target", "model"]).assign(gdt_ts=random.random(len(names)).round(4))
        for method in range(method_count):
            scores = (table["gdt_ts"] + random.normal(0, 0.1 + method / 100, len(table))).clip(0, 1).round(4)
            table[f"method{method}"] = scores.mask(random.random(len(table)) < 0.01)
        rows = duckdb.from_df(table)
        rows.to_csv(str(root / "wide.csv"))
        rows.select("target, model, gdt_ts").to_csv(str(root / "long/labels.csv"))
        long_query = "unpivot (select * exclude (gdt_ts) from wide) on columns('^method') into name method value score"
        rows.query("wide", long_query).to_csv(str(root / "long/predictions.csv"))
    return root
