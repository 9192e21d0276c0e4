"""Grouping of a file's atoms into protein, DNA and RNA chains."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from harness import limits
from harness.errors import InputError
from harness.io.atoms import Atoms
from harness.io.residue_names import WATER
from harness.io.residues import Residues, group_residues
from harness.kernels import kernel
from harness.protein.chemistry import (
    ATOM_NAMES,
    CA,
    CB,
    IS_BACKBONE,
    LETTERS,
    PROTEIN_SLOT_COUNT,
    UNKNOWN,
    C,
    N,
    decode_sequence,
    is_nucleotide,
)
from harness.protein.structure import DUPLICATE_ID_SEPARATOR, MAX_CA_STEP, MAX_NUCLEOTIDE_STEP, Chain, ExtraAtom

BLANK_CHAIN = "_"
_MAX_GAP_LENGTH = 50
_KMER_LENGTH = 8
_MIN_INCREASING_FRACTION = 0.4
_MAX_LISTED_NAMES = 8


def build_chains(atoms: Atoms) -> list[Chain]:
    """Build the polymer chains. Of alternate locations and residue types, the first listed is used.

    A chain's ids are the rows of its CA atoms.
    """
    chains = [chain for rows in _group_rows_by_chain(atoms) for chain in _build_chains_from_rows(atoms, rows)]
    # A single residue is a ligand if the file also has a polymer.
    chains = sorted([chain for chain in chains if len(chain.sequence) > 1] or chains, key=lambda chain: chain.ids[0])
    if not chains:
        raise InputError("no amino acid with a CA atom, and no nucleotide")
    limits.CHAINS.check_value(len(chains))
    limits.RESIDUES.check_value(sum(len(chain.sequence) for chain in chains))
    name_counts: Counter[str] = Counter()
    for index, chain in enumerate(chains):
        name_counts[chain.name] += 1
        if name_counts[chain.name] > 1:
            chains[index] = replace(chain, name=f"{chain.name}{DUPLICATE_ID_SEPARATOR}{name_counts[chain.name]}")
    return _attach_extra_atoms(atoms, chains)


def _attach_extra_atoms(atoms: Atoms, chains: list[Chain]) -> list[Chain]:
    extra_rows = atoms.find_extra_atoms(np.concatenate([chain.ids for chain in chains]))
    if not extra_rows:
        return chains
    _check_atoms(atoms, np.array([row for _, row, _ in extra_rows]))
    extra_atoms: list[list[ExtraAtom]] = [list(chain.extra_atoms) for chain in chains]
    starts = [0, *accumulate(len(chain.sequence) for chain in chains)]
    for index, row, name in extra_rows:
        chain_index = bisect_right(starts, index) - 1
        residue_index = index - starts[chain_index]
        extra_atoms[chain_index].append(ExtraAtom(residue_index, name, atoms.padded_coordinates[row].copy()))
    return [replace(chain, extra_atoms=tuple(extra)) for chain, extra in zip(chains, extra_atoms, strict=True)]


def _check_atoms(atoms: Atoms, rows: np.ndarray) -> None:
    values, numbers = atoms.coordinates.take(rows, axis=0), atoms.residue_numbers.take(rows)
    if not np.isfinite(values.sum() + numbers.sum()):
        invalid_row = rows[~np.isfinite(values.sum(axis=1) + numbers)].min()
        raise InputError(f"a coordinate or residue number is not a number: {atoms.describe_row(invalid_row)}")
    limits.COORDINATE.check_value(np.abs(values).max())


def describe_omitted_residues(atoms: Atoms, chains: list[Chain]) -> Iterator[str]:
    """Yield notes on what `chains` omit from `atoms`, other than water and hydrogens."""

    def format_names(names: set[str]) -> str:
        text = ", ".join(sorted(names)[:_MAX_LISTED_NAMES])
        return f"{text} and more" if len(names) > _MAX_LISTED_NAMES else text

    rows = np.concatenate([chain.ids for chain in chains])
    if unknown_names := atoms.get_residue_names(rows[atoms.classifications[2, rows] == 0]):
        yield f"unknown residue type {format_names(unknown_names)}: only the backbone is read"
    if ligand_names := atoms.get_residue_names() - atoms.get_residue_names(rows) - WATER:
        yield f"ligands, ions and caps are left out of the polymer scores: {format_names(ligand_names)}"


def has_increasing_bfactors(atoms: Atoms) -> bool:
    """Check whether B-factors increase along side chains, as temperature factors and errors do but pLDDT does not."""
    increasing_count, total_count = _count_increasing_bfactors(atoms.classifications, atoms.bfactors)
    return bool(increasing_count > _MIN_INCREASING_FRACTION * total_count)


@kernel
def _count_increasing_bfactors(classifications: np.ndarray, bfactors: np.ndarray) -> tuple[int, int]:
    """Count the atoms beyond CB with a higher B-factor than the preceding CA atom's, and all atoms beyond CB."""
    increasing_count = total_count = ca_row = 0
    for row in range(len(bfactors)):
        ca_row = row if classifications[1, row] == CA else ca_row
        is_beyond_cb = (classifications[1, row] > CB) & (classifications[0, row] <= UNKNOWN)
        increasing_count += is_beyond_cb & (bfactors[row] > bfactors[ca_row])
        total_count += is_beyond_cb
    return increasing_count, total_count


def _group_rows_by_chain(atoms: Atoms) -> list[np.ndarray]:
    """Group the rows of the atoms that have a slot by chain id and polymer type."""
    rows = np.flatnonzero(atoms.classifications[1] >= 0)
    names, is_nucleic = atoms.chain_ids.take(rows), is_nucleotide(atoms.classifications[0].take(rows))
    codes = names.view(np.uint8) if names.itemsize == 1 else names  # Numbers compare far faster than text.
    starts = np.flatnonzero((codes[1:] != codes[:-1]) | (is_nucleic[1:] != is_nucleic[:-1])) + 1
    runs: dict[tuple[bytes, bool], list[np.ndarray]] = {}
    for start, stop in pairwise([0, *starts.tolist(), len(rows)] if len(rows) else []):
        runs.setdefault((names[start], is_nucleic[start]), []).append(rows[start:stop])
    return [np.concatenate(parts) for parts in runs.values()]


def _build_chains_from_rows(atoms: Atoms, rows: np.ndarray) -> Iterator[Chain]:
    residues = group_residues(atoms, rows)
    is_polymer = _compute_polymer_mask(atoms, residues)
    table, coordinates = residues.rows[is_polymer], residues.coordinates.compress(is_polymer, axis=0)
    if not len(table):
        return
    ca_rows = table[:, CA].copy()  # A view would keep the table in memory.
    # Validated after filtering, so that a malformed ligand does not cause the file to be rejected.
    _check_atoms(atoms, table[table >= 0])
    if residues.is_repeated[is_polymer].any():
        raise InputError(
            f"residue {atoms.residue_numbers[ca_rows[residues.is_repeated[is_polymer].argmax()]]:.0f} is repeated"
        )
    sequence, numbers = (
        decode_sequence(atoms.classifications[0, ca_rows]),
        atoms.residue_numbers[ca_rows].astype(np.int64),
    )
    truncated_atoms = tuple(_find_truncated_atoms(atoms, residues.truncated_rows, ca_rows))
    bfactors, codes = atoms.bfactors[ca_rows].astype(np.float32), atoms.insertion_codes[ca_rows]
    unsplit_chain = Chain("", sequence, numbers, coordinates, bfactors, ca_rows, truncated_atoms)
    # A code is a printable ASCII character.
    if codes.tobytes().strip(b" \0") and (has_code := (codes > b" ") & (codes <= b"~")).any():
        unsplit_chain = replace(unsplit_chain, insertion_codes=np.where(has_code, codes, b"").astype("U1"))
    molecules = _split_molecules(unsplit_chain, atoms.molecule_indices[ca_rows])
    for chain in molecules:
        limits.CHAIN_LENGTH.check_value(len(chain.sequence))
        _reject_duplicate_residues(atoms, chain.ids)
        name, segment = (_decode_id(column[chain.ids[0]]) for column in (atoms.chain_ids, atoms.segment_ids))
        yield replace(chain, name=(segment if len(molecules) > 1 else "") or name or BLANK_CHAIN)


def _decode_id(field: bytes) -> str:
    return "".join(field.decode("ascii", "replace").split())


def _find_truncated_atoms(atoms: Atoms, truncated_rows: np.ndarray, ca_rows: np.ndarray) -> Iterator[ExtraAtom]:
    """Find the backbone atoms of each truncated residue that continues the numbering of a neighbour in `ca_rows`."""
    for rows in truncated_rows:
        first_row = rows[rows >= 0].min()
        residue_type, _, is_known_type = atoms.classifications[:, first_row]
        next_index = int(np.searchsorted(ca_rows, first_row))
        offsets = {
            index: offset
            for index, offset in ((next_index - 1, 1), (next_index, -1))
            if 0 <= index < len(ca_rows)
            and atoms.residue_numbers[ca_rows[index]] + offset == atoms.residue_numbers[first_row]
        }
        if offsets and is_known_type and not atoms.hetero[first_row]:
            index, coordinates = min(offsets), atoms.padded_coordinates[rows]
            for slot in np.flatnonzero(IS_BACKBONE[residue_type, : len(rows)] & np.isfinite(coordinates).all(axis=1)):
                yield ExtraAtom(index, ATOM_NAMES[LETTERS[residue_type]][slot], coordinates[slot], offsets[index])


def _compute_polymer_mask(atoms: Atoms, residues: Residues) -> np.ndarray:
    """Compute a mask that excludes ligands, such as free amino acids and nucleotides, which have polymer atom names."""
    ca_rows = residues.rows[:, CA]
    is_known_type = atoms.classifications[2, ca_rows] == 1
    is_known_polymer = is_known_type & ~atoms.hetero[ca_rows]
    if is_known_polymer.all():
        return is_known_polymer
    max_step = MAX_NUCLEOTIDE_STEP if residues.rows.shape[1] > PROTEIN_SLOT_COUNT else MAX_CA_STEP
    is_bonded = np.pad(np.linalg.norm(np.diff(residues.coordinates[:, CA], axis=0), axis=1) < max_step, 1)
    has_backbone = (residues.rows[:, [N, C]] >= 0).all(axis=1)
    is_trace = not has_backbone.any() and is_known_polymer.any()
    return is_known_polymer | (
        (is_bonded[:-1] | is_bonded[1:]) & (has_backbone | is_known_type | is_trace) & ~residues.is_repeated
    )


def _split_molecules(chain: Chain, molecule_indices: np.ndarray) -> list[Chain]:
    """Split the chain at end-of-molecule markers. Many programs also write TER where residues are missing."""
    if molecule_indices[0] == molecule_indices[-1]:
        return [chain]
    boundaries = (np.flatnonzero(molecule_indices[1:] != molecule_indices[:-1]) + 1).tolist()
    limits.RESIDUES.check_value(len(molecule_indices))
    max_step = MAX_CA_STEP if chain.sequence.isupper() else MAX_NUCLEOTIDE_STEP
    split_indices = [0]
    for boundary, end in pairwise([*boundaries, len(molecule_indices)]):
        number_difference = chain.numbers[boundary] - chain.numbers[boundary - 1]
        distance = np.linalg.norm(chain.coordinates[boundary, CA] - chain.coordinates[boundary - 1, CA])
        is_copy = (
            end - boundary >= _KMER_LENGTH
            and chain.sequence[boundary : boundary + _KMER_LENGTH] in chain.sequence[split_indices[-1] : boundary]
        )
        is_gap = 1 < number_difference <= _MAX_GAP_LENGTH and distance <= max_step * number_difference and not is_copy
        if not is_gap and not (number_difference in (0, 1) and distance <= max_step):
            split_indices.append(boundary)
    return [
        chain.select_residues(np.arange(start, stop))
        for start, stop in pairwise([*split_indices, len(molecule_indices)])
    ]


def _reject_duplicate_residues(atoms: Atoms, rows: np.ndarray) -> None:
    """Raise for duplicate residues. A number reused under another residue name is only irregular numbering."""
    positions = atoms.positions[rows]
    if (positions[1:] > positions[:-1]).all():
        return
    order = np.argsort(positions, kind="stable")
    is_duplicate = np.diff(positions[order]) == 0
    # A modified residue has its parent's type, so the names are compared.
    names = np.strings.slice(atoms.labels[rows[order]], 4, None)
    if is_duplicate.any() and (names[1:] == names[:-1])[is_duplicate].all():
        raise InputError(f"residue {atoms.residue_numbers[rows[order[is_duplicate.argmax()]]]:.0f} is repeated")
