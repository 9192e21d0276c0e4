"""A run's settings, instantiated and validated before any stage starts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from harness.errors import InputError, check_choice, prefix_errors, suggest_choice
from harness.evaluation.measures import build_predictor_measures
from harness.evaluation.protocol import Protocol, get_protocol_settings
from harness.io.names import to_name_list
from harness.methods.base import Learner, Method
from harness.methods.command import Command
from harness.methods.weights import load_weights
from harness.metrics.base import MODEL, Metric
from harness.metrics.selection import DEFAULT, OPTIONAL_METRICS, select_metrics
from harness.pipeline.configuration import build_object, get_option_name, list_options, parse_settings
from harness.pipeline.executors import Executor, Local
from harness.pipeline.steps.label import RunMetrics
from harness.pipeline.steps.predict import NamedMethod
from harness.pipeline.steps.select import Selection
from harness.pipeline.steps.train import BY_SOURCE, TrainSettings
from harness.pretrained.caching import CachedPredictor
from harness.pretrained.distances import Distances
from harness.protein.placement import MatchRules
from harness.resources import is_built_in
from harness.sources.base import Source
from harness.store.database import validate_memory_limit
from harness.store.file_dependencies import build_with_user_code
from harness.store.keys import compute_cache_key, compute_class_version, compute_settings_key
from harness.target.loading import TargetSettings
from harness.target.reference.options import ScoringOptions

_UNRECORDED_SETTINGS = ("out", "store", "workers", "memory", "executor", "method", "metrics", "metric")


@dataclass(frozen=True)
class Plan:
    """The validated settings of a run, and the objects built from them."""

    source: Source
    methods: Sequence[NamedMethod]
    metrics: RunMetrics
    target_settings: TargetSettings
    selection: Selection | None
    predictor: CachedPredictor
    training: TrainSettings
    protocol: Protocol
    executor: Executor
    is_built_in: bool  # it runs no custom class, external program or distance network
    out: Path
    store: Path
    workers: int | None
    memory: str | None
    config: Mapping[str, Any]  # the settings that results depend on


def _build_named_method(name: str, settings: Mapping[str, Any], will_refit: bool, truths: Sequence[str]) -> NamedMethod:
    method, user_code = build_with_user_code(settings, partial(build_object, settings, f"method.{name}", Method))
    with prefix_errors(f"method.{name}"):
        if method.estimates is not None:
            check_choice("estimates", method.estimates, truths)
        if isinstance(method, Learner) and not will_refit:
            load_weights(method)
    key = compute_cache_key(compute_settings_key(settings), compute_class_version(type(method)), method.version())
    return NamedMethod(name, method, key, user_code)


def _build_metrics(settings: Mapping[str, Mapping[str, Any]], optional_names: Sequence[str]) -> RunMetrics:
    """Build the custom metrics from their settings by name. A run always has the default ones too."""
    if not settings:
        return RunMetrics(select_metrics([DEFAULT, *optional_names]), " ".join(optional_names))
    metrics, user_code = build_with_user_code(
        settings, lambda: [build_object(block, f"metric.{name}", Metric) for name, block in settings.items()]
    )
    versions = [compute_class_version(type(metric)) for metric in metrics]
    key = compute_cache_key(compute_settings_key(settings), versions, optional_names)
    return RunMetrics(select_metrics([DEFAULT, *metrics, *optional_names]), key, user_code)


def _has_only_built_in_code(source: Source, predictor: Distances, methods: Sequence[Method]) -> bool:
    groups = [group for method in methods for group in method.feature_groups]
    has_custom_class = not all(map(is_built_in, (source, predictor, *methods, *groups)))
    calls_programs = any(
        isinstance(component, Command) or getattr(component, "programs", None) for component in (*methods, *groups)
    )
    return not (has_custom_class or calls_programs or predictor.can_predict or predictor.database)


def make_plan(config: Mapping[str, Any], will_refit: bool = False) -> Plan:
    """Build a plan from the resolved `config`. With `will_refit`, weights files are neither loaded nor validated."""
    names = list(map(get_option_name, to_name_list(config["methods"])))
    for name in names:
        if name not in config["method"]:
            raise InputError(
                f"methods: there is no {name}; {suggest_choice(name, {*config['method'], *list_options('method')})}"
            )
    check_choice("train.folds", config["train"]["folds"], [BY_SOURCE, *range(2, 1001)])
    if not config["out"]:
        raise InputError(f"out must be a directory path, got {config['out']!r}")
    output_directory = Path(str(config["out"])).expanduser()
    if output_directory.exists() and not output_directory.is_dir():
        raise InputError(f"out: {output_directory} is a file, not a directory")
    rules = MatchRules(config["match"], config["identity"])
    with prefix_errors("label"):
        scoring = ScoringOptions(rules, **config["label"])
    source = build_object(config["dataset"], "dataset", Source)
    source.has_methods = bool(names)
    protocol = parse_settings(Protocol, get_protocol_settings(config), "evaluate")
    metric_names = [get_option_name(name) for name in to_name_list(config["metrics"]) if name != DEFAULT]
    metric_settings = {name: config["metric"][name] for name in metric_names if name in config["metric"]}
    optional_names = [name for name in metric_names if name not in metric_settings]
    if unknown := [name for name in optional_names if name not in OPTIONAL_METRICS]:
        raise InputError(
            f"metrics: {unknown[0]} is not a YAML file or one of {', '.join(OPTIONAL_METRICS)}; "
            "a run computes all the other built-in scores anyway"
        )
    if not source.provides_labels:
        # A truth of that name may be a custom metric's.
        selected_truths = [protocol.interface_residue_truth, *([] if metric_settings else [protocol.truth])]
        optional_names += [name for name in selected_truths if name in OPTIONAL_METRICS]
    metrics = _build_metrics(metric_settings, sorted(set(optional_names)))
    truths = [score.name for score in metrics.selection.scores if MODEL in score.levels]
    if not source.provides_labels:
        check_choice(
            "evaluate.predictors_rank_by",
            protocol.predictors_rank_by,
            build_predictor_measures(metrics.selection.scores),
        )
        check_choice("evaluate.truth", protocol.truth, truths)
    elif metric_names:
        raise InputError(f"metrics: {metric_names[0]} cannot be computed, since this data set comes with its labels")
    recorded_settings = {name: value for name, value in config.items() if name not in _UNRECORDED_SETTINGS}
    if metric_names:
        recorded_settings |= {"metrics": metric_names, "metric": metric_settings}
    exclude, provenance = config["train"]["exclude"], {key: config[key] for key in ("dataset", "distances", "train")}
    methods = [_build_named_method(name, config["method"][name], will_refit, truths) for name in dict.fromkeys(names)]
    predictor, executor = (
        build_object(config["distances"], "distances", Distances),
        build_object(config["executor"], "executor", Executor),
    )
    is_self_contained = not metric_settings and _has_only_built_in_code(
        source, predictor, [named_method.method for named_method in methods]
    )
    if executor == Local() and not is_self_contained:
        # A network or a custom class may allocate gigabytes, and an external program runs in a separate process.
        executor = Local(processes=False)
    return Plan(
        source=source,
        methods=methods,
        metrics=metrics,
        target_settings=TargetSettings(scoring, source.bfactor),
        selection=Selection.from_settings(config["select"], scoring),
        predictor=CachedPredictor.from_settings(predictor),
        training=TrainSettings(
            config["train"]["folds"], [exclude] if isinstance(exclude, str) else exclude, provenance
        ),
        protocol=protocol,
        executor=executor,
        is_built_in=is_self_contained,
        out=output_directory,
        store=Path(str(config["store"])).expanduser() if config["store"] else output_directory / "store",
        workers=config["workers"],
        memory=validate_memory_limit(config["memory"]),
        config=recorded_settings | {"methods": names, "method": {name: config["method"][name] for name in names}},
    )
