"""Structure predictors by type of interface, and by type of chain. Success is counted per interface."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from harness.evaluation import comparisons, summaries
from harness.evaluation.item_clusters import cluster_items, group_dependent_clusters
from harness.evaluation.judged_items import ITEM_SCORES, JudgedItems
from harness.evaluation.measures import MEASURES
from harness.evaluation.per_target import PerTargetResults
from harness.evaluation.protocol import Protocol
from harness.evaluation.queries import QueryRunner
from harness.geometry.interfaces import DOCKQ_CLASSES
from harness.io.target_lists import CHAIN, INTERFACE, LIGAND
from harness.metrics.selection import BUILT_IN_SCORES
from harness.protein.interface_estimates import ACCEPTABLE_DOCKQ
from harness.protein.interface_types import ANTIBODY_INTERNAL, DNA, INTERFACE_TYPES, NUCLEIC_ACID, PROTEIN, RNA
from harness.store.target_relations import decode_families

_SCORES = {
    INTERFACE: ("success", *dict.fromkeys([*ITEM_SCORES[INTERFACE], *ITEM_SCORES[LIGAND]])),
    CHAIN: ITEM_SCORES[CHAIN],
}
_TYPES = {INTERFACE: INTERFACE_TYPES, CHAIN: (PROTEIN, DNA, RNA)}


def compute_tables_by_type(runner: QueryRunner, judged: JudgedItems, models: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Compute the tables by type, their tests and their rows per item. `models` is the result of `rank_models`."""
    if not judged.items:
        return {}
    items = pd.DataFrame(
        [(item.target, item.name, item.level, item.type) for item in judged.items],
        columns=["target", "name", "level", "type"],
    ).assign(cluster=cluster_items(judged.items))
    by_item = _measure_items(items, judged.scores, models)
    families = decode_families(runner.database.table("target_facts").to_arrow_table())
    tables = {}
    is_chain = by_item["level"] == CHAIN
    for kind, rows in ((INTERFACE, by_item[~is_chain]), (CHAIN, by_item[is_chain])):
        if rows.empty:
            continue
        names = [f"{score}_{which}" for score in _SCORES[kind] for which in ("top", "best")]
        names = [name for name in names if rows[name].notna().any()]
        leaderboards, tests = [], []
        for item_type in _TYPES[kind]:
            if len(type_rows := rows[rows["type"] == item_type]):
                leaderboard, type_tests = _summarise_type(type_rows, names, families, runner.protocol)
                leaderboard.insert(1, f"{kind}_type", item_type)
                type_tests.insert(0, f"{kind}_type", item_type)
                leaderboards.append(leaderboard.rename(columns={"items": f"{kind}s"}))
                tests += [type_tests] if len(type_tests) else []
        table = pd.concat(leaderboards, ignore_index=True).assign(left_out=len(judged.left_out))
        tables[f"predictors_by_{kind}_type"] = table
        if tests:
            tables[f"predictors_by_{kind}_type_tests"] = pd.concat(tests, ignore_index=True)
        item_table = rows[["method", "target", "name", "type", "cluster", "models", *names]].reset_index(drop=True)
        tables[f"predictors_by_{kind}"] = item_table.rename(columns={"name": kind, "type": f"{kind}_type"})
    return tables


def _measure_items(items: pd.DataFrame, scores: pd.DataFrame, models: pd.DataFrame) -> pd.DataFrame:
    """Build a row for each predictor and item, with the scores of its top-ranked and of its best model."""
    is_ligand = items["level"].to_numpy()[scores["item"]] == LIGAND
    scores = scores.assign(success=np.where(is_ligand, scores["ligand_success"], scores["dockq"] >= ACCEPTABLE_DOCKQ))
    index = pd.MultiIndex.from_product([sorted(set(models["predictor"])), items.index], names=["predictor", "item"])
    rows = items.loc[index.get_level_values("item")].set_index(index)
    model_counts = models.groupby(["predictor", "target"]).size()
    keys = pd.MultiIndex.from_arrays([index.get_level_values("predictor"), rows["target"]])
    rows["models"] = model_counts.reindex(keys, fill_value=0).to_numpy()
    for name in dict.fromkeys([*_SCORES[INTERFACE], *_SCORES[CHAIN]]):
        score = BUILT_IN_SCORES.get(name)
        levels = [level for level, names in ITEM_SCORES.items() if name in names] or [INTERFACE, LIGAND]
        is_applicable = items["level"].isin(levels).to_numpy()[scores["item"]]
        values = scores[name].where(is_applicable)
        is_fraction = not score or score.is_fraction
        # A score that no model of the run has, such as lDDT against CA traces, stays undefined.
        is_defined = rows["level"].isin(levels) & (not score or values.notna().any())
        if is_fraction:
            # A model that lacks a molecule has no value where other models have one.
            is_expected = values.notna().groupby(scores["item"]).transform("any") | scores["is_failure"]
            values = values.mask(values.isna() & is_expected & is_applicable, 0)
        group_keys = [scores["predictor"], scores["item"]]
        aggregates = {
            "top": values.where(scores["predictor_rank"] == 1).groupby(group_keys).mean(),
            "best": values.groupby(group_keys).agg("min" if score and score.lower_is_better else "max"),
        }
        for which, aggregate in aggregates.items():
            rows[f"{name}_{which}"] = aggregate.reindex(index).mask(is_fraction & is_defined & (rows["models"] == 0), 0)
    return rows.reset_index().rename(columns={"predictor": "method"}).round(9)


def _summarise_type(
    rows: pd.DataFrame, names: Sequence[str], families: Mapping[str, str], protocol: Protocol
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Summarise the items of one type, with a cluster in the role of a target. Returns the table and its tests."""
    names = [name for name in names if rows[name].notna().any()]
    rows = rows.assign(coverage=rows["models"] > 0)
    by_cluster = rows.groupby(["method", "cluster"], as_index=False)[["models", *names]].mean().round(9)
    groups = group_dependent_clusters(rows["cluster"].tolist(), rows["target"].tolist(), families)
    results = PerTargetResults(
        {name: MEASURES[name] for name in names},
        rows.groupby("method", as_index=False)[["coverage"]].mean().assign(ranked=True),
        by_cluster.assign(target=by_cluster["cluster"], family=by_cluster["cluster"].map(groups)),
    )
    leaderboard = summaries.summarise_methods(results, protocol)
    comparison = comparisons.compare_methods(results, leaderboard, protocol)
    if len(leaderboard) > 1:
        leaderboard = comparisons.add_significance_marks(leaderboard, comparison)
    leaderboard = leaderboard.rename(columns={"targets": "clusters"})
    leaderboard.insert(1, "items", rows["item"].nunique())
    leaderboard = leaderboard.drop(columns=["ranked", "models"]).assign(independent_clusters=len(set(groups.values())))
    tests = comparison.tests.rename(columns={"targets": "clusters"})
    return leaderboard.round(9).sort_values(list(names[:1]), ascending=False, kind="stable"), tests


def compute_model_success(runner: QueryRunner, judged: JudgedItems) -> pd.DataFrame:
    """Compute each model's success for each class of DockQ, indexed by target and model.

    It is the fraction of the interfaces that reach the class, in the type where that is lowest. So the chains of an
    antibody, of a duplex or of a homodimer cannot make up for a missed partner.
    """
    types = {index: item.type for index, item in enumerate(judged.items) if item.level == INTERFACE}
    typed_rows = judged.scores.assign(type=judged.scores["item"].map(types)).dropna(subset="type")
    untyped_rows = runner.fetch_frame(
        "list_untyped_interfaces('interface_labels', 'labels', 'native_chains', 'chains')"
    )
    rows = pd.concat([typed_rows[list(untyped_rows)], untyped_rows], ignore_index=True)
    is_internal = rows["type"].isin([ANTIBODY_INTERNAL, NUCLEIC_ACID])
    rows = rows[~is_internal | is_internal.groupby(rows["target"]).transform("all")]
    successes = pd.DataFrame({level: rows["dockq"] >= minimum for level, minimum in list(DOCKQ_CLASSES.items())[1:]})
    by_type = successes.groupby([rows["target"], rows["model"], rows["type"]]).mean()
    return by_type.groupby(level=["target", "model"]).min()
