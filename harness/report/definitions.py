"""The definition of each column of a table, which a page shows on its heading."""

from collections.abc import Mapping

from harness.evaluation.measures import Measure

COLUMN_DEFINITIONS = {
    "place": "Position by the ranking measure. An entrant with too low a coverage has none.",
    "method": "The quality assessment method.",
    "predictor": "The structure predictor that made the models.",
    "other": "The second entrant of the pair.",
    "target": "The protein or complex that was predicted.",
    "targets": "Number of targets that the row is measured on.",
    "models": "Number of models that the row is measured on.",
    "chains": "Number of chains that the row is measured on.",
    "coverage": "Fraction of the required predictions that the entrant made.",
    "imputed": "Whether predictions were missing, so that the values follow from the protocol's rule for those.",
    "interface_type": "The kinds of molecule on the two sides of the interface.",
    "chain_type": "The kind of molecule.",
    "interface": "The native's chains on each side of the interface.",
    "chain": "The native's chain.",
    "interfaces": "Number of interfaces that the row is measured on.",
    "cluster": "The group of similar molecules that the row belongs to.",
    "clusters": "Number of groups of similar molecules. Each weighs once.",
    "item": "The part of the target that was left out.",
    "class": "The class of the targets, such as their difficulty.",
    "breakdown": "The property by which the targets are grouped.",
    "subset": "The group of targets.",
    "measure": "The measure that is tested.",
    "difference": "The first entrant's value minus the second's.",
    "p_value": "p-value of the paired test of this pair alone.",
    "p_corrected": "p-value, corrected for the number of entrants and for the selection of the best.",
    "significant": "Whether the corrected p-value is under the protocol's significance level.",
    "confidence": "The kind of confidence that the predictor reports.",
    "against": "The true score that this confidence estimates.",
    "bias": "100 × mean (confidence − true score). A positive value is overconfident.",
    "pearson_within": "Pearson's correlation among the predictor's models of one target, averaged over targets.",
    "random_diff": "Diff of a model picked at random.",
    "source": "The data set that the targets come from.",
    "score": "The score that ranks the models: the method's p_acceptable, or one of the predictor's own.",
    "auc_difference": "The AUC of this score minus that of p_acceptable, on the same models.",
    "mean_error": "Mean absolute error of the estimated DockQ.",
    "covered": "Fraction of the models whose true score is inside its 95% interval.",
    "mean_width": "Mean width of the 95% intervals.",
    "probability_from": "The lower end of a bin of p_acceptable.",
    "mean_probability": "Mean p_acceptable of the models in the bin.",
    "acceptable": "Fraction of the models with a true DockQ of at least 0.23.",
    "submission": "The directory of the submission.",
    "name": "The name under which the submission is ranked.",
    "date": "The date that the submission states.",
    "authors": "The authors that the submission states.",
    "link": "The address that the submission states.",
    "status": "Whether the submission was accepted.",
    "reason": "Why it was rejected or left out.",
}
_TABLE_COLUMN_DEFINITIONS = {
    ("predictors_confidence", "pearson"): "Pearson's correlation of confidence and true score over all models.",
    ("dockq_accuracy", "auc"): "Area under the ROC curve for the models with DockQ ≥ 0.23. Higher is better.",
}


def define_column(table_name: str, column: str, measures: Mapping[str, Measure]) -> str:
    """Define `column` of the table `table_name` in one or two sentences."""
    if definition := _TABLE_COLUMN_DEFINITIONS.get((table_name, column)):
        return definition
    if measure := measures.get(column):
        direction = "Lower" if measure.lower_is_better else "Higher"
        first_word = measure.description.partition(" ")[0]
        description = measure.description.replace(first_word, first_word.capitalize(), int(first_word.islower()))
        return f"{description}. {direction} is better."
    if measure := measures.get(column.removesuffix("_rank")):
        return f"Rank by {measure.heading}; 1 is the best."
    return COLUMN_DEFINITIONS.get(column) or f"The column {column} of {table_name}.csv."
