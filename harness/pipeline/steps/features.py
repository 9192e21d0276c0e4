"""The features stage: the pairwise scores and feature groups that the methods require, each computed once."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from harness.errors import InputError
from harness.geometry.pairs import score_pairs
from harness.methods.features.base import FeatureGroup
from harness.methods.running import compute_features
from harness.pipeline.steps.predict import NamedMethod
from harness.pipeline.steps.stored import StoredPools, StoredUnit
from harness.resources import is_built_in
from harness.store.encoding import add_features, add_pairs
from harness.store.file_dependencies import UserCode
from harness.store.keys import compute_settings_key
from harness.store.rows import Rows
from harness.target.pools import needs_all_pairs


@dataclass(frozen=True)
class _KeyedGroup:
    key: str  # hash of its settings and code
    group: FeatureGroup = field(compare=False)


def store_features(unit: StoredUnit, methods: Iterable[NamedMethod]) -> None:
    """Store what `methods` need besides the models and the distances."""
    results = unit.results
    if not results.has_rows("structures"):
        return
    min_model_count = min(Counter(results.read_rows("structures", ["target"])["target"].to_pylist()).values())
    for named_method in methods:
        needs = named_method.method.all_needs
        if needs_all_pairs(needs, min_model_count) and ("features", "pairs") not in results.steps:
            results.run_step("features", "pairs", _compute_pairs, StoredPools(unit))
        for group in named_method.method.feature_groups:
            if ("features", key := compute_settings_key(group)) not in results.steps:
                user_code = UserCode() if is_built_in(group) else named_method.user_code
                inputs = StoredPools(unit, group.needs), _KeyedGroup(key, group)
                results.run_step("features", key, _compute_group, *inputs, user_code=user_code)


def _compute_pairs(pools: StoredPools) -> Rows:
    rows = Rows()
    for inputs in pools.unit.targets:
        pool = inputs.base_pool
        if needs_all_pairs({"pairs"}, len(pool.names)):
            add_pairs(rows, pool.target, pool.names, score_pairs(pool.coordinates, pool.assembly))
    return rows


def _compute_group(pools: StoredPools, keyed_group: _KeyedGroup) -> Rows:
    rows, name = Rows(), type(keyed_group.group).__name__
    for inputs in pools.unit.targets:
        try:
            features = compute_features(inputs, [keyed_group.group])
            failures = {f"{name}: {model}": reason for model, reason in features.failures.items()}
            add_features(rows, inputs.base_pool, features)
        except InputError as error:
            failures = {name: str(error)}
        for item, reason in failures.items():
            rows.add_problem(inputs.name, item, reason)
            rows.is_retryable = keyed_group.group.retry_failures
    return rows
