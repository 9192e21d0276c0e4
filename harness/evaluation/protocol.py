"""The settings of an evaluation."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Any

import yaml

from harness import limits
from harness.errors import InputError, check_choice, check_fraction, prefix_errors
from harness.evaluation.measures import GLOBAL_MEASURES, LOCAL_MEASURES, RANKINGS
from harness.io.names import to_name_list
from harness.resources import CONF_DIRECTORY
from harness.sources.score_tables.columns import normalize_score_name
from harness.store.schemas import SITE_SCORES

_CHOICES = {
    "failed_labels": ["missing", "keep"],
    "missing": ["constant", "common", "own", "worst"],
    "models": ["labelled", "answered"],
    "local_truth": ["lddt", "distance"],
    "interface_residue_truth": list(SITE_SCORES),
    "pcc_on": ["s_score", "distance"],
    "rank_by": [*GLOBAL_MEASURES, *RANKINGS],
    "local_rank_by": ["auto", *LOCAL_MEASURES, "z_sum", "mean_rank"],
    "z_of": ["auto", *GLOBAL_MEASURES],
    "casp_z": ["per_target", "of_means"],
    "test": ["wilcoxon", "t"],
}
_FRACTION_SETTINGS = (
    "model_share",
    "target_share",
    "residue_share",
    "least_best",
    "auc_floor",
    "good_lddt",
    "significance",
    "z_least_best",
)
_DATA_SETTINGS = ("name", "methods", "lower_is_better", "unbounded", "by_predictor", "predictor_tables", "queries")
"""These settings describe the methods or request more tables, and do not change the protocol."""


@dataclass
class Protocol:
    """The settings under `evaluate`. The defaults are the protocol harness-2; docs/measures.md explains them."""

    name: str = "harness-2"  # the protocol that these settings started from, with its version
    truth: str = "gdt_ts"  # any true score of a model, or a column of a user's labels
    interface_truth: str = "qs_best"  # the true score for interface scores
    second_truth: str | None = None  # these two add to the CASP score
    second_interface_truth: str | None = None
    interface_residue_truth: str = "lddt"  # or cad_score, patch_qs, patch_dockq
    local_truth: str = "lddt"  # or distance: what makes a residue good, for AUC
    methods: Any = None  # a name or a list; None for all that have predictions
    lower_is_better: Any = ()  # methods such as energies, or a column of labels
    unbounded: Any = ()  # methods whose score rises with quality, but is not on a scale from 0 to 1
    missing: str = "constant"  # how a missing prediction is treated
    models: str = "labelled"  # or answered: leave out the models that no method scored
    failed_labels: str = "missing"  # or keep: use a label of -1 in a table as a true score
    model_share: float = 0.8
    target_share: float = 0.8
    residue_share: float = 0.8
    least_best: float = 0  # a target whose best model is under this is left out
    auc_floor: float = 0
    pcc_on: str = "s_score"  # or distance
    good_lddt: float = 0.6
    good_distance: float = 3.8
    shown: Any = ("diff", "loss", "pearson", "spearman", "kendall")  # the global measures to display
    rank_by: str = "diff"
    local_rank_by: str = "auto"  # ase if every ranked method estimates distances, otherwise auc_t
    predictors_rank_by: str = "lddt_top"  # or, if no model has that score, TM-score
    by_predictor: bool = False
    predictor_tables: bool = False  # write the structure predictors' files in a run that evaluates QA methods too
    resamples: int = 2000
    seed: int = 0
    test: str = "wilcoxon"  # or t
    significance: float = 0.05
    z_of: str = "auto"  # the measure of the global Z sum: the one that ranks, or else diff
    z_floor: float = -2
    z_least_best: float = 0.4
    casp_z: str = "per_target"  # or of_means
    ulr_least_length: int = 3
    ulr_tolerance: int = 2
    queries: dict[str, str] = field(default_factory=dict)  # name: SQL, whose result is published beside the tables

    def __post_init__(self) -> None:
        """Validate the values. The types are validated when the settings are read."""
        for name, choices in _CHOICES.items():
            check_choice(f"evaluate.{name}", getattr(self, name), choices)
        for name in _FRACTION_SETTINGS:
            check_fraction(f"evaluate.{name}", getattr(self, name))
        for name in ("resamples", "seed", "ulr_least_length", "ulr_tolerance"):
            if getattr(self, name) < 0:
                raise InputError(f"evaluate.{name} must be an integer >= 0, got {getattr(self, name)}")
        with prefix_errors("evaluate.resamples"):
            limits.RESAMPLES.check_value(self.resamples)
        for name in self.queries:
            if not name.isidentifier():
                raise InputError(f"evaluate.queries: a name must be letters, digits and underscores, got {name!r}")
        for name in ("truth", "interface_truth", "second_truth", "second_interface_truth"):
            setattr(self, name, getattr(self, name) and normalize_score_name(getattr(self, name)))
        self.methods = None if self.methods is None else to_name_list(self.methods)
        self.lower_is_better, self.unbounded, self.shown = map(
            to_name_list, (self.lower_is_better, self.unbounded, self.shown)
        )
        for name in self.shown:
            check_choice("evaluate.shown", name, GLOBAL_MEASURES)

    @property
    def fills_missing(self) -> bool:
        """Whether missing predictions are filled in, so that every method is measured on all labels."""
        return self.missing in ("constant", "worst")

    @property
    def description(self) -> str:
        """The protocol's name, and each setting that differs from the preset of that name."""
        preset = next((settings for settings in load_protocol_presets().values() if settings["name"] == self.name), {})
        defaults = asdict(Protocol(**preset))
        overrides = [
            f"{name}={value}"
            for name, value in asdict(self).items()
            if name not in _DATA_SETTINGS and value != defaults[name]
        ]
        return f"{self.name}, with {', '.join(overrides)}" if overrides else self.name


@cache
def load_protocol_presets() -> dict[str, dict[str, Any]]:
    """Load each option of the config group `protocol`, with the settings that it overrides."""
    return {
        path.stem: yaml.safe_load(path.read_text("utf-8"))
        for path in sorted((CONF_DIRECTORY / "protocol").glob("*.yaml"))
    }


def get_protocol_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """Get the settings under `evaluate`, merged with the score directions that the data set declares."""
    settings, dataset = dict(config.get("evaluate", {})), config.get("dataset", {})
    for name in ("lower_is_better", "unbounded"):
        settings[name] = sorted({*to_name_list(settings.get(name)), *to_name_list(dataset.get(name))})
    return settings


def select_data_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Select the settings that are retained when the protocol changes."""
    return {name: value for name, value in settings.items() if name in _DATA_SETTINGS and name != "name"}
