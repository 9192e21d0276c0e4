"""Ligands as rows of the tables `ligands` and `native_ligands`."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from harness.protein.ligand import Ligand
from harness.store.rows import Rows

_TEXT_FIELDS = ("name", "chain", "number", "label_chain", "category")


def add_ligands(rows: Rows, table: str, ligands: Iterable[Ligand], **constant_columns: str) -> None:
    """Add a row for each of `ligands`."""
    for ligand in ligands:
        texts = {name: getattr(ligand, name) for name in _TEXT_FIELDS}
        texts |= {name: " ".join(getattr(ligand, name)) for name in ("atom_names", "elements")}
        arrays = {name: getattr(ligand, name) for name in ("coordinates", "bonds", "bond_orders")}
        rows.add(table, ligand=ligand.id, **constant_columns, **texts, **arrays)


def decode_ligand(row: Mapping[str, Any]) -> Ligand:
    """Decode a row of `ligands` or `native_ligands`."""
    elements = tuple(row["elements"].split(" "))
    return Ligand(
        **{name: row[name] for name in _TEXT_FIELDS},
        atom_names=tuple(row["atom_names"].split(" ")),
        elements=elements,
        coordinates=np.array(row["coordinates"], np.float32).reshape(len(elements), 3),
        bonds=np.array(row["bonds"] or (), int).reshape(-1, 2),
        bond_orders=np.array(row["bond_orders"], np.float32) if row["bond_orders"] else None,
    )
