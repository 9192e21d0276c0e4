"""Leaderboards that combine all the variants of a sweep."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from harness.evaluation.comparisons import add_significance_marks, compare_methods
from harness.evaluation.leaderboards import KINDS
from harness.evaluation.measures import MEASURES
from harness.evaluation.nested import compute_nested_estimate
from harness.evaluation.per_target import PerTargetResults
from harness.evaluation.protocol import Protocol, get_protocol_settings
from harness.evaluation.statistics import round_table
from harness.io.outputs import Content, lock_directory
from harness.pipeline import outputs
from harness.pipeline.variants import VariantResult
from harness.report.figures import plot_sweep
from harness.report.layout import NESTED_SUFFIX, SETTING_PREFIX, format_leaderboard
from harness.report.publishing import render_table_files
from harness.store.catalogue import read_catalogue
from harness.store.keys import compute_cache_key

_FILE_STEMS = {"global": "sweep"} | {kind: f"sweep_{kind}" for kind in (*KINDS[1:], "accuracy")}
# These compare the methods of one variant, and would be misread across variants.
_WITHIN_VARIANT_COLUMNS = r"^(rank|place|ranked_by|z_of|(z_sum|casp_score|mean_rank).*|.*_mark)$"


def _flatten_settings(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flatten_settings(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value if isinstance(value, int | float | str) else str(value)


def write_sweep(variants: Sequence[VariantResult]) -> dict[str, pd.DataFrame]:
    """Write each kind of leaderboard, with the swept settings as its first columns, and return them formatted."""
    settings = pd.DataFrame(
        [dict(_flatten_settings(variant.summary.provenance["config"])) for variant in variants], dtype=object
    )
    parameters = settings.loc[:, settings.astype(str).nunique(dropna=False) > 1]
    # A method that only some variants run has settings in only those; they are not what was swept.
    parameters = parameters.loc[:, parameters.nunique() > 1].infer_objects()
    provenance = _merge_provenance(variants, parameters)
    files: dict[str, Content] = {}
    tables: dict[str, pd.DataFrame] = {}
    for kind, name in _FILE_STEMS.items():
        parts = {
            row: variant.summary.tables[kind] for row, variant in enumerate(variants) if kind in variant.summary.tables
        }
        if not parts or (kind == "accuracy" and tables):
            continue
        rows = pd.concat(parts).droplevel(1)
        rows = rows.drop(columns=rows.filter(regex=_WITHIN_VARIANT_COLUMNS).columns)
        table = (
            parameters.convert_dtypes()
            .add_prefix(SETTING_PREFIX)
            .join(rows, how="inner")
            .rename_axis("variant")
            .reset_index()
        )
        if kind != "accuracy":
            table = _deduplicate_baselines(table.astype({"variant": "Int64"}), len(parts))
            table, tests = _add_paired_tests(table, kind, variants, provenance)
            files |= render_table_files(f"{name}_tests", f"{kind}_tests", tests, provenance) if len(tests) else {}
        files |= render_table_files(name, kind, table, provenance)
        files |= {name + suffix: content for suffix, content in plot_sweep(kind, table, provenance).items()}
        tables[kind] = format_leaderboard(kind, table, provenance, intervals=False)
    if tables:
        with lock_directory(variants[0].out):
            writer = outputs.open_output_directory(variants[0].out, read_catalogue(variants[0].out))
            writer.write({outputs.LEADERBOARD_PREFIX + name: content for name, content in files.items()})
            writer.remove_outdated_files(
                lambda name: (
                    name.startswith(f"{outputs.LEADERBOARD_PREFIX}sweep")
                    and name.removeprefix(outputs.LEADERBOARD_PREFIX) not in files
                )
            )
    return tables


def _deduplicate_baselines(table: pd.DataFrame, variant_count: int) -> pd.DataFrame:
    """Reduce each method that no swept setting affects to one row, at the end, with no variant and no settings."""
    variant_columns = ["variant", *(column for column in table if column.startswith(SETTING_PREFIX))]
    result_columns = [column for column in table if column not in variant_columns]
    repeat_counts = table.groupby(result_columns, dropna=False)["variant"].transform("size")
    is_baseline = (repeat_counts == variant_count) & (variant_count > 1)
    if is_baseline.all():
        return table
    baselines = table[is_baseline].drop_duplicates("method").drop(columns=variant_columns)
    return pd.concat([table[~is_baseline], baselines], ignore_index=True)


def _add_paired_tests(
    table: pd.DataFrame, kind: str, variants: Sequence[VariantResult], provenance: Mapping[str, Any]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Add marks and nested estimates, and return the paired tests, if all rows have the same truth."""
    if table["truth"].nunique() > 1:
        return table, pd.DataFrame()
    names, parts = [], []
    for variant, method in table[["variant", "method"]].itertuples(index=False):
        names.append(method if pd.isna(variant) else f"{method} (variant {variant})")
        candidates = (
            candidate.summary.tables.get(f"{kind}_by_target")
            for candidate in variants[0 if pd.isna(variant) else variant :]
        )
        by_target = next(candidate for candidate in candidates if candidate is not None)
        parts.append(by_target[by_target["method"] == method].assign(method=names[-1]))
    leaderboard, by_target = table.assign(method=names), pd.concat(parts, ignore_index=True)
    measures = {name: measure for name, measure in MEASURES.items() if name in by_target and name in table}
    results = PerTargetResults(measures, leaderboard[["method", "coverage", "ranked"]], by_target)
    comparison = compare_methods(results, leaderboard, Protocol(**get_protocol_settings(provenance["config"])))
    marked_leaderboard = add_significance_marks(leaderboard, comparison).assign(method=table["method"])
    return marked_leaderboard.join(_compute_nested_columns(results, table), on="method"), round_table(comparison.tests)


def _compute_nested_columns(results: PerTargetResults, table: pd.DataFrame) -> pd.DataFrame:
    """Compute `MEASURE_nested`, with a row for each method that has two or more ranked variants."""
    estimates = {
        method: [compute_nested_estimate(results, name, rows.index.to_numpy()) for name in results.measures]
        for method, rows in table[table["ranked"]].groupby("method")
        if len(rows) > 1
    }
    columns = [name + NESTED_SUFFIX for name in results.measures]
    return pd.DataFrame(list(estimates.values()), pd.Index(estimates, dtype="str"), columns, dtype=float).round(9)


def _merge_provenance(variants: Sequence[VariantResult], parameters: pd.DataFrame) -> dict[str, Any]:
    provenances = [variant.summary.provenance for variant in variants]
    digests = sorted({provenance["inputs_sha256"] for provenance in provenances})
    return provenances[0] | {
        "protocol": "; ".join(dict.fromkeys(provenance["protocol"] for provenance in provenances)),
        "label_sources": sorted({source for provenance in provenances for source in provenance["label_sources"]}),
        "inputs_sha256": digests[0] if len(digests) == 1 else compute_cache_key(digests),
        "variants": [
            {"settings": row.dropna().to_dict(), "targets_left_out": provenance["targets_left_out"]}
            for (_, row), provenance in zip(parameters.astype(object).iterrows(), provenances, strict=True)
        ],
    }
