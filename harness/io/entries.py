"""One parsed model, with its predictor's self-reported confidence."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from harness.errors import InputError
from harness.io.atoms import Atoms
from harness.io.chains import build_chains, describe_omitted_residues, has_increasing_bfactors
from harness.io.ligands import extract_ligands
from harness.io.pair_confidence import ScoresByChainPair, parse_pair_scores
from harness.io.self_reported_scores import compute_token_numberings
from harness.io.sidecars import Origin
from harness.io.writing import find_residue_starts
from harness.protein.chemistry import CB, is_nucleotide
from harness.protein.confidence import (
    EXPERIMENTAL,
    INCREASING_OUTWARDS,
    PAIR_SCORES,
    PLDDT_SCALES,
    SIDECAR_SCORES,
    compute_mean_plddt,
    is_plausible_for_unit,
)
from harness.protein.docking_confidence import compute_pae_scores
from harness.protein.ligand import Ligand
from harness.protein.structure import Chain

OK = "ok"


@dataclass(frozen=True)
class TokenMapping:
    """The data needed to index a predictor's per-token arrays by residue. Residues are in the order of the chains."""

    numberings: Mapping[
        int, np.ndarray
    ]  # from `compute_token_numberings`; empty for a model that can have no score file
    beta_bfactors: np.ndarray  # of the CB atoms, since pLDDT may be per atom
    atom_count: int
    chain_ids: tuple[str, ...] = ()  # in the file's order, with those of ligands

    def to_residue_values(self, values: np.ndarray, quantity: str) -> np.ndarray:
        """Convert (tokens,) or (tokens, tokens) values to (L,) or (L, L)."""
        if len(set(values.shape)) != 1 or values.ndim != 1 + (quantity == "PAE") or len(values) not in self.numberings:
            raise InputError(
                f"its {quantity} has shape {values.shape}, but the model has {len(self.beta_bfactors)} residues"
            )
        return values[np.ix_(*[self.numberings[len(values)]] * values.ndim)]


@dataclass(frozen=True)
class ModelEntry:
    """A model's chains, or the reason why it has none."""

    name: str
    file: str
    chains: tuple[Chain, ...] = ()
    status: str = OK
    notes: tuple[str, ...] = ()  # what was omitted or inferred
    bfactor_sign: str | None = None  # the unit that its program writes, or why the B-factors are no confidence
    atoms: Atoms | None = None  # retained only to write the file again
    rank: int | None = None  # assigned by its predictor, from 1
    self_reported_scores: Mapping[str, float] = field(
        default_factory=dict
    )  # those of `SELF_REPORTED_SCORES` that are known
    origin: Origin | None = None
    tokens: TokenMapping | None = None
    ligands: tuple[Ligand, ...] = ()
    pair_scores: Mapping[str, ScoresByChainPair] = field(default_factory=dict)  # those of `PAIR_SCORES` that are known

    @classmethod
    def from_atoms(cls, name: str, file: str, atoms: Atoms, keep_atoms: bool, keep_tokens: bool = False) -> ModelEntry:
        """Build an entry from an atom table. `keep_tokens` is needed to read its predictor's PAE and pLDDT files."""
        chains = build_chains(atoms)
        ligands, ligand_notes = extract_ligands(atoms, chains)
        sign = (
            EXPERIMENTAL if atoms.is_experimental else INCREASING_OUTWARDS if has_increasing_bfactors(atoms) else None
        )
        entry = cls(
            name,
            file,
            tuple(chains),
            OK,
            (*describe_omitted_residues(atoms, chains), *ligand_notes),
            sign,
            atoms if keep_atoms else None,
            ligands=ligands,
        )
        if not keep_tokens and len(chains) == 1:
            return entry
        ids = entry.ids
        numberings = compute_token_numberings(atoms, ids, find_residue_starts(atoms)) if keep_tokens else {}
        chain_starts = np.append(True, atoms.chain_ids[1:] != atoms.chain_ids[:-1])
        chain_ids = dict.fromkeys(name.decode("ascii", "replace").strip() for name in atoms.chain_ids[chain_starts])
        tokens = TokenMapping(numberings, _get_beta_bfactors(atoms, ids), len(atoms.bfactors), tuple(chain_ids))
        return replace(entry, tokens=tokens)

    @property
    def ids(self) -> np.ndarray:
        return np.concatenate([chain.ids for chain in self.chains])

    def with_note(self, note: str) -> ModelEntry:
        """Return a copy with `note` appended to its notes."""
        return replace(self, notes=(*self.notes, note))

    def find_rows(self, ids: np.ndarray) -> np.ndarray:
        """Find the index of each of `ids` along the model's chains. It is arbitrary for an id of -1."""
        order = np.argsort(self.ids)
        return order[np.searchsorted(self.ids, ids, sorter=order)]

    def with_origin(self, origin: Origin) -> ModelEntry:
        """Return a copy with its program's rank and scores, and with its unit if the B-factors are in range for it."""
        values = np.concatenate([chain.bfactors for chain in self.chains] or [np.empty(0)])
        values, unit, sign = values[np.isfinite(values)], origin.layout_match.program.unit, self.bfactor_sign
        if unit == "plddt" and len(values) and values.min() < values.max() <= 1:
            unit = "fraction"
            # Of the programs that write AlphaFold 3's files, one has a pLDDT from 0 to 1.
            if origin.program_name == "AlphaFold 3":
                origin = replace(origin, program_name="RoseTTAFold3")
        if len(values) and is_plausible_for_unit(values, unit):
            sign = unit
        notes = self.notes + origin.notes
        return replace(
            self, origin=origin, bfactor_sign=sign, rank=origin.rank, self_reported_scores=origin.scores, notes=notes
        )._with_pair_scores(origin.pair_fields)

    def _with_pair_scores(self, fields: Mapping[str, Any]) -> ModelEntry:
        """Return a copy with those of `PAIR_SCORES` that `fields` has, or with a note for one that is invalid."""
        if len(self.chains) < 2 or self.tokens is None:
            return self
        entry = self
        for name in (name for name in PAIR_SCORES if name in fields):
            try:
                scores = parse_pair_scores(fields[name], self.tokens.chain_ids)
                entry = replace(entry, pair_scores={name: scores, **entry.pair_scores})
            except InputError as error:
                entry = entry.with_note(f"its {name} is not used: {error}")
        return entry

    def with_details(self) -> ModelEntry:
        """Return a copy with the confidence from its predictor's large files, which are read only if they add any."""
        if not (self.origin and self.origin.details and self.tokens and self.tokens.numberings):
            return self
        bfactors = np.concatenate([chain.bfactors for chain in self.chains])
        quantities = []
        if not np.nanmin(bfactors, initial=np.inf) < np.nanmax(bfactors, initial=0):
            quantities.append("plddt")
        if len(self.chains) > 1:
            quantities += ["pae", *PAIR_SCORES]
        if not quantities and (self.self_reported_scores or self.origin.layout_match.program.summaries):
            return self
        try:
            return self._apply_details(self.origin.read_details([*SIDECAR_SCORES, *quantities]), self.tokens)
        except InputError as error:
            return self.with_note(f"its confidence is not all used: {error}")

    def _apply_details(self, details: Mapping[str, np.ndarray], tokens: TokenMapping) -> ModelEntry:
        entry = self
        if (values := details.get("plddt")) is not None:
            plddt = (
                values[self.ids] if values.shape == (tokens.atom_count,) else tokens.to_residue_values(values, "pLDDT")
            )
            plddt = (plddt * (100 if np.max(values) <= 1 else 1)).astype(np.float32)
            parts = np.split(plddt, np.cumsum([len(chain.sequence) for chain in self.chains])[:-1])
            chains = tuple(replace(chain, bfactors=part) for chain, part in zip(self.chains, parts, strict=True))
            tokens = replace(tokens, beta_bfactors=plddt)
            entry = replace(self, chains=chains, bfactor_sign="plddt", tokens=tokens)
        scores = {name: float(details[name]) for name in SIDECAR_SCORES if name in details} | dict(
            self.self_reported_scores
        )
        if "ranking_score" not in scores and "iptm" in scores and "ptm" in scores:
            scores["ranking_score"] = 0.8 * scores["iptm"] + 0.2 * scores["ptm"]  # AlphaFold-Multimer's
        if "pae" in details:
            unit = entry.bfactor_sign or "none"
            scale = 100 / PLDDT_SCALES[unit] if np.isfinite(compute_mean_plddt(tokens.beta_bfactors, unit)) else np.nan
            scores |= compute_pae_scores(
                self.chains, scale * tokens.beta_bfactors, tokens.to_residue_values(details["pae"], "PAE")
            )
        return replace(entry, self_reported_scores=scores)._with_pair_scores(details)

    def read_aligned_errors(self, ids: np.ndarray) -> np.ndarray | None:
        """Read the (L, L) PAE in Å between the residues `ids`, with NaN where an id is -1. Returns None if absent."""
        if not (self.origin and self.tokens and self.tokens.numberings):
            return None
        if (pae := self.origin.read_details(["pae"]).get("pae")) is None:
            return None
        rows = self.find_rows(ids)
        return np.where(
            np.minimum.outer(ids, ids) < 0, np.nan, self.tokens.to_residue_values(pae, "PAE")[np.ix_(rows, rows)]
        )


def _get_beta_bfactors(atoms: Atoms, ids: np.ndarray) -> np.ndarray:
    """Get the B-factor of the CB atom of each residue in `ids`, which are the rows of CA atoms; or else the CA's."""
    types, slots, _ = atoms.classifications
    cb_rows, bfactors = np.flatnonzero((slots == CB) & ~is_nucleotide(types)), atoms.bfactors[ids]
    if not len(cb_rows):
        return bfactors
    rows = cb_rows[np.searchsorted(cb_rows, ids).clip(max=len(cb_rows) - 1)]
    columns = (atoms.chain_ids, atoms.residue_numbers, atoms.insertion_codes)
    is_same_residue = np.all([column[rows] == column[ids] for column in columns], axis=0)
    return np.where(is_same_residue & np.isfinite(atoms.bfactors[rows]), atoms.bfactors[rows], bfactors)
