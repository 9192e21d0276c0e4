"""Chains as parsed from a file, and structures indexed by a target's residues."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from harness.protein.chemistry import (
    CA,
    CB,
    GLYCINE,
    RIBOSE_OXYGEN,
    TERMINAL_OXYGEN,
    UNKNOWN,
    C,
    N,
    decode_sequence,
    encode_sequence,
    is_nucleotide,
    resize_slots,
)

MAX_CA_STEP = 4.3
"""Å. Neighbouring amino acids are 3.8 Å apart; a longer step is a break in the chain."""
MAX_NUCLEOTIDE_STEP = 8.5
"""Å, from one C3' to the next."""
IDEAL_CB_COEFFICIENTS = (-0.58273431, 0.56802827, -0.54067466)
"""The vector CA-CB in the basis (N-CA × CA-C, N-CA, CA-C), as in trRosetta."""


class ExtraAtom(NamedTuple):
    """A heavy atom without a slot: of a modification such as a phosphate, a terminal oxygen, or of a truncated residue.

    A truncated residue lacks its CA or C3' atom, and so has no row. Its backbone atoms are listed with a neighbour.
    """

    residue_index: int
    name: str
    position: np.ndarray  # (3,) Å, float32
    residue_offset: int = 0  # -1 or 1 for the truncated residue before or after `residue_index`


def reindex_extra_atoms(atoms: Sequence[ExtraAtom], new_indices: np.ndarray) -> tuple[ExtraAtom, ...]:
    """Give each atom the new index of its residue, and drop the atoms whose new index is -1."""
    reindexed = (atom._replace(residue_index=int(new_indices[atom.residue_index])) for atom in atoms)
    return tuple(atom for atom in reindexed if atom.residue_index >= 0)


def exclude_terminal_oxygens(atoms: Sequence[ExtraAtom]) -> list[ExtraAtom]:
    """Keep the atoms that OpenStructure counts for ICS and IPS. DockQ also counts the terminal oxygens."""
    return [atom for atom in atoms if atom.name != TERMINAL_OXYGEN]


def append_extra_atoms(coordinates: np.ndarray, atoms: Sequence[ExtraAtom]) -> np.ndarray:
    """Widen (L, slots, 3) `coordinates` by as many slots as `atoms` need, and put them there."""
    if not atoms:
        return coordinates
    free_slots = np.full(len(coordinates), coordinates.shape[1])
    padded = resize_slots(coordinates, coordinates.shape[1] + np.bincount([atom.residue_index for atom in atoms]).max())
    for atom in atoms:
        padded[atom.residue_index, free_slots[atom.residue_index]] = atom.position
        free_slots[atom.residue_index] += 1
    return padded


@dataclass(frozen=True, eq=False)
class Chain:
    """The residues that a file holds for one chain, in its order. Each has a CA atom, or C3' if it is a nucleotide."""

    name: str
    sequence: str
    numbers: np.ndarray  # (n,)
    coordinates: np.ndarray  # (n, 14 or 23, 3) Å, float32; NaN where an atom is absent
    bfactors: np.ndarray  # (n,) of the CA atoms; NaN where absent
    ids: np.ndarray  # (n,) increasing residue ids, unique within the structure
    extra_atoms: tuple[ExtraAtom, ...] = ()
    insertion_codes: np.ndarray | None = None  # (n,) characters, or "" for a residue without; None if all are
    file_numbers: np.ndarray | None = None  # (n,) if `numbers` were replaced by positions along a sequence

    def get_file_numbers(self) -> np.ndarray:
        """Get the (n,) residue numbers in the file. Users see these, and matching uses `numbers`."""
        return self.numbers if self.file_numbers is None else self.file_numbers

    def get_insertion_codes(self) -> np.ndarray:
        """Get the (n,) insertion codes, with "" for a residue that has none."""
        return np.full(len(self.ids), "") if self.insertion_codes is None else self.insertion_codes

    @property
    def polymer(self) -> str:
        if self.sequence.isupper():
            return "protein"
        has_ribose = np.isfinite(self.coordinates[:, RIBOSE_OXYGEN, 0]).mean() > 0.5
        return "rna" if has_ribose or self.sequence.count("u") > self.sequence.count("t") else "dna"

    @cached_property
    def breaks(self) -> np.ndarray:
        """(n - 1,): whether residues are missing after each one."""
        steps = self.coordinates[1:, CA] - self.coordinates[:-1, CA]
        return np.einsum("ij,ij->i", steps, steps) > self.max_step**2

    @property
    def max_step(self) -> float:
        """The largest distance in Å between the CA (or C3') atoms of bonded residues."""
        return MAX_CA_STEP if self.sequence.isupper() else MAX_NUCLEOTIDE_STEP

    def transform(self, operator: np.ndarray) -> Chain:
        """Apply a (4, 4) rotation and translation."""

        def transform_points(points: np.ndarray) -> np.ndarray:
            return (points @ operator[:3, :3].T + operator[:3, 3]).astype(np.float32)

        extra_atoms = tuple(atom._replace(position=transform_points(atom.position)) for atom in self.extra_atoms)
        return replace(self, coordinates=transform_points(self.coordinates), extra_atoms=extra_atoms)

    def select_residues(self, selection: np.ndarray) -> Chain:
        """Select residues by an index array or a boolean mask."""
        names = ("numbers", "coordinates", "bfactors", "ids", "insertion_codes", "file_numbers")
        arrays = {name: values[selection] for name in names if (values := getattr(self, name)) is not None}
        new_indices = np.full(len(self.ids), -1)
        new_indices[selection] = np.arange(len(arrays["ids"]))
        extra_atoms = reindex_extra_atoms(self.extra_atoms, new_indices)
        return replace(
            self, sequence=decode_sequence(encode_sequence(self.sequence)[selection]), extra_atoms=extra_atoms, **arrays
        )


def concatenate_chains(fragments: Sequence[Chain]) -> Chain:
    """Concatenate the fragments of one molecule into one chain."""
    arrays = {
        name: np.concatenate([getattr(fragment, name) for fragment in fragments])
        for name in ("numbers", "coordinates", "bfactors", "ids")
    }
    if any(fragment.insertion_codes is not None for fragment in fragments):
        arrays["insertion_codes"] = np.concatenate([fragment.get_insertion_codes() for fragment in fragments])
    if any(fragment.file_numbers is not None for fragment in fragments):
        arrays["file_numbers"] = np.concatenate([fragment.get_file_numbers() for fragment in fragments])
    names = dict.fromkeys(fragment.name.partition(DUPLICATE_ID_SEPARATOR)[0] for fragment in fragments)
    sequence = "".join(fragment.sequence for fragment in fragments)
    return Chain("+".join(names), sequence, extra_atoms=concatenate_extra_atoms(fragments), **arrays)


def concatenate_extra_atoms(chains: Sequence[Chain]) -> tuple[ExtraAtom, ...]:
    """List the extra atoms of `chains`, with residue indices that count through all of them."""
    atoms, start = list[ExtraAtom](), 0
    for chain in chains:
        atoms += (atom._replace(residue_index=start + atom.residue_index) for atom in chain.extra_atoms)
        start += len(chain.sequence)
    return tuple(atoms)


DUPLICATE_ID_SEPARATOR = "#"
"""Chains with the same id in a file are named A, A#2, A#3."""
SEGMENT_SEPARATOR = "/"
"""The molecules that a fused chain B is split into are named B/1, B/2, B/3."""


@dataclass(frozen=True)
class Structure:
    """A model or a native, with one row for each residue of the target."""

    sequence: str
    coordinates: np.ndarray  # (L, 14 or 23, 3) Å, float32; NaN where an atom is absent
    bfactors: np.ndarray  # (L,)

    @property
    def present(self) -> np.ndarray:
        return np.isfinite(self.coordinates[:, CA, 0])


def has_side_chains(sequence: str, coordinates: np.ndarray) -> bool:
    """Check whether (L, slots, 3) `coordinates` have side chains, unlike a CA trace or a bare backbone."""
    types = encode_sequence(sequence)
    is_small = np.isin(types, (0, GLYCINE, UNKNOWN))
    expects_side_chain = np.isfinite(coordinates[:, CA, 0]) & ~is_small
    if not expects_side_chain.any():
        return bool(np.isfinite(coordinates[types == 0, CB, 0]).any())
    return bool(np.isfinite(coordinates[expects_side_chain, CB + 1, 0]).mean() >= 0.5)


def compute_beta_carbons(sequence: str, coordinates: np.ndarray) -> np.ndarray:
    """Compute (..., L, 3) CB positions in Å, with CA for glycine and C3' for a nucleotide.

    A missing CB is built from the backbone with ideal geometry, or from the neighbouring CA atoms of a CA trace.
    """
    alpha = coordinates[..., CA, :]
    types = encode_sequence(sequence)
    beta = np.where(((types == GLYCINE) | is_nucleotide(types))[:, None], alpha, coordinates[..., CB, :])
    if np.array_equal(np.isnan(beta), np.isnan(alpha)):
        return beta
    from_n, to_c = alpha - coordinates[..., N, :], coordinates[..., C, :] - alpha
    ideal = (
        alpha
        + IDEAL_CB_COEFFICIENTS[0] * np.cross(from_n, to_c)
        + IDEAL_CB_COEFFICIENTS[1] * from_n
        + IDEAL_CB_COEFFICIENTS[2] * to_c
    )
    for fallback in (ideal, _build_beta_from_trace(alpha), alpha):
        beta = np.where(np.isnan(beta), fallback, beta)
    return beta


def _build_beta_from_trace(alpha: np.ndarray) -> np.ndarray:
    """Build CB 1.53 Å from CA, on the outside of the bend and tilted 37.6° out of its plane."""

    def normalize_vectors(vectors: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)

    from_previous = normalize_vectors(alpha[..., 1:-1, :] - alpha[..., :-2, :])
    from_next = normalize_vectors(alpha[..., 1:-1, :] - alpha[..., 2:, :])
    tilt = np.radians(37.6)
    direction = np.cos(tilt) * normalize_vectors(from_previous + from_next) + np.sin(tilt) * normalize_vectors(
        np.cross(from_previous, from_next)
    )
    beta = np.full_like(alpha, np.nan)
    beta[..., 1:-1, :] = alpha[..., 1:-1, :] + 1.53 * direction
    return beta
