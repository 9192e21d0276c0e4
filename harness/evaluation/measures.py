"""The declaration of each measure of a leaderboard. The SQL computes them; docs/measures.md has the formulas."""

from collections.abc import Iterable
from dataclasses import dataclass

from harness.metrics.base import MODEL, Score
from harness.metrics.selection import BUILT_IN_SCORES


@dataclass(frozen=True)
class Measure:
    """One column of a leaderboard."""

    title: str
    description: str
    lower_is_better: bool = False
    decimals: int = 3
    worst_value: float | None = None  # of a missing prediction under `evaluate.missing=worst`, if it is a constant
    is_pooled: bool = False  # over all residues, so it has no value per target
    weight_column: str | None = None  # each target's weight, for a mean over models
    is_sum: bool = False  # over the targets, and not their mean
    is_proportion: bool = False  # 0 or 1 on each target, so its confidence interval is binomial
    alias: str = ""  # the standard term for a measure whose title is ambiguous

    @property
    def heading(self) -> str:
        """The title with its alias, for column headings and axes."""
        return f"{self.title} ({self.alias})" if self.alias else self.title


GLOBAL_MEASURES = {
    "diff": Measure(
        "Diff",
        "100 × (best model's true score − that of the method's top model)",
        lower_is_better=True,
        decimals=2,
        alias="ranking loss",
    ),
    "loss": Measure("Loss", "100 × mean absolute error", lower_is_better=True, decimals=2, alias="MAE"),
    "pearson": Measure(
        "Pearson", "Pearson's correlation of the estimates with the true scores of a target", worst_value=0
    ),
    "spearman": Measure("Spearman", "Spearman's rank correlation on a target", worst_value=0),
    "kendall": Measure("Kendall", "Kendall's tau-b on a target", worst_value=0),
    "auc": Measure("AUC", "area under the ROC curve for the models above the target's upper quartile", worst_value=0.5),
    "top_z": Measure("Top Z", "the top model's true score, standardised within its pool", worst_value=0),
}
LOCAL_MEASURES = {
    "ase": Measure("ASE", "100 × (1 − mean absolute error of the S-scores, d0 = 5 Å)", decimals=2),
    "ase_avg": Measure("ASE avg", "the mean of ASE at d0 = 0.5, 1, 2 and 4 Å", decimals=2),
    "pcc": Measure(
        "PCC", "Pearson's correlation of estimated and true S-scores (d0 = 3.8 Å) over each target's residues"
    ),
    "auc_r": Measure("AUC_r", "area under the ROC curve of all residues", is_pooled=True),
    "auc_m": Measure("AUC_m", "area under the ROC curve of each model's residues", weight_column="auc_m_models"),
    "auc_t": Measure("AUC_t", "area under the ROC curve of each target's residues"),
    "pcc_r": Measure("PCC_r", "Pearson's correlation with lDDT over all residues", is_pooled=True),
    "pcc_m": Measure(
        "PCC_m", "Pearson's correlation with lDDT over each model's residues", weight_column="pcc_m_models"
    ),
    "pcc_t": Measure("PCC_t", "Pearson's correlation with lDDT over each target's residues"),
    "ase_05": Measure("ASE 0.5", "ASE at d0 = 0.5 Å", decimals=2),
    "ase_1": Measure("ASE 1", "ASE at d0 = 1 Å", decimals=2),
    "ase_2": Measure("ASE 2", "ASE at d0 = 2 Å", decimals=2),
    "ase_4": Measure("ASE 4", "ASE at d0 = 4 Å", decimals=2),
    "pr_area": Measure("PR area", "average precision for good residues, over all residues", is_pooled=True),
    "ulr_f1": Measure("ULR F1", "F1 of the detection of unreliable local regions"),
}
SELECTION_MEASURES = {
    "top5_diff": Measure(
        "Top-5 Diff",
        "the mean true score of the five best models minus that of the five selected, × 100 for a score from 0 to 1",
        lower_is_better=True,
        decimals=2,
    ),
    "first_diff": Measure(
        "Top-1 Diff",
        "the true score of the best model minus that of the first selected, on the same scale",
        lower_is_better=True,
        decimals=2,
    ),
    "ranking_error": Measure(
        "Ranking error",
        "the sum over the five ranks of the squared difference in true score between the best and the selected model",
        lower_is_better=True,
        decimals=4,
    ),
}
ACCURACY_MEASURES = {
    "drmsd_mean": Measure("dRMSD (Å)", "mean distance RMSD", lower_is_better=True, decimals=2),
    "drmsd_share": Measure("dRMSD < 3 Å", "fraction of chains with a dRMSD under 3 Å", decimals=2, is_proportion=True),
    "tm_mean": Measure("TM-score", "mean TM-score"),
    "tm_share": Measure("TM > 0.5", "fraction of chains with a TM-score over 0.5", decimals=2, is_proportion=True),
    "gdt_mean": Measure("GDT_TS", "mean GDT_TS"),
    "gdt_share": Measure("GDT_TS > 0.5", "fraction of chains with a GDT_TS over 0.5", decimals=2, is_proportion=True),
    "lddt_ca_mean": Measure("CA lDDT", "mean lDDT of the CA atoms"),
    "mirrored_share": Measure(
        "Mirrored",
        "fraction of chains whose mirror image has a TM-score higher by over 0.02",
        lower_is_better=True,
        decimals=2,
        is_proportion=True,
    ),
}
STABILITY_MEASURES = {
    "favoured": Measure("Favoured", "fraction of residues in favoured Ramachandran regions"),
    "outliers": Measure("Outliers", "fraction of Ramachandran outliers", lower_is_better=True),
    "rama_pass_share": Measure(
        "Allowed ≥ 90%", "fraction of chains with at most 10% outliers", decimals=2, is_proportion=True
    ),
    "omega_departure": Measure(
        "ω off planar (°)", "mean deviation of ω from planarity", lower_is_better=True, decimals=1
    ),
    "largest_distance": Measure(
        "Largest deviation (Å)",
        "mean over chains of the largest CA deviation from the native",
        lower_is_better=True,
        decimals=1,
    ),
    "deviation_pass_share": Measure(
        "Largest ≤ 13.5 Å", "fraction of chains with no CA deviation over 13.5 Å", decimals=2, is_proportion=True
    ),
    "cis_per_100": Measure(
        "Cis non-Pro", "cis peptides not before proline, per 100 residues", lower_is_better=True, decimals=2
    ),
    "twisted_per_100": Measure("Twisted", "twisted peptides per 100 residues", lower_is_better=True, decimals=2),
    "breaks_per_100": Measure("Breaks", "chain breaks per 100 residues", lower_is_better=True, decimals=2),
    "clashes_per_100": Measure("Clashes", "residues with a clash, per 100 residues", lower_is_better=True, decimals=2),
}
_MODEL_AGGREGATES = {"top": "top-ranked model", "best": "best model", "mean": "models, averaged"}
_SUCCESS_MEASURES = {
    f"dockq_{level}_{kind}": Measure(
        f"{level.capitalize()}, {kind}",
        f"fraction of the interfaces of the {_MODEL_AGGREGATES[kind]} with a DockQ of class {level} or better, "
        "in each target's worst type of interface",
        decimals=2,
        is_proportion=True,
    )
    for kind in ("top", "best")
    for level in ("acceptable", "medium", "high")
}
INTERFACE_SUCCESS_MEASURES = {
    f"success_{kind}": Measure(
        f"Success, {kind}",
        f"fraction of interfaces that the {_MODEL_AGGREGATES[kind]} gets right: DockQ ≥ 0.23, or for a ligand "
        "RMSD < 2 Å and lDDT-PLI > 0.8",
        decimals=2,
        is_proportion=True,
    )
    for kind in ("top", "best")
}
_PRIMARY_MEASURES = (
    *("lddt_top", "lddt_best", "lddt_mean", "tm_score_top", "gdt_ts_top"),
    *("dockq_top", "dockq_best", "dockq_acceptable_top", "dockq_medium_top", "dockq_high_top"),
)
RANKINGS = {
    "z_sum": Measure("Z sum", "sum over the targets of the Z-score among the ranked methods", decimals=1, is_sum=True),
    "casp_score": Measure("CASP score", "CASP15's weighted sum of positive Z-scores", decimals=1, is_sum=True),
    "mean_rank": Measure("Mean rank", "mean rank by the main measures", lower_is_better=True, decimals=1),
}
"""These compare a method with the others, so unlike its measures they depend on which methods are evaluated."""


def build_predictor_measures(scores: Iterable[Score]) -> dict[str, Measure]:
    """Build the measures of structure predictors: three for each score of a model, and DockQ's success rates."""
    return {
        f"{score.name}_{kind}": Measure(
            f"{score.title}, {kind}",
            f"{score.title} of the predictor's {description}",
            score.lower_is_better,
            3 if score.is_fraction else 2,
        )
        for score in scores
        if MODEL in score.levels
        for kind, description in _MODEL_AGGREGATES.items()
    } | _SUCCESS_MEASURES


def list_headline_measures(scores: Iterable[Score]) -> list[str]:
    """List the predictors' measures to display: `_PRIMARY_MEASURES`, then each other headline score's `_top`."""
    top_measures = [f"{score.name}_top" for score in scores if score.is_headline and MODEL in score.levels]
    return list(dict.fromkeys([*_PRIMARY_MEASURES, *top_measures]))


def build_measures(scores: Iterable[Score]) -> dict[str, Measure]:
    """Build every measure of a run with these true scores, by column name."""
    predictor_measures = build_predictor_measures(scores) | INTERFACE_SUCCESS_MEASURES
    predictor_measures |= ACCURACY_MEASURES | STABILITY_MEASURES
    return GLOBAL_MEASURES | LOCAL_MEASURES | RANKINGS | predictor_measures | SELECTION_MEASURES


MEASURES = build_measures(BUILT_IN_SCORES.values())
