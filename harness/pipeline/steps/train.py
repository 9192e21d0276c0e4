"""The train stage: fits a learner's weights on all labelled targets, and once more for each held-out fold."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from harness.errors import InputError, prefix_errors
from harness.methods.base import TRUTHS, Learner
from harness.methods.weights import (
    deserialize_estimators,
    find_overlapping_targets,
    get_weights_path,
    load_weights,
    parse_weights,
    train_method,
)
from harness.pipeline.steps.examples import LABEL_TABLES, iterate_examples
from harness.pipeline.steps.predict import NamedMethod
from harness.pipeline.steps.results import UnitResults
from harness.pipeline.steps.stored import StoredUnit
from harness.progress import log, track_progress
from harness.sources.excluded_targets import read_excluded_targets
from harness.store.cache import read_table
from harness.store.keys import compute_cache_key, compute_class_version
from harness.store.rows import Rows
from harness.store.target_relations import RELATION_COLUMNS, decode_families, decode_sequences

BY_SOURCE = "sources"


@dataclass(frozen=True)
class TrainSettings:
    """The settings under `train`."""

    folds: int | str  # the fold count, or `BY_SOURCE`
    exclude: Sequence[str] = field(compare=False)  # benchmarks and paths, whose targets are an input of the step
    provenance: Mapping[str, object] = field(compare=False)  # saved with the weights


@dataclass(frozen=True)
class _TrainingUnits:
    """The input of a learner's training. `open_units` returns each unit with nothing decoded yet."""

    open_units: Callable[[], Iterable[StoredUnit]]
    method: Learner

    def get_cache_key(self) -> object:
        """Return each unit's pools and labels."""
        return [
            (unit.select_method_inputs(self.method).get_cache_key(), unit.results.select_tables(*LABEL_TABLES))
            for unit in self.open_units()
        ]


def attach_weights(
    run_results: UnitResults,
    open_units: Callable[[], Iterable[StoredUnit]],
    named_method: NamedMethod,
    settings: TrainSettings,
    refit: bool,
) -> NamedMethod:
    """Return the method with the weights that its settings name, or with newly fitted ones."""
    method = named_method.method
    if not isinstance(method, Learner) or method.weights == "none":
        return named_method
    if method.weights != "cross_validate" and not refit:
        bundle = load_weights(method)
        assert bundle
        families = decode_families(_read_relation_table("target_facts", open_units)) if bundle.families else {}
        bundle, weights_key = (
            replace(bundle, query_families=families),
            compute_cache_key(get_weights_path(method), families),
        )
    else:
        with prefix_errors("train.exclude"):
            excluded_targets = [target for entry in settings.exclude for target in read_excluded_targets(entry)]
        fit_settings = method.get_training_settings()
        method_key = named_method.key
        if fit_settings is not None:
            method_key = compute_cache_key(
                fit_settings, method.get_fitted_settings(), compute_class_version(type(method))
            )
        inputs = named_method.name, method_key, _TrainingUnits(open_units, method), excluded_targets, settings
        step = run_results.run_step("train", named_method.name, _fit_weights, *inputs, user_code=named_method.user_code)
        bundle, weights_key = parse_weights(read_table("weights", [step])["json"][0].as_py()), step.checksums["weights"]
    if bundle.weights and (coefficients := method.compute_coefficients(deserialize_estimators(method, bundle.weights))):
        run_results.run_step(
            "train", f"{named_method.name} coefficients", _encode_coefficients, named_method.name, coefficients
        )
    return replace(named_method, bundle=bundle, weights_key=weights_key)


def _encode_coefficients(method_name: str, coefficients: Mapping[str, tuple[str, float, float]]) -> Rows:
    rows = Rows()
    for feature, (group, coefficient, standardised) in coefficients.items():
        columns = {"feature": feature, "feature_group": group, "coefficient": coefficient, "standardised": standardised}
        rows.add("coefficients", method=method_name, **columns)
    return rows


def _fit_weights(
    method_name: str,
    method_key: str,
    units: _TrainingUnits,
    excluded_targets: list[tuple[str, str]],
    settings: TrainSettings,
) -> Rows:
    """Fit the weights of `units.method`, which `method_key` represents in the cache key."""
    method, digests, sources = units.method, {}, {}
    facts, *tables = (
        _read_relation_table(name, units.open_units) for name in ("target_facts", "models", "targets", "domains")
    )
    sequences = decode_sequences(*tables)
    examples = (example for unit in units.open_units() for example in iterate_examples(unit, method))
    for example in track_progress(examples, "reading examples"):
        name, sequence = example.pool.target, example.pool.sequence
        if overlaps := find_overlapping_targets(name, sequence, excluded_targets):
            log.info(f"{name} overlaps {overlaps[0]} of train.exclude, and is excluded from training")
            continue
        sequences[name], sources[name] = sequence, example.source
        if any(
            np.isfinite(values).any() for key, values in example.labels.items() if key in (method.estimates, *TRUTHS)
        ):
            try:
                digests[name] = method.digest(example)
            except Exception as error:  # A failure on one target, even in custom code, must not stop the run.
                log.warning(
                    f"{name} is excluded from training: {error if isinstance(error, InputError) else repr(error)}"
                )
    if not digests:
        log.warning(f"method.{method_name} has no training target that is labelled and that it can assess")
    if settings.folds == BY_SOURCE and len(set(sources.values())) < 2:
        raise InputError(
            f"train.folds={BY_SOURCE} needs several benchmarks in dataset.names, or directories in dataset.path"
        )
    folds = sources if isinstance(settings.folds, str) else settings.folds
    try:
        bundle = train_method(method, digests, sequences, folds, decode_families(facts))
    except Exception as error:  # From custom code, or an estimator that rejects its settings.
        cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise InputError(f"method.{method_name} could not be fitted: {' '.join(str(cause).split())[:300]}") from None
    rows = Rows()
    rows.add("weights", method=method_name, json=replace(bundle, provenance=settings.provenance).to_json())
    return rows


def _read_relation_table(table: str, open_units: Callable[[], Iterable[StoredUnit]]) -> pa.Table:
    steps = [step for unit in open_units() for step in unit.results.get_steps("ingest")]
    return read_table(table, steps, RELATION_COLUMNS[table])
