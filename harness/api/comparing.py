"""True scores of models against a native, or against each other."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from harness.api.columns import build_model_table, to_dataframe, to_string_array
from harness.api.comparison_tables import Comparison, select_level, tabulate_labels
from harness.errors import InputError, suggest_choice
from harness.geometry.pairs import score_pairs
from harness.io.entries import ModelEntry
from harness.io.fasta import build_sequence_layout
from harness.io.inputs import (
    Model,
    Models,
    PathLike,
    build_array_layouts,
    load_model_entries,
    load_native,
    parse_composition,
    to_coordinate_array,
)
from harness.metrics.base import LIGAND, MODEL, Metric
from harness.metrics.batch import ModelBatch
from harness.metrics.labels import compute_labels, compute_metrics
from harness.metrics.selection import DEFAULT, MetricSelection, select_metrics
from harness.protein.layout import Entity, Layout
from harness.protein.ligand import ION, LIGAND_CATEGORY
from harness.protein.placement import MatchRules
from harness.target.files import TargetFiles
from harness.target.loading import ModelFiles, ParsedInputs, Target, TargetSettings, load_target
from harness.target.reference.options import ScoringOptions
from harness.target.reference.pairing import PairedModel

if TYPE_CHECKING:
    import pandas as pd

type Metrics = str | PathLike | Metric | Sequence[str | PathLike | Metric]
"""Names of built-in scores, `default` for all of them, YAML files that name a `Metric`, or instances of one."""


def load_metrics(metrics: Metrics) -> MetricSelection:
    """Load a selection of scores. A string may list several, with commas between them."""
    items: list[str | Metric] = []
    for item in metrics if isinstance(metrics, list | tuple) else [metrics]:
        text = os.fspath(item) if isinstance(item, str | os.PathLike) else None
        names: list[Any] = [item] if text is None else [text] if os.path.isfile(text) else text.split(",")  # noqa: PTH113
        items += [name.strip() if isinstance(name, str) else name for name in names if name]
    for index, item in enumerate(items):
        if isinstance(item, str) and item.lower().endswith((".yaml", ".yml")):
            # Hydra takes longer to import than most comparisons.
            from harness.pipeline.configuration import load_option

            items[index] = load_option("metric", item, {}, Metric)
    return select_metrics(items)


class ModelScores(Mapping[str, float]):
    """One model's true scores by name. Each is computed on first access, and lDDT alone is the fastest."""

    def __init__(self, paired_model: PairedModel, selection: MetricSelection, drmsd_atoms: str) -> None:
        self._paired_model, self._selection, self._drmsd_atoms = paired_model, selection, drmsd_atoms
        is_assembly = paired_model.reference.layout.is_assembly
        self._scores = {
            score.name: score
            for score in selection.scores
            if MODEL in score.levels
            and (is_assembly or not score.needs_interface or score.name in selection.explicit_names)
        }
        self._values: dict[str, float] = {}

    def __getitem__(self, name: str) -> float:
        if name not in self._scores:
            raise KeyError(f"there is no score {name}; {suggest_choice(str(name), self._scores)}")
        if name not in self._values:
            metric = next(metric for metric in self._selection.metrics if self._scores[name] in metric.scores)
            names = [name] if name in ("lddt", "lddt_ca") else [score.name for score in metric.scores]
            batch = ModelBatch({"": self._paired_model}, [MODEL], names, self._drmsd_atoms)
            labels = compute_labels(batch, MetricSelection([metric], metric.scores, frozenset()))
            if labels.failures:
                raise InputError(labels.failures[""])
            self._values = {key: float(values[0]) for key, values in labels.values[MODEL].items()} | self._values
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._scores)

    def __len__(self) -> int:
        return len(self._scores)

    def __repr__(self) -> str:
        return repr({name: round(value, 4) for name, value in self.items()})

    @property
    def chains(self) -> str:
        """The chain mapping, native first."""
        return self._paired_model.chains

    @property
    def notes(self) -> tuple[str, ...]:
        """What the model was scored against, and what was omitted, split or joined."""
        return self._paired_model.notes


class Scorer:
    """Prepares a native once. Call it with one model for its scores, or pass many to `compare` for a table.

    The arguments are those of `harness.compare`; `mask` is the native's.

    >>> helix = np.array([[2.3 * np.cos(1.75 * i), 2.3 * np.sin(1.75 * i), 1.5 * i] for i in range(30)])
    >>> Scorer(helix)(helix + 5)["lddt_ca"]
    1.0
    """

    def __init__(
        self,
        native: Model,
        *,
        metrics: Metrics = DEFAULT,
        sequence: PathLike | None = None,
        mask: Any = None,
        chains: str | Sequence[str] | None = None,
        partners: str | None = None,
        assembly: str | int | None = None,
        match: str = "sequence",
        identity: float | None = None,
        drmsd_atoms: str = "ca",
    ) -> None:
        self._options = ScoringOptions(MatchRules(match, identity), drmsd_atoms, chains, partners, assembly)
        self._selection = load_metrics(metrics)
        if "binder_rmsd" in self._selection.explicit_names and partners is None:
            raise InputError("binder_rmsd needs partners as BINDER:TARGET, such as B:A")
        sequences, array = parse_composition(sequence), to_coordinate_array(native, mask)
        self._native = load_native(native if array is None else array, sequences)
        self._layout = build_sequence_layout(sequences, self._native.chains) if sequences else None
        self._native_array = None if sequences else array
        entities = [Entity.from_chain(chain) for chain in self._native.chains]
        if self._native_array is not None:
            entities = [Entity.from_sequence("X" * len(self._native_array))]
        self._is_native_complete = self._native_array is not None and bool(np.isfinite(self._native_array).all())
        self._array_layouts = [self._layout] if self._layout else [*map(Layout.from_entities, (entities[:1], entities))]
        self._targets: dict[str, Target] = {}
        self._load_target([])

    def __call__(self, model: Model, mask: Any = None) -> ModelScores:
        entries = self._read_entries(model, mask)
        if len(entries) != 1:
            raise InputError(f"model contains {len(entries)} models; call the Scorer with one, or use its `compare`")
        (paired_models,), failures = self._load_target(entries).pair_models()
        if not paired_models:
            raise InputError(failures.get(entries[0].name, entries[0].status))
        return ModelScores(
            paired_models[entries[0].name], self._select_scores(entries, MODEL), self._options.drmsd_atoms
        )

    def compare(
        self,
        models: Models,
        *,
        mask: Any = None,
        per_residue: bool = False,
        per_chain: bool = False,
        per_interface: bool = False,
        per_ligand: bool = False,
    ) -> pd.DataFrame:
        """Score models: a row per model, or per residue, chain, interface or ligand of the native."""
        level = select_level(residue=per_residue, chain=per_chain, interface=per_interface, ligand=per_ligand)
        return to_dataframe(self.tabulate_scores(models, level, mask).rows)

    def tabulate_scores(self, models: Models, level: str, mask: Any = None) -> Comparison:
        """Score models at `level`, as plain columns, together with each model's status."""
        if not any(level in score.levels for score in self._selection.scores):
            names = ", ".join(score.name for score in self._selection.scores)
            raise InputError(f"metrics: none of {names} has a value per {level}")
        entries = self._read_entries(models, mask)
        selection = self._select_scores(entries, level)
        labels, failures = compute_metrics(self._load_target(entries), selection, {level})
        return tabulate_labels(labels, failures, entries, selection, level, self._native.notes)

    def _select_scores(self, entries: Sequence[ModelEntry], level: str) -> MetricSelection:
        """The default scores include those of ligands if the native and at least one model have a ligand."""
        model_ligands = (ligand for entry in entries for ligand in entry.ligands)
        has_ligands = any(ligand.category == LIGAND_CATEGORY for ligand in self._native.ligands)
        has_ligands = has_ligands and any(ligand.category != ION for ligand in model_ligands)
        return self._selection if has_ligands or level == LIGAND else self._selection.exclude_default_ligand_scores()

    def _read_entries(self, models: Models, mask: Any) -> list[ModelEntry]:
        return load_model_entries(models if mask is None else to_coordinate_array(models, mask), self._array_layouts)

    def _load_target(self, entries: Sequence[ModelEntry]) -> Target:
        """Load the target with these models. All calls with the same matching rule share the prepared native."""
        layout, options = self._layout, self._options
        if self._native_array is not None and options.rules.by == "sequence":
            # Without a sequence, only the row numbers can be matched.
            lengths = {sum(len(chain.sequence) for chain in entry.chains) for entry in entries}
            is_complete = self._is_native_complete and lengths <= {0, len(self._native_array)}
            layout, rules = self._array_layouts[0], MatchRules("position" if is_complete else "number")
            options = replace(options, rules=rules)
        if options.rules.by not in self._targets:
            parsed = ParsedInputs(natives=[self._native], sequence=layout)
            target = load_target(TargetFiles(""), TargetSettings(options), parsed)
            if isinstance(error := target.natives.prepare_selectors(layout)[""], InputError):
                raise error
            self._targets[options.rules.by] = target
        return replace(self._targets[options.rules.by], model_source=ModelFiles(parsed=entries))


def compare(
    native: Model,
    models: Models,
    *,
    metrics: Metrics = DEFAULT,
    per_residue: bool = False,
    per_chain: bool = False,
    per_interface: bool = False,
    per_ligand: bool = False,
    sequence: PathLike | None = None,
    chains: str | Sequence[str] | None = None,
    partners: str | None = None,
    assembly: str | int | None = None,
    match: str = "sequence",
    identity: float | None = None,
    drmsd_atoms: str = "ca",
    mask: Any = None,
    native_mask: Any = None,
) -> pd.DataFrame:
    """Score models against a native: a row per model, or per residue, chain, interface or ligand of the native.

    Residues are numbered along `sequence` (a FASTA file, or the letters); without it, as in the native. The other
    keywords are the options of `harness compare`. A mask is 0 for each absent residue or atom of an array.

    >>> helix = np.array([[2.3 * np.cos(1.75 * i), 2.3 * np.sin(1.75 * i), 1.5 * i] for i in range(30)])
    >>> compare(helix, {"moved": helix + 5}, metrics="gdt_ts,lddt_ca").values.tolist()
    [['moved', 'ok', 1.0, 1.0, 'A:A']]
    """
    scorer = Scorer(
        native,
        metrics=metrics,
        sequence=sequence,
        mask=native_mask,
        chains=chains,
        partners=partners,
        assembly=assembly,
        match=match,
        identity=identity,
        drmsd_atoms=drmsd_atoms,
    )
    return scorer.compare(
        models,
        mask=mask,
        per_residue=per_residue,
        per_chain=per_chain,
        per_interface=per_interface,
        per_ligand=per_ligand,
    )


def compare_all_pairs(
    models: Models, *, sequence: PathLike | None = None, match: str = "sequence", identity: float | None = None
) -> pd.DataFrame:
    """Score each pair of models once: GDT_TS and TM-score over the target's length, and for an assembly QS-best."""
    return to_dataframe(compute_pairwise_scores(models, sequence, match, identity).rows)


def compute_pairwise_scores(
    models: Models, sequence: PathLike | None, match: str, identity: float | None
) -> Comparison:
    """Compute the table of `compare_all_pairs` as plain columns, together with each model's status."""
    sequences, settings = parse_composition(sequence), TargetSettings(ScoringOptions(MatchRules(match, identity)))
    parsed = ParsedInputs(models=load_model_entries(models, build_array_layouts(sequences)), sequence=sequences)
    matched_models = load_target(TargetFiles(""), settings, parsed).models
    names = to_string_array(list(matched_models.structures))
    first_indices, second_indices = np.triu_indices(len(names), 1)
    pairs = score_pairs(matched_models.coordinates, matched_models.layout) if len(first_indices) else None
    scores = {
        name: pairs.matrix(name)[first_indices, second_indices].astype(float) if pairs else np.empty(0)
        for name in (("gdt_ts", "tm_score", "qs_best") if matched_models.layout.is_assembly else ("gdt_ts", "tm_score"))
    }
    return Comparison(
        build_model_table(matched_models.entries, [], {}),
        {"model_a": names[first_indices], "model_b": names[second_indices], **scores},
    )
