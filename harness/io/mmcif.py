"""mmCIF files, tokenised by gemmi, and BinaryCIF files."""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby
from operator import itemgetter
from typing import Any

import gemmi
import numpy as np

from harness.errors import InputError
from harness.io.atoms import Atoms, ExtraColumns
from harness.io.binary_cif import read_binary_cif
from harness.io.cif_sites import tokenize_atom_sites
from harness.io.decimals import parse_decimals

_START = re.compile(rb"(\xef\xbb\xbf)?(\s|#[^\r\n]*[\r\n])*+data_", re.IGNORECASE)
_BINARY_START = re.compile(rb"[\x81-\x8f].{0,200}?\xaadataBlocks", re.DOTALL)
_EXPERIMENT = re.compile("DIFFRACTION|NMR|MICROSCOPY|CRYSTALLOGRAPHY", re.IGNORECASE)
_COLUMNS = {
    "model": ["pdbx_pdb_model_num"],
    "group": ["group_pdb"],
    "atom": ["label_atom_id", "auth_atom_id"],
    "element": ["type_symbol"],
    "residue": ["label_comp_id", "auth_comp_id"],
    "alternate": ["label_alt_id"],
    "chain": ["auth_asym_id", "label_asym_id"],
    "molecule": ["label_asym_id"],
    "number": ["auth_seq_id", "label_seq_id"],
    "insertion": ["pdbx_pdb_ins_code"],
    "x": ["cartn_x"],
    "y": ["cartn_y"],
    "z": ["cartn_z"],
    "occupancy": ["occupancy"],
    "bfactor": ["b_iso_or_equiv"],
}

_MAX_EXACT_DIGITS = 15


@dataclass(frozen=True)
class Block:
    """One data block of a file."""

    categories: Any  # as gemmi parsed them, perhaps without the atoms
    site_names: Collection[str]  # the columns of the atom table, if it has any rows
    get_site_column: Callable[[str], np.ndarray]  # as byte strings, with a space for an absent value

    @classmethod
    def from_gemmi(cls, block: Any) -> Block:
        """Wrap a block that gemmi parsed."""
        try:
            sites = {name.lower(): values for name, values in block.get_mmcif_category("_atom_site").items() if values}
        except RuntimeError as error:
            raise InputError(f"not valid mmCIF ({error})") from None
        return cls(block, sites, lambda name: np.array([(cell or " ").encode() for cell in sites[name]]))


def is_mmcif(content: bytes) -> bool:
    """Check whether `content` starts like an mmCIF or BinaryCIF file."""
    return bool(_START.match(content) or _BINARY_START.match(content))


def read_blocks(content: bytes) -> list[Block]:
    """Parse the data blocks of an mmCIF or BinaryCIF file."""
    if _BINARY_START.match(content):
        return list(map(Block.from_gemmi, _decode_binary_blocks(content)))
    if sites := tokenize_atom_sites(content):
        # Unless the remainder is one block without atoms, the table was mislocated, and gemmi parses the file.
        with suppress(InputError):
            first, *others = _parse_text_blocks(sites.remainder)
            if not others and not first.find_mmcif_category("_atom_site"):
                return [Block(first, sites.names, sites.get_column)]
    return list(map(Block.from_gemmi, _parse_text_blocks(content)))


def _parse_text_blocks(content: bytes) -> list[Any]:
    try:
        return list(gemmi.cif.read_string(content.decode("utf-8-sig", "replace")))
    except (ValueError, RuntimeError) as error:
        raise InputError(f"not valid mmCIF, or truncated ({' '.join(str(error).split())})") from None


def _decode_binary_blocks(content: bytes) -> list[Any]:
    document = gemmi.cif.Document()
    for block_index, categories in groupby(read_binary_cif(content), key=itemgetter(0)):
        block = document.add_new_block(str(block_index))
        for _, name, columns in categories:
            block.set_mmcif_category(name, columns)
    return list(document)


def split_models(block: Block) -> list[Callable[[], Atoms]]:
    """Create a reader for each model of the block."""
    if not block.site_names:
        return []
    blank_column = np.full(len(block.get_site_column(next(iter(block.site_names)))), b" ")
    columns = {name: _find_nonempty_column(block, tags, blank_column) for name, tags in _COLUMNS.items()}
    is_experimental = any(_EXPERIMENT.search(method) for method in block.categories.find_values("_exptl.method"))
    read_atoms = partial(_read_atoms, columns, is_experimental, cache(partial(_read_component_bonds, block.categories)))
    if (columns["model"] == columns["model"][0]).all():
        return [partial(read_atoms, slice(None))]
    _, first_rows, models, sizes = np.unique(
        columns["model"], return_index=True, return_inverse=True, return_counts=True
    )
    rows = np.split(np.argsort(models, kind="stable"), sizes.cumsum()[:-1])
    return [partial(read_atoms, rows[model]) for model in np.argsort(first_rows)]


def _find_nonempty_column(block: Block, names: Sequence[str], blank_column: np.ndarray) -> np.ndarray:
    columns = (block.get_site_column(name) for name in names if name in block.site_names)
    return next((column for column in columns if (column != b" ").any()), blank_column)


def _parse_numbers(cells: np.ndarray) -> np.ndarray:
    characters = np.maximum(np.ascontiguousarray(cells).view(np.uint8).reshape(len(cells), -1), ord(" "))
    numbers = parse_decimals(characters, 0, cells.itemsize, 1)[:, 0]
    is_long = (characters[:, _MAX_EXACT_DIGITS:] > ord(" ")).any(axis=1)
    # The rest have an exponent, an uncertainty in brackets, or more digits.
    for row in np.flatnonzero((np.isnan(numbers) & (cells != b" ")) | is_long):
        numbers[row] = gemmi.cif.as_number(cells[row].decode("ascii", "replace"))
    return numbers


def _read_component_bonds(categories: Any, residue_name: str) -> list[tuple[str, str, str]]:
    table = categories.find("_chem_comp_bond.", ["comp_id", "atom_id_1", "atom_id_2", "value_order"])
    rows = (table[index] for index, name in enumerate(table.column(0) if table else ()) if name == residue_name)
    return [(row.str(1), row.str(2), row.str(3)) for row in rows]


def _read_atoms(
    columns: dict[str, np.ndarray],
    is_experimental: bool,
    read_component_bonds: Callable[[str], Sequence[tuple[str, str, str]]],
    rows: np.ndarray | slice,
) -> Atoms:
    sites = {name: column[rows] for name, column in columns.items()}

    def describe_row(row: int) -> str:
        cells = (sites[name][row] for name in ("atom", "residue", "chain", "number", "x", "y", "z"))
        return repr(b" ".join(cells).decode("ascii", "replace"))

    return Atoms(
        labels=np.strings.add(np.strings.ljust(sites["atom"], 4).astype("S4"), sites["residue"]).astype("S8"),
        altlocs=sites["alternate"].astype("S1"),
        chain_ids=sites["chain"],
        molecule_indices=np.append(0, np.cumsum(sites["molecule"][1:] != sites["molecule"][:-1])),
        segment_ids=np.zeros(len(sites["x"]), "S1"),
        residue_numbers=_parse_numbers(np.where(sites["number"] == b" ", b"0", sites["number"])).clip(-1e9, 1e9),
        insertion_codes=sites["insertion"].astype("S1"),
        hetero=sites["group"] == b"HETATM",
        coordinates=np.column_stack([_parse_numbers(sites[axis]) for axis in "xyz"]),
        bfactors=_parse_numbers(sites["bfactor"]),
        is_experimental=is_experimental,
        read_extra_columns=lambda: ExtraColumns(sites["residue"], sites["element"], _parse_numbers(sites["occupancy"])),
        describe_row=describe_row,
        label_chain_ids=sites["molecule"],
        read_component_bonds=read_component_bonds,
    )
