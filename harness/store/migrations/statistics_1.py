"""Verifying a frozen benchmark whose tables have version 1 of the tests and confidence intervals."""

from collections.abc import Mapping

import pandas as pd

STATISTICS_VERSION = 2
"""Version 1 had Holm's correction, bootstrap intervals for proportions, and no families in the accuracy tables."""
RANK_MODELS_BY_NAME = """
    alter view models rename to stored_models;
    create view models as select * replace (
        row_number() over (
            partition by target, predictor order by rank nulls last, ranking_score desc nulls last, length(model), model
        )::integer as rank
    ) from stored_models"""
"""The tables of statistics version 1 took a predictor's unranked models in the order of their names."""
COUNT_SUCCESS_BY_MODEL = """
    alter view interface_labels rename to stored_interface_labels;
    create view interface_labels as
    (from stored_interface_labels limit 0) union all by name select target, model, '' as interface, dockq from labels"""
"""They also counted success from each model's mean DockQ."""
_LIMITS = ("_low", "_high")


def drop_version_1_statistics(
    tables: Mapping[str, pd.DataFrame], is_proportion: Mapping[str, bool]
) -> dict[str, pd.DataFrame]:
    """Drop what versions 1 and 2 compute differently. `is_proportion` has an entry for each measure."""
    comparable = {}
    for table_name, table in tables.items():
        if table_name.endswith("_tests"):
            continue
        outdated = ["rank", "p_against_first", *(f"{name}_mark" for name in is_proportion)]
        table = table.copy()
        for name in is_proportion:
            low, high = (name + suffix for suffix in _LIMITS)
            if is_proportion[name] or table_name.endswith(("accuracy", "stability")):
                outdated += [low, high]
            elif low in table and high in table:
                table.loc[table[low] == table[high], [low, high]] = float("nan")
        comparable[table_name] = table.drop(columns=outdated, errors="ignore")
    return comparable
