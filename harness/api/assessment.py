"""One target's estimates, and their output formats."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import msgspec
import numpy as np
import pandas as pd

from harness.api.columns import build_model_table, build_residue_table, to_dataframe, to_string_array
from harness.errors import InputError, prefix_errors
from harness.geometry.pairs import score_pairs_lazily
from harness.io import casp_qa
from harness.io.files import escape_file_name
from harness.io.writing import broadcast_to_atoms, write_atoms, write_structure
from harness.methods.verdict import Verdict, build_verdict
from harness.protein.chemistry import CA
from harness.protein.interface_estimates import (
    DOCKQ_COLUMNS,
    classify_reliability,
    combine_partners,
    iterate_interface_rows,
)
from harness.protein.pair_scores import PairScores
from harness.protein.pool import Estimates
from harness.target.models import MatchedModels
from harness.target.pools import get_bfactor_units
from harness.target.reference.options import ScoringOptions

_NO_ESTIMATE = -1
"""The B-factor of a residue that was not assessed, as in CAMEO's format."""


@dataclass(frozen=True)
class Assessment:
    """The models of one target with a method's estimates."""

    models: MatchedModels
    estimates: Estimates
    method: str = ""
    self_reported_scores: Mapping[str, np.ndarray] = field(default_factory=dict)
    target: str = ""  # empty unless the input has several targets
    pairs: PairScores | None = None  # if the method compared the models
    ignores_coverage: bool = False  # each score covers only the residues that its model has

    def tabulate_models(self) -> pd.DataFrame:
        """Build a table with one row per model, including the models that failed."""
        names, estimates = list(self.models.structures), self.estimates
        failures = {
            name: "the method gave no estimate"
            for name, score in zip(names, estimates.score, strict=True)
            if np.isnan(score)
        }
        failures |= estimates.failures
        entries = [replace(entry, status=failures.get(entry.name, entry.status)) for entry in self.models.entries]
        optional_columns = {"interface_score": estimates.interface_score, **self.self_reported_scores}
        columns = {"score": estimates.score, **estimates.extras, "basis": estimates.basis}
        columns |= {
            name: values
            for name, values in optional_columns.items()
            if values is not None and np.isfinite(values).any()
        }
        columns.pop("is_reference", None)
        return to_dataframe(build_model_table(entries, names, columns))

    def tabulate_interfaces(self) -> pd.DataFrame:
        """Build a table with one row per interface of each model."""
        rows = list(iterate_interface_rows(self.models.structures, self.estimates.interfaces))
        table = pd.DataFrame(rows, columns=["model", "interface", "contacts", *DOCKQ_COLUMNS])
        return table.assign(reliability=list(map(classify_reliability, table["p_acceptable"])))

    def tabulate_best_model(self) -> pd.DataFrame:
        """Build a table with the row of the recommended model, or of the first if none has an estimate."""
        table, verdict = self.tabulate_models(), self.build_verdict()
        rows = table if verdict.model is None else table[table["model"] == verdict.model]
        row = rows.head(1).drop(columns=["basis", "rank"], errors="ignore")
        row.insert(1, "models", len(table))
        if verdict.docking:
            row.insert(row.columns.get_loc("p_acceptable") + 1, "reliability", verdict.docking)
        return row.reset_index(drop=True)

    def select_partners(self, partners: str) -> Assessment:
        """Return the assessment with only the interface between two groups of each model's chains, such as `HL:A`."""
        if self.estimates.interfaces is None:
            return self
        options, interfaces = ScoringOptions(partners=partners), np.empty(len(self.models.structures), object)
        values, failures = np.full((len(interfaces), len(DOCKQ_COLUMNS)), np.nan), dict[str, str]()
        for index, (name, structure) in enumerate(self.models.structures.items()):
            try:
                sides = options.get_chain_sides([chain for chain in structure.chains if chain]) or {}
            except InputError as error:
                failures[name] = f"partners: {error}"
                continue
            first, second = (
                [structure.chains.index(chain) for chain in sides if sides[chain] == side] for side in (0, 1)
            )
            combined = combine_partners(self.estimates.interfaces[index] or (), first, second)
            interfaces[index], values[index] = (combined,), combined.values
        columns = dict(zip(DOCKQ_COLUMNS, values.T, strict=True))
        estimates = replace(
            self.estimates,
            score=np.where(
                np.isnan(values[:, 0]),
                np.nan,
                values[:, 0] if self.estimates.truth == "dockq" else self.estimates.score,
            ),
            interface_score=columns["dockq_estimate"],
            extras={**self.estimates.extras, **columns},
            interfaces=interfaces,
            failures=failures | dict(self.estimates.failures),
        )
        return replace(self, estimates=estimates)

    def tabulate_residues(self) -> pd.DataFrame:
        """Build a table with one row per residue that a model has."""
        layout, structures = self.models.layout, self.models.structures
        is_present, columns = np.isfinite(self.models.coordinates[:, :, CA, 0]), {}
        chain_names = np.array([model.chains for model in structures.values()], object)
        chain_names = chain_names.reshape(len(structures), len(layout.chains))
        if layout.is_assembly and structures:
            columns["chain"] = chain_names[:, layout.chain_of_residue]
        columns["residue"] = np.arange(is_present.shape[1]) - layout.starts[layout.chain_of_residue] + 1
        columns["amino_acid"] = to_string_array(layout.sequence)
        for name in ("distance", "lddt"):
            columns[name] = (
                np.full(is_present.shape, np.nan) if (values := getattr(self.estimates, name)) is None else values
            )
        if self.estimates.interface_confidence is not None:
            columns["interface_confidence"] = self.estimates.interface_confidence
        residue_indices = np.arange(is_present.shape[1])
        numbers = [model.get_residue_numbers(layout, residue_indices) for model in structures.values()]
        columns["model_chain"] = chain_names[:, layout.chain_of_residue]
        columns["model_residue"] = np.array(numbers, int).reshape(is_present.shape)
        if any(model.insertion_codes for model in structures.values()):
            codes = [list(map(model.get_insertion_code, residue_indices.tolist())) for model in structures.values()]
            columns["model_insertion_code"] = np.array(codes, object)
        return to_dataframe(build_residue_table(list(structures), is_present, columns))

    def to_submission(self, target: str, author: str | None = None) -> str:
        """Format the estimates in CASP's QA format."""
        decimals = {"score": 6, "interface_score": 6, "distance": 3, "interface_confidence": 3}
        arrays = {
            name: values for name, values in vars(self.estimates).items() if name in decimals and values is not None
        }
        rounded_estimates = replace(
            self.estimates, **{name: values.round(decimals[name]) for name, values in arrays.items()}
        )
        names, sites = list(self.models.structures), self.models.get_site_values(rounded_estimates.interface_confidence)
        submission = casp_qa.build_submission(target, self.method, names, rounded_estimates, sites)
        return casp_qa.write_submission(submission if author is None else casp_qa.set_author(submission, author))

    def iterate_structure_files(self, suffix: str) -> Iterator[tuple[str, str]]:
        """Yield each model's file name and text. B-factors are the errors in Å if any, otherwise lDDT from 0 to 100."""
        distance, lddt = self.estimates.distance, self.estimates.lddt
        values = (
            distance if distance is not None and np.isfinite(distance).any() else None if lddt is None else 100 * lddt
        )
        if values is None:
            raise InputError("the method gave no per-residue estimates to write")
        entries = {entry.name: entry for entry in self.models.entries}
        for (name, structure), row in zip(self.models.structures.items(), values, strict=True):
            with prefix_errors(name):
                if atoms := entries[name].atoms:
                    bfactors = broadcast_to_atoms(
                        atoms, structure.ids[structure.present], row[structure.present], _NO_ESTIMATE
                    )
                    text = write_atoms(replace(atoms, bfactors=bfactors), entries[name].chains, suffix)
                else:
                    annotated_structure = replace(structure, bfactors=np.nan_to_num(row, nan=_NO_ESTIMATE))
                    text = write_structure(annotated_structure, suffix, layout=self.models.layout)
            yield f"{escape_file_name(name)}{suffix}", text

    def build_verdict(self) -> Verdict:
        """Build the recommendation of which model to use."""
        estimates, layout = self.estimates, self.models.layout
        return build_verdict(
            self.models.structures, layout, estimates, estimates.truth or "", self.pairs, self.ignores_coverage
        )

    def encode_details(self, bfactor: str) -> bytes:
        """Encode what the report shows of this target, as JSON."""
        from harness.report.model_selection import SELF_REPORTED_COLUMNS, UnlabelledTarget, describe_unlabelled_target

        models, entries = self.models, {entry.name: entry for entry in self.models.entries}

        def load_pae(name: str) -> np.ndarray | None:
            try:
                return entries[name].read_aligned_errors(models.structures[name].ids)
            except InputError:  # The model's notes give the reason.
                return None

        scores = {
            name: values.tolist() for name, values in self.self_reported_scores.items() if name in SELF_REPORTED_COLUMNS
        }
        self_reported = [
            {"rank": entries[name].rank, **{key: values[index] for key, values in scores.items()}}
            for index, name in enumerate(models.structures)
        ]
        pairs = self.pairs or score_pairs_lazily(models.coordinates, models.layout)
        target = UnlabelledTarget(
            models.layout,
            models.structures,
            get_bfactor_units(models, bfactor),
            self_reported,
            {self.method: self.estimates},
            pairs,
            load_pae,
            [entries[name].ligands for name in models.structures],
        )
        return msgspec.json.encode(describe_unlabelled_target(target))
