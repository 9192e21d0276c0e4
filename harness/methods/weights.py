"""Training of weights, and their JSON files, which record the training targets."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from harness.errors import InputError, prefix_errors
from harness.io.files import DiskFile, read_text, require_existing_path
from harness.methods.base import Learner, Weights
from harness.methods.estimators import deserialize_weights, serialize_value
from harness.methods.folds import DOMAIN_SUFFIX, assign_folds, group_targets, hash_to_fold, list_held_out_targets
from harness.progress import log, track_progress
from harness.protein.similarity import flag_homologs
from harness.resources import DATA_DIRECTORY

FORMAT_VERSION = 3
WEIGHTS_MODES = ("cross_validate", "shipped", "none")
_CASP_NAME = re.compile(r"T\d{4}(s\d+)?")


class TrainingLeakageError(InputError):
    """No fold holds out all training targets that are related to the target."""


@dataclass(frozen=True)
class WeightsBundle:
    """A learner's weights for each fold, with its training targets. The field names are the keys of the JSON file."""

    method: str  # the class's name
    targets: Mapping[str, str]  # name: sequence, or "" for a table of features
    weights: Weights | None  # fitted on all targets
    folds: Sequence[tuple[Sequence[str], Weights | None]] = ()  # held-out targets, and weights from the rest
    provenance: Mapping[str, object] = field(default_factory=dict)
    settings: Mapping[str, object] = field(default_factory=dict)  # `Learner.get_fitted_settings`; format 1 has none
    fold_count: int = 0  # for `hash_to_fold`; in format 1, each target is in one fold only
    own_folds: Mapping[str, int] = field(default_factory=dict)  # by target, where each source is a fold
    groups: Mapping[str, str] = field(default_factory=dict)  # from `group_targets`; formats 1 and 2 have none
    families: Mapping[str, str] = field(default_factory=dict)  # by training target; formats 1 and 2 have none
    query_families: Mapping[str, str] = field(default_factory=dict)  # by target to be scored; not saved

    def to_json(self) -> str:
        """Serialize the bundle in the current format."""
        saved_fields = {name: value for name, value in vars(self).items() if name != "query_families"}
        return json.dumps({"format": FORMAT_VERSION, **saved_fields}, separators=(",", ":"))

    def find_related_targets(self, target: str, sequence: str) -> set[str]:
        """Find the training targets that share the target's group or family, or are homologs of it."""
        related = set[str]()
        is_grouped = target in self.groups and self.targets.get(target, sequence) == sequence
        if is_grouped:
            related.update(name for name in self.targets if self.groups.get(name) == self.groups[target])
        if not (is_grouped and target in self.targets):
            related.update(find_overlapping_targets(target, sequence, list(self.targets.items())))
        if family := self.query_families.get(target):
            related.update(name for name, other_family in self.families.items() if other_family == family)
        return related

    def select_weights(self, target: str, sequence: str) -> Weights | None:
        """Select weights fitted on neither the target nor a related one, or raise `TrainingLeakageError`."""
        related = self.find_related_targets(target, sequence)
        if not related:
            return self.weights
        fold_index = hash_to_fold(target, self.fold_count) if self.fold_count else self.own_folds.get(target, 0)
        count = self.fold_count or len(self.folds)
        folds = [*self.folds[fold_index:count], *self.folds[:fold_index], *self.folds[count:]]
        candidates = [weights for held_out, weights in folds if related <= set(held_out)]
        if candidates:
            return next(filter(None, candidates), None)
        raise TrainingLeakageError(
            f"the weights were fitted on its homologs or family members {', '.join(sorted(related))}"
        )


def train_method(
    method: Learner,
    digests: Mapping[str, Any],
    sequences: Mapping[str, str],
    folds: int | Mapping[str, str],
    families: Mapping[str, str] | None = None,
) -> WeightsBundle:
    """Fit on every target of `digests`, and once without each fold.

    `folds` is their number, or each target's source. `sequences` also has the targets that are not trained on, since
    such a target can link two groups.
    """

    def fit_weights(names: Iterable[str]) -> Weights | None:
        selected = [digests[name] for name in sorted(names)]
        return json.loads(json.dumps(method.fit(selected), default=serialize_value)) if selected else None

    families = families or {}
    groups = group_targets(sequences, families)
    if isinstance(folds, int):
        fold_count, target_folds = folds, assign_folds(groups, folds)
    else:
        sources = sorted(set(folds.values()))
        fold_count, target_folds = len(sources), {name: sources.index(source) for name, source in folds.items()}
    held_out = list_held_out_targets(groups, {name: target_folds[name] for name in digests}, fold_count)
    if len(digests) > 1 and len({groups[name] for name in digests}) == 1:
        log.warning(f"families and homologs link all {len(digests)} training targets, so none can be held out")
    elif len(held_out) > fold_count and not isinstance(folds, int):
        log.warning("note: one source has a homolog of every target, so its groups are held out one at a time")
    if method.fits_single_folds and isinstance(folds, int):
        held_out = [*held_out, *(sorted(digests.keys() - set(names)) for names in held_out if names)]
    fold_weights = [
        (names, fit_weights(digests.keys() - set(names)) if names else None)
        for names in track_progress(held_out, "training")
    ]
    return WeightsBundle(
        method=type(method).__name__,
        targets={name: sequences[name] for name in sorted(digests)},
        weights=fit_weights(digests),
        folds=fold_weights,
        settings=method.get_fitted_settings(),
        fold_count=fold_count if isinstance(folds, int) else 0,
        own_folds={} if isinstance(folds, int) else target_folds,
        groups=groups,
        families={name: families[name] for name in sorted(digests) if name in families},
    )


def deserialize_estimators(method: Learner, weights: Weights | None) -> Any:
    """Rebuild the estimators in `weights`, allowing scikit-learn and the method's and estimator's packages."""
    classes = type(method), type(getattr(method, "estimator", method))
    packages = {"sklearn", *(cls.__module__.partition(".")[0] for cls in classes)} - {"harness"}
    return deserialize_weights(weights, frozenset(packages))


def find_overlapping_targets(name: str, sequence: str, others: Sequence[tuple[str, str]]) -> list[str]:
    """Find the (name, sequence) pairs of `others` that are homologs, or any domain of the same CASP target.

    Where a sequence is missing, an equal name is a match too.

    >>> find_overlapping_targets("T0865-D1", "", [("T0865", ""), ("T0866", "")])
    ['T0865']
    """
    base_name = DOMAIN_SUFFIX.sub("", name)
    homolog_flags = flag_homologs(sequence, tuple(other_sequence for _, other_sequence in others))
    return [
        other_name
        for (other_name, other_sequence), is_homolog in zip(others, homolog_flags, strict=True)
        if is_homolog
        or (
            base_name == DOMAIN_SUFFIX.sub("", other_name)
            and (_CASP_NAME.fullmatch(base_name) or not (sequence and other_sequence))
        )
    ]


def parse_weights(text: str) -> WeightsBundle:
    """Parse the text of a weights file."""
    try:
        fields = json.loads(text)
        if fields.pop("format") > FORMAT_VERSION:
            raise InputError("these weights were written by a later release; upgrade")
        return WeightsBundle(**fields)
    except json.JSONDecodeError, KeyError, TypeError, AttributeError:
        raise InputError("not a weights file from `harness train`") from None


def get_weights_path(method: Learner) -> Path | None:
    """Return the file that `method.weights` refers to, if any."""
    if method.weights == "shipped":
        return DATA_DIRECTORY / f"{type(method).__name__.lower()}.json.gz"
    if method.weights in WEIGHTS_MODES:
        return None
    with prefix_errors(f"weights must be {', '.join(WEIGHTS_MODES)} or a file"):
        return require_existing_path(str(method.weights))


def load_weights(method: Learner) -> WeightsBundle | None:
    """Load the file that `method.weights` refers to, if any, and check it against the method's class and settings."""
    path = get_weights_path(method)
    if path is None:
        return None
    with prefix_errors(path):
        bundle = _read_bundle(path, DiskFile(path).compute_checksum())
        if bundle.method != type(method).__name__:
            raise InputError(f"these weights are for {bundle.method}, not {type(method).__name__}")
    for name, value in json.loads(json.dumps(method.get_fitted_settings())).items():
        if (fitted_value := bundle.settings.get(name, value)) != value:
            raise InputError(
                f"the weights were fitted with {name}={json.dumps(fitted_value)}, not {json.dumps(value)}; "
                "retrain them with weights=cross_validate or `harness train`"
            )
    return bundle


@cache
def _read_bundle(path: Path, checksum: str) -> WeightsBundle:
    return parse_weights(read_text(DiskFile(path)))
