"""Group B's twelve potentials. `methods.surrogate_models` has the three QA programs that complete the group."""

import itertools
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from harness.errors import InputError, check_choice, prefix_errors
from harness.geometry.secondary import assign_secondary_structure
from harness.geometry.torsions import add_oxygens
from harness.io.files import DiskFile, require_existing_path
from harness.methods.features import preparation
from harness.methods.features.base import FeatureGroup, Features, compute_model_features, compute_moving_average
from harness.parallel import run_in_parallel
from harness.pretrained.potentials import residue_pairs, strand_pairing
from harness.pretrained.potentials.atom_pairs import AtomPairs, build_lookup_table, read_original_table, unpack_triangle
from harness.protein.chemistry import CA, encode_sequence
from harness.protein.pool import Pool
from harness.protein.structure import compute_beta_carbons, has_side_chains
from harness.resources import load_packaged_arrays

REFIT_SUFFIX = "_refit"
# A term is divided by this constant times the length to this power before the logistic function, which would
# otherwise saturate. The powers of rg and co are ProQ3's; each constant is about a native's energy per residue.
SCALES = {
    "dope": (100, 1),
    "dfire2": (2, 1),
    "rwplus": (100, 1),
    "opus": (5, 1),
    "rf_cb_srs_od": (2, 1),
    "rg": (2, 0.4),
    "co": (1, 0.72),
    "hs_pair": (1, 1),
    "ss_pair": (1, 1),
    "rsigma": (1, 1),
    "sheet": (1, 1),
    "cen_hb": (3, 1),
}
_ORIENTATION_WEIGHT = 0.1
_TERM_WEIGHTS = {"hs_pair": 0.09, "ss_pair": 0.3735, "rsigma": 0.1, "sheet": 1}


def normalize_energy(name: str, energy: Any, length: int) -> Any:
    """Map the energy of a chain of `length` residues to the range 0 to 1, higher for a lower energy."""
    constant, power = SCALES[name.removesuffix(REFIT_SUFFIX)]
    return 0.5 - 0.5 * np.tanh(energy / (constant * length**power) / 2)


@dataclass
class Potentials(FeatureGroup):
    """Statistical potentials, from the shipped refits or from the original tables."""

    dope_table: str | None = None
    dfire2_table: str | None = None
    side_chains: str = "keep"
    minimise: bool = False
    needs = frozenset()
    retry_failures = False

    def __post_init__(self) -> None:
        check_choice("side_chains", self.side_chains, ["keep", "faspr"])
        preparation.require_packages(self.side_chains == "faspr", self.minimise)
        for path in filter(None, (self.dope_table, self.dfire2_table)):
            require_existing_path(path)

    def get_fitted_settings(self) -> dict[str, Any]:
        """Return which original tables are used. Model preparation does not change the meaning of a potential."""
        return {name: "an original table" if getattr(self, name) else None for name in ("dope_table", "dfire2_table")}

    def compute(self, pool: Pool) -> dict[str, np.ndarray]:
        pool, failures = self._prepare_models(pool)
        compute = partial(self._compute_features, pool.sequence, self._load_table())
        return Features(compute_model_features(pool, compute, "potentials"), failures)

    def _prepare_models(self, pool: Pool) -> tuple[Pool, dict[str, str]]:
        steps = [preparation.repack_side_chains] if self.side_chains == "faspr" else []
        if self.minimise:
            steps.append(preparation.minimize_energy)
        if not steps:
            return pool, {}
        coordinates, failures = pool.coordinates.copy(), dict[str, str]()

        def process_chunk(start: int, stop: int) -> None:
            for index, step in itertools.product(range(start, stop), steps):
                try:
                    coordinates[index] = step(pool.sequence, coordinates[index])
                except InputError as error:
                    failures.setdefault(pool.names[index], f"{error}, so its potentials are of the unprepared model")

        run_in_parallel(process_chunk, len(coordinates), 1, "preparing models")
        return replace(pool, coordinates=coordinates), dict(sorted(failures.items()))

    def _load_table(self) -> np.ndarray:
        original_files = [
            DiskFile(require_existing_path(path)) if path else None for path in (self.dope_table, self.dfire2_table)
        ]
        return _build_lookup_table(*original_files, tuple(file.compute_checksum() for file in original_files if file))

    def _compute_features(self, sequence: str, table: np.ndarray, model: np.ndarray) -> dict[str, Any]:
        energies, per_residue = self.compute_energies(sequence, model, table)
        return {name: normalize_energy(name, energy, len(sequence)) for name, energy in energies.items()} | per_residue

    def compute_energies(
        self, sequence: str, model: np.ndarray, table: np.ndarray | None = None
    ) -> tuple[dict[str, float], dict[str, np.ndarray]]:
        """Compute the raw energies that the (L, 14, 3) model has the atoms for, and (L,) per-residue features."""
        types, tables = encode_sequence(sequence), load_packaged_arrays("potentials")
        present, centres = np.isfinite(model[:, CA, 0]), residue_pairs.compute_centroids(model)
        energies = {
            "rg": residue_pairs.compute_radius_of_gyration(centres),
            "co": residue_pairs.compute_contact_order(centres),
        }
        rf_bins = residue_pairs.compute_rf_bins(types, model, compute_beta_carbons(sequence, model))
        refits = {"rf_cb_srs_od": tables["rf_cb_srs_od"][rf_bins].sum(dtype=float)}
        neighbour_counts = np.bincount(
            np.concatenate(residue_pairs.find_close_pairs(model[:, CA], 12)), minlength=len(model)
        )
        per_residue = {
            "residue_neighbours": compute_moving_average(np.where(present, neighbour_counts / 30, np.nan), 2)
        }

        model = add_oxygens(model)
        states = assign_secondary_structure(types, model)
        if (states >= 0).sum() > present.sum() / 2:
            bins, bonus = strand_pairing.compute_pairing_bins(model, states)
            for name, weight in _TERM_WEIGHTS.items():
                refits[name] = weight * (tables[name][bins[name]].sum(dtype=float) + bonus * (name == "ss_pair"))
            refits["cen_hb"] = tables["cen_hb"][strand_pairing.compute_hydrogen_bond_bins(types, model)].sum(
                dtype=float
            )

        if has_side_chains(sequence, model):
            pairs, table = AtomPairs.from_model(types, model), self._load_table() if table is None else table
            (dope, dfire2, rw, repulsion), rw_by_residue, contact_pairs = pairs.sum_energies(table, len(model))
            (energies if self.dope_table else refits)["dope"] = dope
            (energies if self.dfire2_table else refits)["dfire2"] = dfire2
            frames = residue_pairs.compute_block_frames(types, model)
            refits["rwplus"] = rw + _ORIENTATION_WEIGHT * _compute_orientation_energy(
                "rwplus", frames, *residue_pairs.find_side_chain_neighbours(centres)
            )
            refits["opus"] = repulsion + _compute_orientation_energy("opus", frames, *contact_pairs)
            residue_energies = np.where(present, np.tanh(rw_by_residue / 200), np.nan)
            per_residue |= {
                "residue_energy": compute_moving_average(residue_energies, 2),
                "residue_energy_wide": compute_moving_average(residue_energies, 8),
            }
        return energies | {name + REFIT_SUFFIX: energy for name, energy in refits.items()}, per_residue


def _compute_orientation_energy(
    name: str, frames: tuple[np.ndarray, ...], first: np.ndarray, second: np.ndarray
) -> float:
    directions, twists = residue_pairs.compute_orientation_bins(frames, first, second)
    tables = load_packaged_arrays("potentials")
    return float(
        tables[f"{name}_direction"][directions].sum(dtype=float) + tables[f"{name}_twist"][twists].sum(dtype=float) / 2
    )


@lru_cache(maxsize=2)
def _build_lookup_table(dope: DiskFile | None, dfire2: DiskFile | None, checksums: tuple[str, ...]) -> np.ndarray:
    tables = {name: unpack_triangle(load_packaged_arrays("potentials")[name]) for name in ("dope", "dfire2", "rw")}
    for name, file in (("dope", dope), ("dfire2", dfire2)):
        if file:
            with prefix_errors(file.name):
                tables[name] = read_original_table(file, merge_equivalent_atoms=name == "dope")
    return build_lookup_table(**tables)
