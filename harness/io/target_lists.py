"""CSV files that name the targets, interfaces, chains or ligands to judge, in our layout or in FoldBench's."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from harness.errors import InputError, check_choice, prefix_errors, suggest_choice
from harness.io.files import File, get_base_name, is_archive, iter_archive_members, read_text
from harness.io.release_dates import parse_date
from harness.protein.interface_types import INTERFACE_TYPES, PROTEIN_LIGAND

TARGET, INTERFACE, CHAIN, LIGAND = "target", "interface", "chain", "ligand"
_TARGET_SETTINGS = ("partners", "assembly", "release_date")
_COLUMNS = (TARGET, INTERFACE, CHAIN, LIGAND, "interface_type", *_TARGET_SETTINGS)
_FOLDBENCH_CHAIN_COLUMNS = (
    ("interface_chain_id_1", "interface_chain_id_2"),
    ("native_chain_id_1", "native_chain_id_2"),
    ("chain_id",),
)
_ASSEMBLY_SUFFIX = re.compile(r"-assembly(\d+)$", re.IGNORECASE)


@dataclass(frozen=True)
class ListedItem:
    """What one row of a list selects in its target."""

    list_name: str
    level: str  # `TARGET` selects all the target's interfaces
    names: tuple[str, ...] = ()  # of its chains; a ligand's is the last
    has_label_ids: bool = False  # the names are mmCIF's label_asym_id, and not those that `compare` prints
    interface_type: str | None = None  # overrides the type that follows from the molecules

    @property
    def name(self) -> str:
        return ":".join(self.names) or TARGET


@dataclass(frozen=True)
class ListedTarget:
    """All rows of the lists that name one target."""

    name: str
    items: tuple[ListedItem, ...] = ()
    partners: str | None = None
    assembly: str | None = None
    release_date: str | None = None


class TargetLists:
    """The listed targets of several files, which may be in archives."""

    def __init__(self, files: Iterable[File]) -> None:
        self._targets_by_entry: dict[str, dict[str | None, ListedTarget]] = {}
        for file in files:
            for member in iter_archive_members(file) if is_archive(file.name) else [file]:
                with prefix_errors(member.name):
                    for line_number, row in _read_rows(member):
                        with prefix_errors(f"line {line_number}"):
                            self._add_row(row, PurePosixPath(member.name).name)
        if not self._targets_by_entry:
            raise InputError("no list has a row")

    def __iter__(self) -> Iterator[ListedTarget]:
        return (target for targets in self._targets_by_entry.values() for target in targets.values())

    def find_target(self, name: str) -> ListedTarget | None:
        """Find a data set's target, in any letter case. Either name may lack the other's suffix `-assembly1`."""
        entry, assembly = _split_name(name)
        targets = self._targets_by_entry.get(entry, {})
        return targets.get(assembly) or (targets.get(None) if assembly else next(iter(targets.values()), None))

    def _add_row(self, row: Mapping[str, str], list_name: str) -> None:
        is_foldbench = TARGET not in row
        if not (name := row["pdb_id" if is_foldbench else TARGET]):
            raise InputError("the target's name is empty")
        entry, assembly = _split_name(name)
        targets = self._targets_by_entry.setdefault(entry, {})
        target = targets.get(assembly) or ListedTarget(name)
        for setting in _TARGET_SETTINGS:
            if value := row.get(setting):
                if getattr(target, setting) not in (None, value):
                    raise InputError(f"{name} has two values of {setting}: {getattr(target, setting)} and {value}")
                target = replace(target, **{setting: value})  # type: ignore[arg-type]
        if target.release_date:
            parse_date("release_date", target.release_date)
        items = [_parse_foldbench_item(row, list_name)] if is_foldbench else _parse_items(row, list_name)
        target = replace(target, items=tuple(dict.fromkeys([*target.items, *items])))
        if target.partners and any(item.level != TARGET for item in target.items):
            raise InputError(f"{name} has partners, which are its one interface, and also lists an item")
        targets[assembly] = target


def get_assembly_suffix(name: str) -> str | None:
    """Get the assembly that a name such as `8tuz-assembly1` ends in."""
    return _split_name(name)[1]


def _split_name(name: str) -> tuple[str, str | None]:
    match = _ASSEMBLY_SUFFIX.search(name)
    return _ASSEMBLY_SUFFIX.sub("", name).casefold().removeprefix("pdb_0000"), match and match[1]


def _read_rows(file: File) -> Iterator[tuple[int, dict[str, str]]]:
    delimiter = "\t" if get_base_name(file.name).endswith(".tsv") else ","
    reader = csv.reader(io.StringIO(read_text(file), newline=""), delimiter=delimiter)
    try:
        header = [name.strip().lower() for name in next(reader, [])]
        if TARGET in header:
            if unknown_names := [name for name in header if name not in _COLUMNS]:
                raise InputError(f"there is no column {unknown_names[0]}; {suggest_choice(unknown_names[0], _COLUMNS)}")
        elif "pdb_id" not in header:
            raise InputError(f"the header must have the column target, or FoldBench's pdb_id; got {', '.join(header)}")
        for cells in reader:
            if len(cells) > len(header):
                raise InputError(f"line {reader.line_num} has {len(cells)} cells; expected {len(header)}")
            if any(cells := [cell.strip() for cell in cells]):
                yield reader.line_num, dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
    except csv.Error as error:
        raise InputError(f"line {reader.line_num} is not valid CSV: {error}") from None


def _parse_items(row: Mapping[str, str], list_name: str) -> list[ListedItem]:
    items = [ListedItem(list_name, level, (row[level],)) for level in (CHAIN, LIGAND) if row.get(level)]
    if interface_type := row.get("interface_type") or None:
        check_choice("interface_type", interface_type, INTERFACE_TYPES)
    if interface := row.get(INTERFACE):
        if not re.fullmatch("[^:,]+:[^:,]+", interface):
            raise InputError(f"interface must be two chains, such as A:B, got {interface!r}; for groups use partners")
        names = tuple(map(str.strip, interface.split(":")))
        items.append(ListedItem(list_name, INTERFACE, names, interface_type=interface_type))
    return items or [ListedItem(list_name, TARGET, interface_type=interface_type)]


def _parse_foldbench_item(row: Mapping[str, str], list_name: str) -> ListedItem:
    """FoldBench gives a list's type in its file name. A ligand is the second of two chains."""
    columns = next((columns for columns in _FOLDBENCH_CHAIN_COLUMNS if set(columns) <= row.keys()), ())
    names = tuple(row[column] for column in columns)
    if not all(names):
        raise InputError(f"{' and '.join(columns)} must name a chain")
    if len(names) < 2:
        return ListedItem(list_name, CHAIN if names else TARGET, names, has_label_ids=True)
    interface_type = next((name for name in INTERFACE_TYPES if f"interface_{name}" in list_name), None)
    if interface_type == PROTEIN_LIGAND or row.get("native_chain_type_2") == LIGAND:
        return ListedItem(list_name, LIGAND, names, has_label_ids=True)
    return ListedItem(list_name, INTERFACE, names, True, interface_type)
