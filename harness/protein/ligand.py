"""Ligands: the molecules of a structure that are neither polymer nor water."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import gemmi
import numpy as np

LIGAND_CATEGORY, ION, ADDITIVE, GLYCAN = "ligand", "ion", "additive", "glycan"
BOND_TOLERANCE = 0.45
"""Å beyond the sum of two covalent radii."""
_OVERLAP_DISTANCE = 1.0

_POLYATOMIC_IONS = "SO4 SUL SO3 PO4 PI 2HP PO3 NO3 NO2 CO3 BCT SCN AZI CYN LCP NCO IRI WO4 MOO"
_ADDITIVES = (
    # Cryoprotectants and solvents.
    "GOL EDO MPD MRD PGO PGR PDO BU1 BU2 BU3 1BO HEZ DMS DMF EOH MOH IPA POL TBU ACN CCN DIO "
    # Polyethylene glycols.
    "PEG PGE PG0 PG4 PG5 PG6 1PE 2PE P33 P4G P6G PE3 PE4 PE5 PE8 7PE 12P 15P XPE ETX TOE MXE "
    # Buffers and their acids.
    "ACT ACY FMT CIT FLC TLA TAR MLI MLA TRS TAM BTB B3P EPE MES MPO NHE CXS BCN PIN CAC IMD "
    # Reducing agents and denaturants.
    "BME DTT DTU DTV TCE URE GAI"
)
_CATEGORY_BY_NAME = dict.fromkeys(_POLYATOMIC_IONS.split(), ION) | dict.fromkeys(_ADDITIVES.split(), ADDITIVE)


@dataclass(frozen=True, eq=False)
class Ligand:
    """The n heavy atoms of one molecule. Residues that are bonded to each other, as in a glycan, are one ligand."""

    name: str  # its residue names, joined by hyphens
    chain: str  # the author's chain id
    number: str  # the author's number and insertion code of its first residue
    label_chain: str  # mmCIF's label_asym_id; empty in other formats
    category: str
    atom_names: tuple[str, ...]
    elements: tuple[str, ...]
    coordinates: np.ndarray  # (n, 3) Å, float32
    bonds: np.ndarray  # (bonds, 2) atom indices
    bond_orders: np.ndarray | None = None  # (bonds,) 1, 2, 3, or 1.5 if aromatic; None unless the file gives them
    row: int = -1  # of its first atom in the file's atom table; -1 if it is from another file

    @property
    def id(self) -> str:
        return f"{self.chain}:{self.name}:{self.number}"

    def transform(self, operator: np.ndarray) -> Ligand:
        """Apply a (4, 4) rotation and translation."""
        return replace(self, coordinates=(self.coordinates @ operator[:3, :3].T + operator[:3, 3]).astype(np.float32))

    def overlaps_any(self, others: Sequence[Ligand]) -> bool:
        """Check whether an atom is within 1 Å of one of `others`, so that both cannot be present at once."""
        points = np.concatenate([np.empty((0, 3), np.float32), *(other.coordinates for other in others)])
        points = points[select_near_box(points, self.coordinates, _OVERLAP_DISTANCE)]
        return bool((compute_distances(self.coordinates, points) < _OVERLAP_DISTANCE).any())


def classify_ligand(name: str, atom_count: int) -> str:
    """Classify a molecule by its name in the wwPDB's dictionary and its number of heavy atoms.

    >>> classify_ligand("ZN", 1), classify_ligand("SO4", 5), classify_ligand("GOL", 6), classify_ligand("LIG", 6)
    ('ion', 'ion', 'additive', 'ligand')
    """
    return _CATEGORY_BY_NAME.get(name) or (ION if atom_count == 1 else LIGAND_CATEGORY)


def compute_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Compute the (n, m) distances between (n, 3) and (m, 3) points."""
    return np.sqrt(sum((first[:, axis, None] - second[:, axis]) ** 2 for axis in range(3)))


def select_near_box(points: np.ndarray, contents: np.ndarray, margin: float) -> np.ndarray:
    """Mask the (..., 3) `points` that are within `margin` of the bounding box of the (n, 3) `contents`."""
    is_inside = (points >= contents.min(axis=0) - margin) & (points <= contents.max(axis=0) + margin)
    return is_inside[..., 0] & is_inside[..., 1] & is_inside[..., 2]


@cache
def _get_element_properties(symbol: str) -> tuple[float, bool]:
    element = gemmi.Element(symbol)
    return element.covalent_r, element.is_metal


def infer_bonds(elements: Sequence[str], coordinates: np.ndarray, tolerance: float = BOND_TOLERANCE) -> np.ndarray:
    """Infer the (bonds, 2) atom pairs from covalent radii. The metals of a cluster are not bonded to each other.

    >>> infer_bonds(["C", "C", "O"], np.array([[0, 0, 0], [1.5, 0, 0], [2.2, 1.2, 0]])).tolist()
    [[0, 1], [1, 2]]
    """
    radii, is_metal = map(np.array, zip(*map(_get_element_properties, elements), strict=True))
    is_bonded = compute_distances(coordinates, coordinates) < radii[:, None] + radii + tolerance
    return np.argwhere(np.triu(is_bonded & ~(is_metal[:, None] & is_metal), 1))
