"""RGN's and RGN2's predictions: three rows (x, y, z) of picometres, with no sequence."""

import io

import numpy as np

from harness import limits
from harness.errors import InputError
from harness.io.files import File, check_is_text, get_base_name, read_bytes
from harness.io.numbers import read_rows
from harness.io.proteinnet import PICOMETRES_PER_ANGSTROM
from harness.protein.chemistry import CA, PROTEIN_SLOT_COUNT
from harness.protein.structure import Structure

_MAX_EDGE_RESIDUES = 4
"""RGN drops its `numEdgeResidues` last residues: 2 by default."""


def is_tertiary(name: str) -> bool:
    """Check whether `name` has the suffix `.tertiary`, optionally compressed."""
    return get_base_name(name).lower().endswith(".tertiary")


def read_tertiary(file: File, sequence: str | None) -> Structure:
    """Read N, CA and C of each residue, or CA only, in Å. The distance between consecutive atoms decides which."""
    content = read_bytes(file).removeprefix(b"\xef\xbb\xbf")
    check_is_text(content)
    rows = read_rows([line for line in content.splitlines() if line.strip() and not line.startswith(b"#")])
    if len(rows) != 3 or rows.shape[1] < 2:
        raise InputError(f"a .tertiary file must have 3 rows (x, y, z) of at least 2 atoms, got shape {rows.shape}")
    points = rows.T / PICOMETRES_PER_ANGSTROM
    limits.COORDINATE.check_value(np.abs(points).max())
    step = np.median(np.linalg.norm(np.diff(points, axis=0), axis=1))
    if not 0.5 < step < 10:
        raise InputError(f"its atoms are {step * PICOMETRES_PER_ANGSTROM:.3g} apart; a .tertiary file is in picometres")
    atoms_per_residue = 3 if step < 2.5 else 1
    residue_count, remainder = divmod(len(points), atoms_per_residue)
    sequence = sequence or "X" * residue_count
    limits.CHAIN_LENGTH.check_value(residue_count)
    if remainder or not 0 <= len(sequence) - residue_count <= _MAX_EDGE_RESIDUES:
        raise InputError(f"it has {len(points) / atoms_per_residue:.4g} residues, but the sequence has {len(sequence)}")
    coordinates = np.full((len(sequence), PROTEIN_SLOT_COUNT, 3), np.nan, np.float32)
    coordinates[:residue_count, slice(3) if atoms_per_residue == 3 else slice(CA, CA + 1)] = points.reshape(
        residue_count, atoms_per_residue, 3
    )
    return Structure(sequence, coordinates, np.full(len(sequence), np.nan, np.float32))


def write_tertiary(backbone: np.ndarray) -> bytes:
    """Serialize (L, 3, 3) N, CA and C coordinates in Å."""
    content = io.BytesIO()
    np.savetxt(content, backbone.reshape(-1, 3).T * PICOMETRES_PER_ANGSTROM, header="\n")
    return content.getvalue()
