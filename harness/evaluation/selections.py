"""Measures of model selections (CASP16's QMODE 3): the true quality of the five models that a method selects."""

import pandas as pd

from harness.evaluation.measures import SELECTION_MEASURES
from harness.evaluation.per_target import PerTargetResults, add_families
from harness.evaluation.queries import QueryRunner
from harness.io.casp_qa import SELECTION_SIZE


def measure_selections(runner: QueryRunner) -> PerTargetResults | None:
    """Measure each method's selection on each labelled target. Returns None if no method submitted a selection.

    A method that submitted scores instead is evaluated on its highest-scoring models.
    """
    if not runner.fetch_column("select exists (from selection_predictions)")[0]:
        return None
    runner.define_macros("selections")
    runner.set_truth(runner.protocol.truth)
    runner.set_variables(estimate_column="score", selection_size=SELECTION_SIZE)
    runner.create_table("preferences", "list_model_preferences('selection_predictions', 'predictions')")
    # A selection names only five models, so the pool is every labelled model, whatever `evaluate.models` says.
    runner.set_variables(models="labelled")
    runner.create_table("labelled_models", "select_labelled_models('labels', 'models', 'preferences')")
    runner.set_variables(models=runner.protocol.models)
    runner.create_table("evaluated_methods", "list_methods('preferences')")
    by_target = add_families(
        runner, runner.fetch_frame("compute_selection_measures('preferences', 'evaluated_methods', 'labelled_models')")
    )
    if by_target.empty:
        return None
    coverage = by_target.groupby("method")["answered"].mean().round(9)
    is_ranked = coverage >= runner.protocol.target_share
    eligibility = pd.DataFrame({"method": coverage.index, "coverage": coverage.array, "ranked": is_ranked.array})
    return PerTargetResults(SELECTION_MEASURES, eligibility, by_target)
