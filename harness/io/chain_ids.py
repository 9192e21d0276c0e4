"""Chain ids that do not depend on how a native's chains are split, joined or named in an assembly."""

from dataclasses import dataclass

import numpy as np

from harness.io.atoms import Atoms
from harness.protein.structure import Chain

COPY_SEPARATOR = "-"
"""As in the wwPDB's assembly files, the second copy of chain A is A-2."""


@dataclass(frozen=True, eq=False)
class ChainIdTable:
    """The chain id of each atom of a file: mmCIF's label_asym_id, or else the author's."""

    ids: np.ndarray  # (atoms,) byte strings
    is_label: bool

    @classmethod
    def from_atoms(cls, atoms: Atoms) -> ChainIdTable:
        """Take the ids from a file's atom table."""
        label_ids = atoms.label_chain_ids
        return cls(atoms.chain_ids, False) if label_ids is None else cls(label_ids, True)

    def list_ids(self, chain: Chain) -> list[str]:
        """List the ids of a deposited chain or an assembly's copy of it: several if it joins fragments."""
        copy_indices, rows = np.divmod(chain.ids, len(self.ids))
        suffix = f"{COPY_SEPARATOR}{copy_indices[0] + 1}" if copy_indices[0] else ""
        names = (name.decode("ascii", "replace").strip() or "_" for name in dict.fromkeys(self.ids[rows].tolist()))
        return [name + suffix for name in names]
