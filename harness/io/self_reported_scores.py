"""A predictor's score files: JSON, npz, npy and CSV. A pickle is never opened."""

import csv
import io
import re
import zipfile
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from harness import limits
from harness.errors import InputError
from harness.io.atoms import Atoms
from harness.io.distances import load_array
from harness.io.files import File, get_base_name, read_bytes, read_text, translate_read_errors
from harness.protein.chemistry import LETTERS, THREE_LETTER
from harness.protein.confidence import PAIR_SCORES, SIDECAR_SCORES

_FIELD_NAMES = {
    "ptm": ("ptm",),
    "iptm": ("iptm",),
    "ranking_score": (
        "ranking_score",
        "sample_ranking_score",
        "confidence_score",
        "aggregate_score",
        "ranking_confidence",
        "iptm+ptm",
        "plddts",
    ),
    "pair_iptm": ("chain_pair_iptm", "pair_chains_iptm", "per_chain_pair_iptm", "pairwise_iptm"),
    "pair_actifptm": ("pairwise_actifptm",),
    "pae": ("pae", "predicted_aligned_error", "token_pair_pae"),
    "plddt": ("plddt", "confidenceScore", "lddt", "atom_plddts", "atom_plddt"),
}
"""The field names that the programs use for each quantity."""
_KNOWN_FIELDS = {name for names in _FIELD_NAMES.values() for name in names}
_NO_KNOWN_FIELD = "it has no known field, such as ptm, iptm, ranking_score, plddt or pae"
_STANDARD_RESIDUES = {
    *THREE_LETTER.values(),
    *(sugar + base.upper() for base in LETTERS if base.islower() for sugar in ("", "D")),
}


@dataclass(frozen=True)
class Summary:
    """A small score file of one model, or of all models of a job."""

    fields: Mapping[str, Any]

    @cached_property
    def order(self) -> list[str]:
        """The models' keys, best first, if the file lists them."""
        order = self.fields.get("order")
        return list(map(str, order)) if isinstance(order, list) else []

    @cached_property
    def ranks(self) -> dict[str, int]:
        """By key, from 1."""
        return {key: rank for rank, key in enumerate(self.order, start=1)}

    @property
    def has_known_fields(self) -> bool:
        first = next(iter(self.fields.values()), None)
        is_keyed_by_model = isinstance(first, dict) and not _KNOWN_FIELDS.isdisjoint(first)
        return is_keyed_by_model or bool(self.order) or any(name in self.fields for name in _KNOWN_FIELDS)

    def get_scores(self, key: str) -> dict[str, float]:
        """Get those of `SIDECAR_SCORES` that the file has. `key` selects the model, where the file lists several."""
        if not self.has_known_fields:
            raise InputError(_NO_KNOWN_FIELD)
        fields = self.fields[key] if isinstance(self.fields.get(key), dict) else self.fields
        model_fields = {}
        for name in _KNOWN_FIELDS:
            value = fields.get(name)
            if isinstance(value, list) and self.order and len(value) == len(self.order):
                value = value[self.ranks[key] - 1] if key in self.ranks else None
            model_fields[name] = value.get(key) if isinstance(value, dict) else value
        return _convert_fields(model_fields, SIDECAR_SCORES)

    def get_pair_fields(self) -> dict[str, Any]:
        """Get the unparsed field of each of `PAIR_SCORES` that the file has."""
        return _convert_fields(self.fields, PAIR_SCORES)


def read_summary(file: File) -> Summary:
    """Read a small score file. The rows of a CSV file get the key SEED_SAMPLE."""
    if not get_base_name(file.name).endswith(".csv"):
        return Summary(_read_fields(file, None))
    rows = csv.DictReader(read_text(file).splitlines())
    scores = {f"{row.get('seed')}_{row.get('sample')}": row.get("ranking_score") or None for row in rows}
    return Summary({"ranking_score": scores})


def read_details(file: File, quantities: Collection[str]) -> dict[str, Any]:
    """Read the `quantities` in a large score file: floats of `SIDECAR_SCORES`, and the arrays pae and plddt.

    `PAIR_SCORES` are left unparsed.
    """
    fields = _read_fields(file, {name for quantity in quantities for name in _FIELD_NAMES[quantity]})
    if _KNOWN_FIELDS.isdisjoint(fields):
        raise InputError(_NO_KNOWN_FIELD)
    return _convert_fields(fields, quantities)


def _convert_fields(fields: Mapping[str, Any], quantities: Collection[str]) -> dict[str, Any]:
    values = {}
    for quantity in quantities:
        name = next((name for name in _FIELD_NAMES[quantity] if fields.get(name) is not None), None)
        if name is None:
            continue
        if quantity in PAIR_SCORES:
            values[quantity] = fields[name]
            continue
        try:
            numbers = np.asarray(fields[name], np.float32 if quantity == "pae" else float).squeeze()
            values[quantity] = (
                float(numbers) / (100 if name == "plddts" else 1) if quantity in SIDECAR_SCORES else numbers
            )
        except ValueError, TypeError:
            expected = "a number" if quantity in SIDECAR_SCORES else "an array of numbers"
            raise InputError(f"its field {name} is not {expected}") from None
    return values


def _read_fields(file: File, requested_fields: Collection[str] | None) -> dict[str, Any]:
    """Read the top-level fields. Those that are not `requested` may be megabytes, and are None instead of parsed."""
    name, content = get_base_name(file.name), read_bytes(file)
    if name.endswith(".npy"):
        # The file's name starts with its one field, as in pae.rank_0.npy.
        field = re.split(r"[._]", name)[0]
        is_requested = requested_fields is None or field in requested_fields
        with translate_read_errors():
            return {field: load_array(io.BytesIO(content), limits.TOKENS) if is_requested else None}
    if name.endswith(".npz"):
        return _parse_npz(content, _KNOWN_FIELDS if requested_fields is None else requested_fields)
    # Python writes NaN, which JSON does not have. One letter is far quicker to look for than a word.
    content = content.replace(b"NaN", b"null") if b"N" in content else content
    try:
        fields = msgspec.json.decode(content, type=dict[str, msgspec.Raw] | list[dict[str, msgspec.Raw]])
        fields = next(iter(fields), {}) if isinstance(fields, list) else fields
        return {
            field: msgspec.json.decode(value) if requested_fields is None or field in requested_fields else None
            for field, value in fields.items()
        }
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"not a predictor's JSON, or truncated ({error})") from None


def _parse_npz(content: bytes, requested_fields: Collection[str]) -> dict[str, Any]:
    with translate_read_errors(), zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {member.removesuffix(".npy"): member for member in archive.namelist()}
        # OpenFold3's pLDDT is per atom, so only a PAE is limited by the number of tokens.
        return {
            field: load_array(archive.open(member), limits.TOKENS if field in _FIELD_NAMES["pae"] else limits.ATOMS)
            if field in requested_fields
            else None
            for field, member in members.items()
        }


def compute_token_numberings(atoms: Atoms, ids: np.ndarray, starts: np.ndarray) -> dict[int, np.ndarray]:
    """Compute, for each possible token count of the file, the (L,) token indices of the residues `ids`.

    A token is a residue. From AlphaFold 3 on, each atom of a ligand is one too, and in most programs so is each atom of
    a modified residue. `starts` is the result of `find_residue_starts`.
    """
    residue_indices, sizes = np.searchsorted(starts, ids, "right") - 1, np.diff(starts)
    is_polymer = np.isin(np.arange(len(sizes)), residue_indices)
    is_standard = is_polymer & np.isin(
        np.strings.strip(atoms.read_extra_columns().residue_names[starts[:-1]]).astype(str), [*_STANDARD_RESIDUES]
    )
    numberings = {len(ids): np.argsort(np.argsort(ids))}
    for is_single_token in (is_polymer, is_standard):
        token_counts = np.where(is_single_token, 1, sizes)
        numberings[int(token_counts.sum())] = (token_counts.cumsum() - token_counts)[residue_indices] + np.where(
            is_single_token[residue_indices], 0, ids - starts[residue_indices]
        )
    return numberings
