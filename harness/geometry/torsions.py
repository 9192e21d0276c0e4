"""Backbone torsions from coordinates, and coordinates from torsions. Angles are in radians."""

import numpy as np

from harness.kernels import helper, kernel
from harness.protein.chemistry import CA, CB, GLYCINE, PROTEIN_SLOT_COUNT, C, N, O, encode_sequence
from harness.protein.structure import MAX_CA_STEP, compute_beta_carbons

TORSIONS = ("phi", "psi", "omega")
IDEAL_LENGTHS = np.array([1.32868, 1.45801, 1.52326])
"""Lengths in Å of the bonds that end at N, CA and C. These and the angles are RGN's."""
IDEAL_ANGLES = np.array([2.028, 2.124, 1.941])
"""Angles between each of those bonds and the previous bond."""
MAX_PEPTIDE_BOND_LENGTH = 2.0


def compute_norms(vectors: np.ndarray) -> np.ndarray:
    """Compute the norms of (..., 3) `vectors`, three times faster than `numpy.linalg.norm` on so short an axis."""
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def compute_backbone_torsions(coordinates: np.ndarray) -> np.ndarray:
    """Compute (..., L, 3) φ, ψ and ω by the IUPAC convention. ω is that of the bond before the residue.

    NaN where an atom is absent or the chain is broken.
    """
    backbone = np.array(coordinates[..., : C + 1, :], np.float64, order="C")
    torsions = _compute_torsions(backbone.reshape(-1, *backbone.shape[-3:]))
    return torsions.reshape(*backbone.shape[:-2], 3)


def find_chain_breaks(coordinates: np.ndarray) -> np.ndarray:
    """Compute a (..., L - 1) mask of the consecutive residues that are both present but not bonded."""
    peptide = compute_norms(coordinates[..., 1:, N, :] - coordinates[..., :-1, C, :])
    step = compute_norms(np.diff(coordinates[..., CA, :], axis=-2))
    return np.where(np.isnan(peptide), step > MAX_CA_STEP, peptide > MAX_PEPTIDE_BOND_LENGTH)


@helper(forceinline=True)
def subtract_points(points: np.ndarray, start: int, end: int) -> tuple[float, float, float]:
    """Return the vector from `points[start]` to `points[end]`."""
    return points[end, 0] - points[start, 0], points[end, 1] - points[start, 1], points[end, 2] - points[start, 2]


@helper(forceinline=True)
def cross(a: tuple[float, ...], b: tuple[float, ...]) -> tuple[float, float, float]:
    """Compute the cross product of two 3-tuples."""
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@helper(forceinline=True)
def dot(a: tuple[float, ...], b: tuple[float, ...]) -> float:
    """Compute the dot product of two 3-tuples."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@helper(forceinline=True)
def normalize_vector(a: tuple[float, ...]) -> tuple[float, float, float]:
    """Scale a 3-tuple to unit length. A zero vector stays zero."""
    scale = 1 / np.sqrt(dot(a, a) + 1e-30)
    return a[0] * scale, a[1] * scale, a[2] * scale


@helper
def _compute_dihedral(points: np.ndarray, first: int) -> float:
    a, b, c = (
        subtract_points(points, first, first + 1),
        subtract_points(points, first + 1, first + 2),
        subtract_points(points, first + 2, first + 3),
    )
    return np.arctan2(np.sqrt(dot(b, b)) * dot(a, cross(b, c)), dot(cross(a, b), cross(b, c)))


@kernel
def _compute_torsions(backbones: np.ndarray) -> np.ndarray:
    torsions = np.full(backbones.shape[:3], np.nan)
    for model in range(len(backbones)):
        points = backbones[model].reshape(-1, 3)
        for i in range(1, backbones.shape[1]):
            peptide = subtract_points(points, 3 * i - 1, 3 * i)
            if dot(peptide, peptide) <= MAX_PEPTIDE_BOND_LENGTH**2:
                torsions[model, i - 1, 1] = _compute_dihedral(points, 3 * i - 3)
                torsions[model, i, 2] = _compute_dihedral(points, 3 * i - 2)
                torsions[model, i, 0] = _compute_dihedral(points, 3 * i - 1)
    return torsions


def compute_bond_geometry(backbone: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compute (L, 3) bond lengths in Å and angles of an (L, 3, 3) `backbone`, as `build_backbone` takes them."""
    bonds = np.diff(backbone.reshape(-1, 3).astype(float), axis=0)
    lengths = np.linalg.norm(bonds, axis=1)
    angles = np.arccos((-(bonds[1:] * bonds[:-1]).sum(axis=1) / (lengths[1:] * lengths[:-1])).clip(-1, 1))
    return np.append(IDEAL_LENGTHS[:1], lengths).reshape(-1, 3), np.append(IDEAL_ANGLES[:2], angles).reshape(-1, 3)


def build_backbone(
    torsions: np.ndarray, lengths: np.ndarray = IDEAL_LENGTHS, angles: np.ndarray = IDEAL_ANGLES
) -> np.ndarray:
    """Build (L, 3, 3) N, CA and C coordinates from (L, 3) φ, ψ and ω. The three undefined terminal angles may be NaN.

    >>> helix = np.radians(np.tile([-57.0, -47, 180], (5, 1)))
    >>> np.degrees(compute_backbone_torsions(build_backbone(helix))[2, :2]).round(6).tolist()
    [-57.0, -47.0]
    """
    phi, psi, omega = np.nan_to_num(torsions).T
    atom_torsions = np.column_stack([np.roll(psi, 1), omega, phi]).ravel()
    bond_parameters = (np.broadcast_to(values, torsions.shape).astype(float).ravel() for values in (lengths, angles))
    return build_atom_chain(atom_torsions, *bond_parameters).reshape(-1, 3, 3)


@kernel
def build_atom_chain(torsions: np.ndarray, lengths: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Build (n, 3) coordinates in Å, each atom from the three before it (NeRF; Parsons et al., 2005)."""
    points = np.zeros((len(torsions), 3))
    points[1, 0] = lengths[1]
    points[2, 0], points[2, 1] = lengths[1] - lengths[2] * np.cos(angles[2]), lengths[2] * np.sin(angles[2])
    for atom in range(3, len(points)):
        tangent = normalize_vector(subtract_points(points, atom - 2, atom - 1))
        normal = normalize_vector(cross(subtract_points(points, atom - 3, atom - 2), tangent))
        binormal = cross(normal, tangent)
        axial, radial = -lengths[atom] * np.cos(angles[atom]), lengths[atom] * np.sin(angles[atom])
        in_plane, out_of_plane = radial * np.cos(torsions[atom]), radial * np.sin(torsions[atom])
        for axis in range(3):
            step = axial * tangent[axis] + in_plane * binormal[axis] + out_of_plane * normal[axis]
            points[atom, axis] = points[atom - 1, axis] + step
    return points


def add_oxygens(coordinates: np.ndarray) -> np.ndarray:
    """Copy (..., L, 14, 3) `coordinates`, adding each absent carbonyl oxygen whose peptide plane is defined."""
    carbon = coordinates[..., :-1, C, :]
    bonds = [carbon - coordinates[..., :-1, CA, :], carbon - coordinates[..., 1:, N, :]]
    with np.errstate(invalid="ignore"):
        direction = bonds[0] / compute_norms(bonds[0])[..., None] + bonds[1] / compute_norms(bonds[1])[..., None]
        ideal_oxygens = carbon + 1.231 * direction / compute_norms(direction)[..., None]
    result = coordinates.copy()
    oxygens = result[..., :-1, O, :]
    np.copyto(oxygens, ideal_oxygens, where=np.isnan(oxygens), casting="same_kind")
    return result


def expand_backbone(sequence: str, backbone: np.ndarray) -> np.ndarray:
    """Expand an (L, 3, 3) `backbone` of N, CA and C to (L, 14, 3), with O and CB at their ideal positions."""
    coordinates = np.full((len(sequence), PROTEIN_SLOT_COUNT, 3), np.nan, np.float32)
    coordinates[:, : C + 1] = backbone
    has_beta = encode_sequence(sequence) != GLYCINE
    coordinates[has_beta, CB] = compute_beta_carbons(sequence, coordinates)[has_beta]
    return add_oxygens(coordinates)
