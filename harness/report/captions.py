"""The notes under a table: how to read it, and remarks on individual methods."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from harness.errors import format_name_list
from harness.evaluation.comparisons import BEHIND, MAX_METHODS_IN_ALL_PAIRS
from harness.evaluation.measures import MEASURES, SELECTION_MEASURES, Measure
from harness.evaluation.protocol import Protocol, get_protocol_settings
from harness.metrics.base import Score
from harness.metrics.ligands import MISSING_LIGAND_RMSD
from harness.metrics.selection import OPTIONAL_METRICS
from harness.report.declarations import get_measures, get_scores
from harness.report.layout import PER_TARGET_TABLES, compute_imputed_fractions, get_nested_estimates, has_single_ranking

_MISSING_POLICY_NOTES = {
    "constant": "Every method is measured on all labels; a missing prediction counts as the method's mean prediction.",
    "common": "Ranked methods are measured on the predictions that all of them made, so skipping a target can help.",
    "own": "Each method is measured on the predictions that it made.",
    "worst": "One missing prediction gives a target the worst value of each measure.",
}
_PREDICTORS_NOTE = (
    "Top is the model that the predictor itself ranked first; where it gave no ranks, the mean of its models. Best is "
    "its best by that score. A target that it did not predict scores 0, or in Å the worst score of any model."
)
_DOCKQ_NOTE = (
    "DockQ is a model's mean over its interfaces. Acceptable, medium and high are the fractions of interfaces that "
    "reach 0.23, 0.49 and 0.80, in each target's worst type of interface."
)
_SUCCESS_NOTE = (
    "An interface succeeds at DockQ ≥ 0.23, and a ligand at RMSD < 2 Å and lDDT-PLI > 0.8. Top is the model that the "
    "predictor ranked first, and best is its best on that interface."
)
_CLUSTER_NOTE = (
    "Each cluster of similar molecules weighs once; in intervals and tests, clusters that share a target are one unit. "
    "Marks compare within a type. What a predictor lacks scores 0, and is not in its mean RMSD."
)
_DOCKQ_ACCURACY_NOTE = (
    "AUC is for DockQ ≥ 0.23, over all models that have the score. p_acceptable is the method's score, and the others "
    "are the predictor's own. Mean error is that of the estimated DockQ. Confidence intervals resample whole families."
)
_CONFIDENCE_NOTE = (
    "Pearson, Bias and Loss are over all of a predictor's models. Bias is 100 × (confidence − true score), so a "
    "positive one is overconfident. The last three are among its own models of a target; Diff is what picking by "
    "that confidence loses against the best. An error in Å counts as its mean S-score."
)
_SELECTION_NOTE = (
    "A method with scores selects its five highest, and a missing selection counts as a random one. "
    "This is not CASP16's official ranking, which combines that error over several true scores."
)
NESTED_ESTIMATE_NOTE = (
    "The best variant is selected on the targets that it is reported on, so its value is optimistic. The nested "
    "estimate scores each family of targets with the variant that is best in that column on the other families."
)
INTERVALS_NOTE = "Brackets hold 95% confidence intervals"
_INVERTED_PEARSON_THRESHOLD = -0.3
_MAX_LISTED_NAMES = 8


def build_table_notes(name: str, table: pd.DataFrame, provenance: Mapping[str, Any]) -> list[str]:
    """Build all the notes to print under the table `name`."""
    protocol = Protocol(**get_protocol_settings(provenance["config"]))
    scores, measures = get_scores(provenance), get_measures(provenance)
    sentences = [
        provenance["note"],
        *_describe_table(name, table, protocol, scores, measures),
        *_describe_ranking(table, protocol, measures),
    ]
    sentences += _describe_methods(name, table, scores)
    if {"harness", "official"} <= set(provenance.get("label_sources", ())):
        sentences.append("Targets without a public native have CASP's own scores as labels; labels.source names each.")
    return [*filter(None, sentences), f"Protocol: {provenance.get('protocol') or protocol.description}."]


def build_published_notes(name: str, table: pd.DataFrame, provenance: Mapping[str, Any]) -> list[str]:
    """Build the notes of a table that is shown with its intervals, and that may be read apart from its run."""
    sentences = build_table_notes(name, table, provenance)
    if any(column.endswith("_low") and table[column].notna().any() for column in table):
        sentences.append(f"{INTERVALS_NOTE} over {'clusters' if 'clusters' in table else 'targets'}.")
    return [
        *sentences,
        f"Labels: {', '.join(provenance['label_sources']) or 'none'}. protein-qa-harness {provenance['version']}; "
        f"inputs {provenance['inputs_sha256'][:12]}.",
    ]


def _describe_table(
    name: str, table: pd.DataFrame, protocol: Protocol, scores: Mapping[str, Score], measures: Mapping[str, Measure]
) -> list[str]:
    sentences = []
    if name in ("accuracy", "stability"):
        sentences.append("Each predictor's first model of each target, as means and fractions over chains.")
        if (table["coverage"] < 1).any():
            sentences.append(
                "Coverage is the fraction of the targets that it predicted: rows under 1 are of other chains."
            )
    if name == "stability":
        sentences.append("Ramachandran regions are our refit in MolProbity's manner. Counts are per 100 residues.")
    if name == "predictors":
        sentences += [*_compare_top_predictors(table, measures), _PREDICTORS_NOTE]
        if "dockq_top" in table:
            sentences.append(_DOCKQ_NOTE)
    if name == "predictors_by_interface_type":
        sentences.append(_SUCCESS_NOTE)
    if name in ("predictors_by_interface_type", "predictors_by_chain_type"):
        sentences.append(_CLUSTER_NOTE)
        if count := table["left_out"].iloc[0]:
            sentences.append(f"Not judged: {count} target(s) or item(s), each with its reason in predictors_left_out.")
    if name.endswith("_tests"):
        sentences.append(_describe_tests(protocol))
    if name == "dockq_accuracy":
        sentences.append(_DOCKQ_ACCURACY_NOTE)
    if name in PER_TARGET_TABLES and compute_imputed_fractions(table).any():
        sentences.append(
            "Imputed marks the rows in which some or all predictions were missing. "
            "Their values follow from the protocol's rule for missing predictions."
        )
    if name == "predictors_confidence":
        sentences.append(_CONFIDENCE_NOTE)
    if "families" in table and (table["families"] < table["targets"]).any():
        sentences.append(
            f"Confidence intervals and tests treat each of the {table['families'].max()} target families as one unit."
        )
    if "breakdown_targets" in table:
        for row in table.drop_duplicates("breakdown").itertuples():
            sentences.append(
                f"The breakdown by {row.breakdown} covers {row.breakdown_targets} of {row.all_targets} targets."
            )
    if "truth" not in table:
        return sentences
    if table["truth"].nunique() > 1:
        return ["The variants are evaluated against different true scores."]
    truth = table["truth"].iloc[0]
    if "top5_diff" in table:
        return [
            *sentences,
            f"Against {scores[truth].title if truth in scores else truth}.",
            " ".join([*map(_define_measure, SELECTION_MEASURES.values()), _SELECTION_NOTE]),
        ]
    if "diff" in table:
        sentences.append(_describe_truth(truth, scores.get(truth), protocol))
        if truth == "ligand_rmsd":
            sentences.append(f"A model that lacks a ligand counts as at least {MISSING_LIGAND_RMSD:g} Å.")
    if name.startswith("interface_residues"):
        title = OPTIONAL_METRICS[truth][0].title if truth in OPTIONAL_METRICS else "lDDT"
        sentences.append(
            f"Against the {title} of each model's own interface residues, whose CB is within 8 Å of another chain. "
            f"For AUC, a residue is good at {title} ≥ {protocol.good_lddt}."
        )
    elif "ase" in table:
        criterion = f"lDDT ≥ {protocol.good_lddt}" if truth == "lddt" else f"a distance ≤ {protocol.good_distance} Å"
        sentences.append(f"ASE and PCC evaluate estimated distances. For AUC, a residue is good at {criterion}.")
    if (table["coverage"] < 1).any():
        sentences.append(_MISSING_POLICY_NOTES[protocol.missing])
    return sentences


def _define_measure(measure: Measure, remark: str = "") -> str:
    return f"{measure.title}: {measure.description}{remark}."


def _describe_tests(protocol: Protocol) -> str:
    test = "Wilcoxon" if protocol.test == "wilcoxon" else "t"
    return (
        f"p is from a paired {test} test of that pair alone, or for a measure over all residues from a jackknife. "
        "The corrected p allows for the number of methods and for the selection of the best (model confidence set). "
        f"With over {MAX_METHODS_IN_ALL_PAIRS} methods, only the pairs with the best are listed."
    )


def _compare_top_predictors(table: pd.DataFrame, measures: Mapping[str, Measure]) -> list[str]:
    """Say whether the first predictor is significantly better than the second."""
    if len(table) < 2 or "p_against_first" not in table or pd.isna(table["p_against_first"].iloc[1]):
        return []
    (first, second), name = table["predictor"].iloc[:2], table["ranked_by"].iloc[0]
    measure, p_value = measures[name], table["p_against_first"].iloc[1]
    values = " against ".join(f"{value:.{measure.decimals}f}" for value in table[name].iloc[:2])
    numbers = f"{measure.title}: {values} on {table['targets'].iloc[0]} targets, p = {p_value:.2g}"
    if table[f"{name}_mark"].iloc[1] == BEHIND:
        return [f"{first} is significantly better than {second} ({numbers})."]
    return [f"{first} is not significantly better than {second} ({numbers})."]


def _describe_truth(truth: str, score: Score | None, protocol: Protocol) -> str:
    if score and not score.is_fraction:
        unit, direction = f" in {score.unit}" if score.unit else "", "less" if score.lower_is_better else "more"
        return (
            f"Against {score.title}{unit}, of which {direction} is better. Diff: how far the method's top model is "
            "behind the best. There is no Loss on this scale."
        )
    unit_remark = "" if score else " (not × 100, and with no Loss, if that score is not from 0 to 1)"
    suffixes = {
        "diff": f'{unit_remark}, which CASP and PSBench call "loss"; lower is better',
        "loss": "; lower is better",
        "auc": "",
        "top_z": "",
    }
    parts = {name: _define_measure(MEASURES[name], remark) for name, remark in suffixes.items()}
    definitions = [text for name, text in parts.items() if name in (*protocol.shown, protocol.rank_by)]
    return " ".join([f"Against {score.title if score else truth}.", *definitions])


def _describe_ranking(table: pd.DataFrame, protocol: Protocol, measures: Mapping[str, Measure]) -> list[str]:
    sentences = []
    if has_single_ranking(table):
        sentences.append(f"Ranked by {measures[table['ranked_by'].iloc[0]].title}.")
    is_per_predictor = "ranked_by" in table and not has_single_ranking(table)
    if is_per_predictor:
        sentences.append(
            "Each predictor's models are evaluated separately. Marks compare the methods within one predictor, "
            "and not the predictors; a predictor's only method has none."
        )
    has_rivals = table["predictor"].duplicated().any() if is_per_predictor else len(table) > 1
    if any(column.endswith("_mark") for column in table) and has_rivals:
        sentences.append(
            f"In each column the best is bold or marked *, and = marks those not significantly worse "
            f"(model confidence set at the {protocol.significance} level)."
        )
        if "variant" in table and "auc_r" in table:
            sentences.append("Measures over all residues, such as AUC_r, are not tested between variants.")
    if not get_nested_estimates(table).empty:
        sentences.append(NESTED_ESTIMATE_NOTE)
    if "casp_score" in table:
        sentences.append("The CASP score follows others' reimplementations of CASP15's ranking, and is not official.")
    if "ranked_by" in table and "ranked" in table and not table["ranked"].all():
        sentences.append(f"A method with a coverage under {protocol.target_share:.0%} is not ranked.")
    return sentences


def _describe_methods(name: str, table: pd.DataFrame, scores: Mapping[str, Score]) -> list[str]:
    if "basis" not in table or "predictor" in table:
        return []
    sentences = [
        f"{method}, by number of targets: {basis}."
        for method, basis in zip(table["method"], table["basis"], strict=True)
        if pd.notna(basis)
    ]
    if "loss" in table and table["loss"].notna().any():
        mismatched_rows = table[
            table["estimates"].notna() & (table["estimates"] != table["truth"].str.removesuffix("_stereo"))
        ]
        if name == "global":
            for estimated_scores, methods in mismatched_rows.groupby("estimates")["method"]:
                if titles := [
                    scores[score_name].title
                    for score_name in str(estimated_scores).split(" or ")
                    if score_name in scores
                ]:
                    description = titles[0] if len(titles) == 1 else f"{' or '.join(titles)}, by the kind of target"
                    sentences.append(
                        f"Loss is against the truth above, but these estimate {description}: "
                        f"{format_name_list(methods.unique(), _MAX_LISTED_NAMES)}."
                    )
        if len(unbounded_methods := table["method"][table["loss"].isna() & table["diff"].notna()]):
            sentences.append(
                f"Not on a scale from 0 to 1, and so without a Loss: "
                f"{format_name_list(unbounded_methods.unique(), _MAX_LISTED_NAMES)}."
            )
    return list(dict.fromkeys(sentences + build_direction_hints(table)))


def build_direction_hints(table: pd.DataFrame) -> list[str]:
    """Suggest `lower_is_better` for the methods whose scores correlate negatively with the truth."""
    if (
        "pearson" not in table
        or "method" not in table
        or not len(inverted_methods := table["method"][table["pearson"] < _INVERTED_PEARSON_THRESHOLD])
    ):
        return []
    return [
        "These scores correlate negatively with the truth: "
        f"{format_name_list(inverted_methods.unique(), _MAX_LISTED_NAMES)}. "
        "If lower is better for one, as for an energy, declare it "
        f"with dataset.lower_is_better=[{inverted_methods.iloc[0]}]."
    ]
