"""The built-in metrics, and the selection of scores to compute."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec

from harness.errors import InputError, suggest_choice
from harness.metrics.base import LIGAND, Metric, Score
from harness.metrics.binder import BinderMetric
from harness.metrics.cad import CadMetric
from harness.metrics.drmsd import DrmsdMetric
from harness.metrics.interfaces import InterfaceMetric
from harness.metrics.lddt import LddtMetric
from harness.metrics.ligands import LigandMetric
from harness.metrics.patches import PatchMetric
from harness.metrics.superposition import SuperpositionMetric
from harness.metrics.validity import ValidityMetric

BUILT_IN_METRICS: tuple[Metric, ...] = (
    SuperpositionMetric(),
    DrmsdMetric(),
    LddtMetric(),
    InterfaceMetric(),
    BinderMetric(),
    LigandMetric(),
)
BUILT_IN_SCORES = {score.name: score for metric in BUILT_IN_METRICS for score in metric.scores}
OPTIONAL_METRICS = {
    score.name: (score, metric) for metric in (CadMetric(), PatchMetric(), ValidityMetric()) for score in metric.scores
}
"""By score name. These are computed only if they are named, and are stored like a user's scores."""
_EXTRAS = {CadMetric: ("voronotalt", "cad"), ValidityMetric: ("posebusters", "validity")}
DEFAULT = "default"
"""In a list of metrics, this selects all the built-in scores."""
_RESERVED_COLUMNS = {
    *("target", "model", "status", "source", "native", "chains", "notes", "rank", "predictor", "method", "score"),
    *("native_chain", "native_residue", "model_residue", "superposed_residue"),
    *("chain", "model_chain", "superposed_chain", "residue", "amino_acid", "class", "family", "truth", "place"),
    *("interface", "model_chains", "contacts", "dockq_class", "interface_type", "predictor_rank"),
}
_LIGAND_COLUMNS = {"ligand", "name", "category", "number", "label_chain", "site_chains", "atoms", "model_ligand"}


@dataclass(frozen=True)
class MetricSelection:
    """Scores to compute, in the order of their columns, with the metrics that compute them."""

    metrics: Sequence[Metric]
    scores: Sequence[Score]
    explicit_names: frozenset[str]  # the scores that were requested by name or by their metric, and not by `DEFAULT`

    def exclude_default_ligand_scores(self) -> MetricSelection:
        """Exclude the ligand scores that were not requested by name."""
        scores = [score for score in self.scores if not score.needs_ligand or score.name in self.explicit_names]
        return replace(self, scores=scores)

    @property
    def custom_scores(self) -> list[Score]:
        return [score for score in self.scores if score.name not in BUILT_IN_SCORES]


def select_metrics(requested: Iterable[str | Metric] = (DEFAULT,)) -> MetricSelection:
    """Select built-in scores by name, all but the optional ones by `default`, and all scores of each `Metric` instance.

    >>> [score.name for score in select_metrics(["lddt", "dockq"]).scores]
    ['lddt', 'dockq']
    """
    scores: dict[str, Score] = {}
    explicit_names, custom_metrics = set[str](), []
    for item in requested:
        if isinstance(item, Metric):
            custom_metrics.append(item)
            for score in _validate_declarations(item):
                reserved = _RESERVED_COLUMNS | (_LIGAND_COLUMNS if LIGAND in score.levels else set())
                if score.name in scores or score.name in BUILT_IN_SCORES or score.name in reserved:
                    raise InputError(f"{type(item).__name__} declares the score {score.name}, but that name is in use")
                scores[score.name] = score
                explicit_names.add(score.name)
        elif item == DEFAULT:
            scores |= BUILT_IN_SCORES
        elif isinstance(item, str) and item in BUILT_IN_SCORES:
            scores[item] = BUILT_IN_SCORES[item]
            explicit_names.add(item)
        elif isinstance(item, str) and item in OPTIONAL_METRICS:
            score, metric = OPTIONAL_METRICS[item]
            if scores.setdefault(item, score) is not score:
                raise InputError(f"metrics: {item} is also declared by a custom metric")
            _require_extra(item, metric)
            custom_metrics += [] if metric in custom_metrics else [metric]
            explicit_names.add(item)
        else:
            choices = [DEFAULT, *BUILT_IN_SCORES, *OPTIONAL_METRICS]
            raise InputError(f"metrics: there is no score {item}; {suggest_choice(str(item), choices)}")
    if not scores:
        raise InputError(f"metrics is empty; name a score, a YAML file or {DEFAULT}")
    built_in = [metric for metric in BUILT_IN_METRICS if any(score.name in scores for score in metric.scores)]
    return MetricSelection([*built_in, *custom_metrics], list(scores.values()), frozenset(explicit_names))


def _require_extra(name: str, metric: Metric) -> None:
    module, extra = _EXTRAS.get(type(metric), ("", ""))
    if module and not find_spec(module):
        raise InputError(f"{name} needs the {extra} extra; in the project directory, run: pip install '.[{extra}]'")


def _validate_declarations(metric: Metric) -> Sequence[Score]:
    scores = metric.scores
    if not isinstance(scores, list | tuple) or not scores or not all(isinstance(score, Score) for score in scores):
        raise InputError(f"{type(metric).__name__}.scores must be a list of harness.Score, got {scores!r}")
    for score in scores:
        if not re.fullmatch("[a-z][a-z0-9_]*", str(score.name)):
            raise InputError(f"Score.name must be lower-case letters, digits and underscores, got {score.name!r}")
    return scores


def list_built_in_scores(level: str, interfaces: bool = True) -> list[str]:
    """List the names of the built-in scores at `level`, with or without those that need two chains or a ligand.

    >>> list_built_in_scores("residue", interfaces=False)
    ['distance', 'lddt', 'lddt_ca', 'lddt_stereo']
    """
    scores = [score for score in BUILT_IN_SCORES.values() if level in score.levels]
    return [score.name for score in scores if interfaces or not (score.needs_interface or score.needs_ligand)]
