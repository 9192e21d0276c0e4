"""The predict stage: `run_method` on a unit's stored pools."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from harness.errors import InputError
from harness.methods.base import Method
from harness.methods.running import assess_target
from harness.methods.weights import WeightsBundle
from harness.pipeline.steps.stored import StoredPools, StoredUnit
from harness.store.cache import StoredStep, read_table
from harness.store.encoding import add_dockq_estimates, add_estimates, add_sites
from harness.store.file_dependencies import UserCode
from harness.store.rows import Rows, group_rows
from harness.store.schemas import SCHEMAS

_ESTIMATE_TABLES = ("predictions", "residue_predictions", "interface_residue_predictions", "dockq_estimates")


@dataclass(frozen=True)
class NamedMethod:
    """A method of a run, under its name in the leaderboards."""

    name: str
    method: Method
    key: str  # hash of its settings and code
    user_code: UserCode
    bundle: WeightsBundle | None = None  # its weights, once the train stage has loaded or fitted them
    weights_key: str = ""

    def get_cache_key(self) -> object:
        """Return what its estimates depend on, besides the pool."""
        return self.name, self.key, self.weights_key


class _MethodError(Exception):
    """An exception in a method's code, which may be transient."""


def predict_unit(unit: StoredUnit, methods: Sequence[NamedMethod]) -> None:
    """Store each method's estimates for the targets of `unit`."""
    results = unit.results
    if not (results.has_rows("structures") or results.has_rows("features")):
        return
    for named_method in methods:
        inputs = unit.select_method_inputs(named_method.method), named_method
        resume = named_method.method.single and _retry_failed_models
        try:
            results.run_step(
                "predict",
                named_method.name,
                _compute_estimates,
                *inputs,
                resume=resume or None,
                user_code=named_method.user_code,
            )
        except _MethodError as error:
            results.failures.append((results.name, named_method.name, str(error)))


def _retry_failed_models(attempt: StoredStep, pools: StoredPools, named_method: NamedMethod) -> Mapping[str, pa.Table]:
    """Recompute only the models that failed in `attempt`, since an external program may take minutes per model."""
    keys = ["target", "model"]
    failed_models = [
        item.removeprefix(f"{named_method.name}: ") for item in read_table("problems", [attempt])["item"].to_pylist()
    ]
    has_score = pc.field("score").is_valid() & ~pc.field("model").isin(pa.array(failed_models, pa.string()))
    scored_rows = read_table("predictions", [attempt]).filter(has_score).select(keys)
    completed_models = {target: set(rows["model"].to_pylist()) for target, rows in group_rows(scored_rows)}
    tables = _compute_estimates(pools, named_method, completed_models).to_tables()

    def is_scored(table: pa.Table) -> pa.Array:
        return pc.is_in(
            *(pc.binary_join_element_wise(*rows.select(keys).columns, "\0") for rows in (table, scored_rows))
        )

    for name in _ESTIMATE_TABLES:
        previous_rows, new_rows = read_table(name, [attempt]), tables.get(name, SCHEMAS[name].empty_table())
        merged_rows = pa.concat_tables(
            [previous_rows.filter(is_scored(previous_rows)), new_rows.filter(pc.invert(is_scored(new_rows)))]
        )
        if len(merged_rows):
            tables[name] = (
                merged_rows.cast(SCHEMAS[name]).sort_by([(key, "ascending") for key in keys]).combine_chunks()
            )
    return tables


def _compute_estimates(
    pools: StoredPools, named_method: NamedMethod, completed_models: Mapping[str, Collection[str]] | None = None
) -> Rows:
    """Compute the method's estimates, except for `completed_models`, which lists model names by target."""
    rows, method = Rows(), named_method.method
    for inputs, features in pools.iterate_with_features():
        target, models, skipped_models = inputs.name, inputs.models, (completed_models or {}).get(inputs.name, ())
        if skipped_models and len(skipped_models) == len(models.structures):
            continue
        try:
            estimates = assess_target(method, inputs, named_method.bundle, features, skipped_models)
            add_estimates(rows, named_method.name, target, list(models.structures), estimates, method.estimates)
            add_dockq_estimates(rows, named_method.name, target, models.structures, estimates)
            sites = models.get_site_values(estimates.interface_confidence)
            add_sites(
                rows, "interface_residue_predictions", "confidence", sites, method=named_method.name, target=target
            )
            has_failed = bool(estimates.failures)
        except InputError as error:
            rows.add_problem(target, named_method.name, error)
            has_failed = not method.find_unsupported_reason(models)
        except Exception as error:
            raise _MethodError(f"{type(error).__name__}: {error}") from error
        rows.is_retryable |= has_failed and method.retry_failures
    return rows
