"""Each method's measures on each target, under the protocol's rule for missing predictions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from harness.evaluation.measures import GLOBAL_MEASURES, LOCAL_MEASURES, Measure
from harness.evaluation.model_measures import fill_missing_scores, measure_agreement, measure_top_models
from harness.evaluation.queries import QueryRunner
from harness.evaluation.ranks import Groups
from harness.evaluation.statistics import index_families, round_table
from harness.metrics.ligands import MISSING_LIGAND_RMSD
from harness.progress import track_progress

_BIN_COUNT = 200
Tables = dict[str, pd.DataFrame]
ResidueCache = Callable[[str, object, Callable[[], Tables]], Tables]
"""A cache of residue measures. Takes a method, the settings that affect them, and a function that computes them."""


def compute_uncached(method: str, settings: object, measure: Callable[[], Tables]) -> Tables:
    """Call `measure`: the `ResidueCache` that caches nothing."""
    return measure()


# A model that lacks a ligand has an lDDT-PLI but no RMSD. Left unlabelled, it could be ranked first at no cost.
_LIGAND_RMSDS_QUERY = f"""(
    select target, model, coalesce(
        ligand_rmsd,
        if(lddt_pli is null, null, greatest({MISSING_LIGAND_RMSD}, max(ligand_rmsd) over (partition by target)))
    ) as ligand_rmsd from labels)"""


@dataclass(frozen=True)
class PerTargetResults:
    """Each method's measures on each target, for one leaderboard."""

    measures: Mapping[str, Measure]
    eligibility: pd.DataFrame  # method, coverage, ranked
    by_target: pd.DataFrame  # method, target, family, and the measures
    excluded_targets: list[str] = field(default_factory=list)  # labelled, but not covered by every ranked method
    pooled_areas: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # by method: exact, of all residues
    histograms: Mapping[str, np.ndarray] = field(default_factory=dict)  # by method: (targets, 2, bins)

    @cached_property
    def methods(self) -> pd.Index:
        return pd.Index(self.eligibility["method"])

    @cached_property
    def targets(self) -> pd.Index:
        return pd.Index(self.by_target["target"].unique()).sort_values()

    @cached_property
    def families(self) -> np.ndarray:
        """(targets,) family indices. A target without a family gets a separate index."""
        family_names = self.by_target.drop_duplicates("target").set_index("target")["family"].reindex(self.targets)
        return index_families(family_names)

    @cached_property
    def _cell_indices(self) -> tuple[np.ndarray, np.ndarray]:
        return self.targets.get_indexer(self.by_target["target"]), self.methods.get_indexer(self.by_target["method"])

    @cached_property
    def _matrices(self) -> dict[str, np.ndarray]:
        return {}

    def get_matrix(self, column: str) -> np.ndarray:
        """Get `column` as a read-only (targets, methods) matrix, with NaN where a method is not evaluated."""
        if column not in self._matrices:
            values = self._matrices[column] = np.full((len(self.targets), len(self.methods)), np.nan)
            values[self._cell_indices] = self.by_target[column].to_numpy(float, na_value=np.nan)
            values.flags.writeable = False
        return self._matrices[column]

    def add_measure(self, name: str, measure: Measure, matrix: np.ndarray) -> PerTargetResults:
        """Return a copy with the measure `name`, whose values are the (targets, methods) `matrix`."""
        by_target = self.by_target.assign(**{name: matrix[self._cell_indices].round(9)})
        return replace(self, measures={**self.measures, name: measure}, by_target=by_target)


def measure_global(runner: QueryRunner, truth: str, estimate_column: str = "score") -> PerTargetResults | None:
    """Measure the predictions' `estimate_column` against the score `truth`. Returns None if either is absent."""
    if not runner.fetch_column(f"select count({estimate_column}) > 0 from predictions")[0]:
        return None
    runner.set_truth(truth)
    runner.set_variables(estimate_column=estimate_column)
    labels = "labels"
    if truth == "ligand_rmsd":
        runner.create_table(labels := "ligand_rmsds", _LIGAND_RMSDS_QUERY)
    runner.create_table("labelled_models", f"select_labelled_models('{labels}', 'models', 'predictions')")
    runner.create_table(
        "evaluated_methods",
        f"list_methods('predictions') semi join "
        f"(select distinct method from predictions where {estimate_column} is not null) using (method)",
    )
    if not _has_labels_and_methods(runner):
        return None
    runner.create_table(
        "predicted_models", "select_predicted_scores('predictions', 'evaluated_methods', 'labelled_models')"
    )
    if not runner.protocol.fills_missing:
        _determine_eligibility(runner)
    by_target = _measure_models(runner)
    if runner.protocol.missing == "worst":
        has_missing = by_target["answered"] < 1
        worst_values = {
            name: measure.worst_value for name, measure in GLOBAL_MEASURES.items() if measure.worst_value is not None
        }
        by_target.loc[has_missing, list(worst_values)] = list(worst_values.values())
        by_target.loc[has_missing, "diff"] = by_target["best"].abs()
    return _build_results(runner, GLOBAL_MEASURES, by_target.drop(columns="best"))


def _measure_models(runner: QueryRunner) -> pd.DataFrame:
    """Measure each method on each target. A truth that is not a fraction has no Loss, and Diff is in its own unit."""
    pools = runner.fetch_frame("summarise_pools('labelled_models')")
    target_ids = np.repeat(np.arange(len(pools)), pools["size"])
    truth = runner.fetch_arrays("select truth from labelled_models order by model_id")["truth"]
    is_positive = truth > pools["upper_quartile"].to_numpy()[target_ids]
    methods = runner.fetch_column("from evaluated_methods order by all")
    names = ("models", "answered", "top_truth", "loss", "pearson", "spearman", "kendall", "auc")
    matrices = {name: np.full((len(methods), len(pools)), np.nan) for name in names}
    for index, method in enumerate(methods):
        scores, is_evaluated, is_common = _fetch_scores(runner, index, method, len(truth))
        if not is_evaluated.any():
            continue
        targets = Groups(target_ids[is_evaluated])
        matrices["answered"][index, targets.ids] = targets.compute_means(np.isfinite(scores[is_evaluated]))
        if runner.protocol.fills_missing:
            scores = fill_missing_scores(scores, target_ids)
        matrices["top_truth"][index, targets.ids] = measure_top_models(
            targets, scores[is_evaluated], truth[is_evaluated]
        )
        targets = Groups(target_ids[is_common])
        inputs = scores[is_common], truth[is_common], is_positive[is_common]
        for name, values in measure_agreement(targets, *inputs, runner.protocol).items():
            matrices[name][index, targets.ids] = values
    method_indices, target_indices = cells = np.nonzero(np.isfinite(matrices["answered"]))
    rows = pools.iloc[target_indices].reset_index(drop=True)
    rows = rows.assign(
        method=pd.array(methods, "str")[method_indices], **{name: matrix[cells] for name, matrix in matrices.items()}
    )
    (is_fraction,) = runner.fetch_column("select getvariable('truth_is_fraction')")
    unbounded_methods = runner.fetch_column("from find_unbounded_methods('predicted_models')")
    scale = 100 if is_fraction else 1
    rows = rows.assign(
        models=rows["models"].fillna(0),
        best=scale * rows["best"],
        diff=scale * (rows["best"] - rows["top_truth"]),
        loss=rows["loss"].where(~rows["method"].isin(unbounded_methods) & is_fraction),
        top_z=(rows["top_truth"] - rows["mean"]) / rows["standard_deviation"],
    )
    return rows[["method", "target", *names[:2], "best", "diff", *names[3:], "top_z"]]


def _fetch_scores(
    runner: QueryRunner, method_id: int, method: str, model_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fetch (models,) scores with NaN where one is missing, and the masks of the evaluated and the common models."""
    rows = runner.fetch_arrays("select model, score from predicted_models where method_id = $1", method_id)
    scores = np.full(model_count, np.nan)
    scores[rows["model"]] = rows["score"]
    is_evaluated, is_common = np.full((2, model_count), runner.protocol.fills_missing and len(rows["model"]) > 0)
    if not runner.protocol.fills_missing:
        rows = runner.fetch_arrays("select model, is_common from evaluated_models where method = $1", method)
        is_evaluated[rows["model"]], is_common[rows["model"]] = True, rows["is_common"]
    return scores, is_evaluated, is_common


def measure_interface_residues(runner: QueryRunner) -> PerTargetResults | None:
    """Measure the confidence in interface residues against their true score. Returns None if either is absent."""
    if not runner.fetch_column("select exists (from interface_residue_predictions)")[0]:
        return None
    runner.define_macros("local_inputs")
    # The measures of residues read the true score from the column `lddt`.
    truth = runner.protocol.interface_residue_truth
    sites_query = f"select target, model, site, {truth} as lddt from interface_residue_labels where {truth} is not null"
    runner.create_table("labelled_sites", f"({sites_query})")
    runner.create_table("true_sites", "index_sites('labelled_sites')")
    runner.create_table("estimated_sites", "select_estimated_sites('interface_residue_predictions', 'true_sites')")
    return measure_local(runner, "true_sites", "estimated_sites")


def measure_local(
    runner: QueryRunner,
    labels: str = "residue_labels",
    estimates: str = "residue_predictions",
    get_or_compute: ResidueCache = compute_uncached,
) -> PerTargetResults | None:
    """Measure the residue estimates in the table `estimates` against `labels`. Returns None if either is empty.

    Methods are processed one at a time, so that memory does not grow with their number.
    """
    if not runner.fetch_column(f"select exists (from {estimates})")[0]:
        return None
    runner.define_macros("local_inputs", "local_measures")
    runner.create_table("labelled_models", f"index_models('{labels}', 'models')")
    runner.create_table("evaluated_methods", f"list_methods('{estimates}')")
    if not _has_labels_and_methods(runner):
        return None
    runner.create_table("true_residues", f"select_labelled_residues('{labels}', 'labelled_models')")
    available_truths = [
        name for name in ("lddt", "distance") if runner.fetch_column(f"select count({name}) from true_residues")[0]
    ]
    runner.set_variables(
        residue_truth=runner.protocol.local_truth
        if runner.protocol.local_truth in available_truths
        else available_truths[0]
    )
    methods = runner.fetch_column("select method from evaluated_methods order by all")
    if not runner.protocol.fills_missing:
        _find_common_residues(runner, methods, estimates)
        # The residues that a method is evaluated on then depend on the other methods.
        get_or_compute = compute_uncached
    parts, pooled_areas, bins = [], {}, {}
    for method in track_progress(methods, "evaluating residues"):
        runner.set_variables(method=method)
        settings = runner.get_variables("eligibility", "local_inputs", "local_measures") | {"methods": None}
        tables = get_or_compute(method, settings, partial(_measure_residues, runner, estimates))
        parts.append(tables["by_target"])
        pooled_areas[method], bins[method] = tables["pooled"].astype(float).iloc[0].to_dict(), tables["bins"]
    results = _build_results(
        runner, LOCAL_MEASURES, pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)
    )
    histograms = {method: np.zeros((len(results.targets), 2, _BIN_COUNT), np.float32) for method in methods}
    for method, counts in bins.items():
        histograms[method][results.targets.get_indexer(counts["target"]), :, counts["bin"]] = counts[["goods", "bads"]]
    return replace(results, pooled_areas=pooled_areas, histograms=histograms)


def _measure_residues(runner: QueryRunner, estimates: str) -> Tables:
    _select_evaluation_residues(runner, estimates)
    runner.create_table("quality_counts", "count_by_quality('evaluation_rows')")
    calls = {
        "by_target": "compute_local_measures('evaluation_rows', 'quality_counts', 'labelled_models')",
        "pooled": "compute_pooled_areas('quality_counts')",
        "bins": "compute_quality_histogram('quality_counts', 'labelled_models') order by target, bin",
    }
    return {name: round_table(runner.fetch_frame(call)) for name, call in calls.items()}


def _find_common_residues(runner: QueryRunner, methods: list[str], estimates: str) -> None:
    for method in track_progress(methods, "checking residues"):
        runner.set_variables(method=method)
        runner.create_table(
            "missing_residues", f"find_missing_residues('true_residues', '{estimates}', 'labelled_models')"
        )
        store_rows = runner.create_table if method == methods[0] else runner.append_rows
        store_rows("predicted_models", "find_predicted_models('labelled_models', 'missing_residues')")
        store_rows("skipped_residues", "find_skipped_residues('labelled_models', 'missing_residues')")
    _determine_eligibility(runner)
    runner.create_table("excluded_residues", "find_excluded_residues('skipped_residues', 'eligibility')")


def _select_evaluation_residues(runner: QueryRunner, estimates: str) -> None:
    arguments = f"'true_residues', '{estimates}', 'labelled_models'"
    if not runner.protocol.fills_missing:
        runner.create_table(
            "evaluation_rows",
            f"select_evaluated_residues({arguments}, 'evaluated_models', 'eligibility', 'excluded_residues')",
        )
        return
    runner.create_table("evaluation_rows", f"join_residue_estimates({arguments})")
    if runner.fetch_column("from has_missing_estimates('evaluation_rows')")[0]:
        runner.create_table("evaluation_rows", "fill_missing_residues('evaluation_rows')")


def _has_labels_and_methods(runner: QueryRunner) -> bool:
    return bool(runner.fetch_column("select exists(from labelled_models) and exists(from evaluated_methods)")[0])


def _determine_eligibility(runner: QueryRunner) -> None:
    runner.create_table("covered_targets", "find_covered_targets('predicted_models', 'labelled_models')")
    runner.create_table("eligibility", "compute_eligibility('evaluated_methods', 'covered_targets', 'labelled_models')")
    runner.create_table(
        "evaluated_models", "select_evaluated_models('predicted_models', 'covered_targets', 'eligibility')"
    )


def add_families(runner: QueryRunner, by_target: pd.DataFrame) -> pd.DataFrame:
    """Return `by_target` with the column `family`, and with its numeric columns rounded."""
    # The order of summation varies between threads; rounding makes the output reproducible.
    columns = {
        name: values if name in ("method", "target") else values.to_numpy(float, na_value=np.nan).round(9) + 0.0
        for name, values in by_target.items()
    }
    families = runner.fetch_frame("target_facts where family is not null").drop_duplicates("target").set_index("target")
    return pd.DataFrame(columns | {"family": by_target["target"].map(families["family"]).astype("str")})


def _build_results(runner: QueryRunner, measures: Mapping[str, Measure], by_target: pd.DataFrame) -> PerTargetResults:
    by_target = add_families(runner, by_target)
    if runner.protocol.fills_missing:
        coverage = by_target.groupby("method")["answered"].mean().round(9)
        coverage = coverage.reindex(runner.fetch_column("from evaluated_methods order by all"), fill_value=0)
        is_ranked = (coverage >= runner.protocol.target_share) & (coverage > 0)
        eligibility = pd.DataFrame({"method": coverage.index, "coverage": coverage.array, "ranked": is_ranked.array})
        return PerTargetResults(
            measures, eligibility, by_target[by_target["method"].isin(coverage.index[coverage > 0])]
        )
    eligibility = runner.fetch_frame("eligibility order by method")
    excluded_query = (
        "select distinct target from labelled_models "
        "anti join (from evaluated_models where ranked) using (target) order by all"
    )
    return PerTargetResults(
        measures, eligibility, by_target, runner.fetch_column(excluded_query) if eligibility["ranked"].any() else []
    )
