"""A text summary of a method's estimates for one target: the recommended model and its unreliable residues."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from harness.errors import format_name_list
from harness.methods.interface_verdict import classify_model, describe_interfaces, describe_unusable_pool
from harness.metrics.selection import BUILT_IN_SCORES
from harness.protein.interface_estimates import DOUBTFUL, RELIABLE, WRONG
from harness.protein.layout import Layout
from harness.protein.matching import MatchedStructure
from harness.protein.pair_scores import PairScores, get_fold_score_name
from harness.protein.pool import Estimates
from harness.target.binding import describe_unbound_chains

_MAX_ERROR, _MIN_LDDT, _MIN_RANGE_LENGTH, _MAX_RANGE_GAP = 3.8, 0.6, 3, 2
_MIN_SCORE_GAP, _GAP_PER_DISSIMILARITY, _DEFAULT_SIMILARITY = 0.02, 0.15, 0.7
"""The score gap that breaks a tie grows with the models' dissimilarity, since similar models have correlated errors."""
_WRONG_FOLD_THRESHOLD, _MAX_LISTED_COUNT = 0.5, 6


@dataclass(frozen=True)
class Verdict:
    """The recommendation for one target. The report's JavaScript reads these fields."""

    model: str | None  # the recommended model
    ties: list[str]
    order: list[int]  # model indices, best first
    distrusted: list[tuple[int, int]]  # first and last 1-based target position of each unreliable range
    sentences: list[str]
    docking: str | None = None  # the reliability of the recommended model's interfaces, if the method estimates it
    rating: str | None = None  # of that model as a whole, as `sentences` judge it; None if they do not


def build_verdict(
    structures: Mapping[str, MatchedStructure],
    layout: Layout,
    estimates: Estimates,
    truth: str,
    pairs: PairScores | None,
    ignores_coverage: bool = False,
) -> Verdict:
    """Select the best model, and describe its ties and unreliable residues.

    `truth` names the score that is estimated, and is empty if the method declares none.
    `pairs` has the models' similarities, if the method compared them.
    With `ignores_coverage`, each score refers to the residues that its model has, and not to the whole target.
    """
    names, score = list(structures), estimates.score
    coverage = np.array([structure.present.mean() for structure in structures.values()])
    coverage /= coverage.max(initial=0) or 1
    if truth in BUILT_IN_SCORES and BUILT_IN_SCORES[truth].lower_is_better:
        score = -score
    if ignores_coverage:
        score = np.minimum(score, score * coverage)
    if estimates.interface_score is not None:
        # An assembly is ranked by the mean of its fold and interface scores.
        # An interface score covers only the residues that a model has, so a fragment's is scaled down.
        interface_score = estimates.interface_score * coverage
        score = np.where(np.isnan(interface_score), score, (score + interface_score) / 2)
    order = np.argsort(-score, kind="stable").tolist()
    if not np.isfinite(score).any():
        return Verdict(None, [], order, [], ["No model has an estimate, so there is none to recommend."])
    best_index = order[0]
    dissimilarity: np.ndarray | float = 1 - _DEFAULT_SIMILARITY
    if pairs:
        dissimilarity = 1 - pairs.get_column(get_fold_score_name(layout), best_index) / pairs.coverage[best_index]
    is_tied = score[best_index] - score < _MIN_SCORE_GAP + _GAP_PER_DISSIMILARITY * dissimilarity
    # The gap is on a scale from 0 to 1. On an unknown scale, such as an energy's, only equal scores are tied.
    has_known_scale = np.nanmin(score) >= 0 and np.nanmax(score) <= 1
    if not has_known_scale:
        is_tied = score == score[best_index]
    ties = [names[model] for model in order[1:] if is_tied[model]]
    docking = classify_model(estimates, best_index)
    unbound = describe_unbound_chains(layout, structures[names[best_index]]) if layout.is_assembly else ""
    if unbound and docking == RELIABLE:
        docking = DOUBTFUL  # The other interfaces alone can make the mean DockQ acceptable.
    sentences = [*describe_unusable_pool(estimates), _describe_best_model(names, estimates, truth, best_index, docking)]
    rating = docking or (RELIABLE if truth in ("gdt_ts", "tm_score") else None)
    if 0 <= estimates.score[best_index] < _WRONG_FOLD_THRESHOLD and truth in ("gdt_ts", "tm_score"):
        rating = WRONG
        sentences.append("It is probably wrong as a whole.")
    if ties:
        sentences.append(f"Models tied with it: {format_name_list(ties, _MAX_LISTED_COUNT)}.")
    elif len(names) > 1 and has_known_scale:
        sentences.append("No other model is tied with it.")
    if unbound:
        sentences.append(f"Its {unbound}.")
    if docking:
        sentences += describe_interfaces(estimates, best_index, structures[names[best_index]].chains)
    else:
        sentences += _describe_interface_score(names, estimates.interface_score, best_index)
    is_unreliable, criterion = _find_unreliable_residues(estimates, truth, best_index)
    ranges = _find_ranges(is_unreliable, layout)
    # A residue's error is estimated within its chain, and says nothing of a misplaced chain.
    if criterion and (ranges or docking in (None, RELIABLE)):
        range_list = format_name_list(
            [_format_range(structures[names[best_index]], layout, *bounds) for bounds in ranges], _MAX_LISTED_COUNT
        )
        sentences.append(
            f"Unreliable residues: {range_list} ({criterion})." if ranges else f"No region of it has {criterion}."
        )
    if estimates.basis:
        sentences.append(f"Based on: {estimates.basis}.")
    distrusted = [(first + 1, last + 1) for first, last in ranges]
    return Verdict(names[best_index], ties, order, distrusted, sentences, docking, rating)


def _describe_best_model(
    names: Sequence[str], estimates: Estimates, truth: str, best_index: int, docking: str | None
) -> str:
    title = f"estimated {BUILT_IN_SCORES[truth].title}" if truth in BUILT_IN_SCORES else "score"
    low, high = (
        estimates.extras.get(end, np.full(len(names), np.nan))[best_index] for end in ("score_low", "score_high")
    )
    interval = f" (95% interval {low:.2f} to {high:.2f})" if np.isfinite(low) else ""
    subject = f"{names[best_index]} is the only model."
    if len(names) > 1:
        is_usable = docking in (None, RELIABLE)
        subject = f"Take {names[best_index]}." if is_usable else f"The best is {names[best_index]}."
    if truth == "dockq" and "p_acceptable" in estimates.extras:
        return subject
    return f"{subject} Its {title} is {estimates.score[best_index]:.2f}{interval}."


def _describe_interface_score(names: Sequence[str], scores: np.ndarray | None, best_index: int) -> list[str]:
    if scores is None or np.isnan(scores[best_index]):
        return []
    best_interface_index = int(np.nanargmax(scores))
    sentence = f"Its interface score is {scores[best_index]:.2f}"
    if scores[best_interface_index] > scores[best_index] + 0.05:
        sentence += f", and {names[best_interface_index]} has a better one, {scores[best_interface_index]:.2f}"
    return [f"{sentence}."]


def _find_unreliable_residues(estimates: Estimates, truth: str, model: int) -> tuple[np.ndarray, str]:
    if estimates.distance is not None and np.isfinite(estimates.distance[model]).any():
        return estimates.distance[model] > _MAX_ERROR, f"an estimated error over {_MAX_ERROR} Å"
    if estimates.lddt is not None and np.isfinite(estimates.lddt[model]).any():
        title = "an estimated lDDT" if truth else "a residue score"
        return estimates.lddt[model] < _MIN_LDDT, f"{title} under {_MIN_LDDT}"
    return np.zeros(0, bool), ""


def _find_ranges(is_unreliable: np.ndarray, layout: Layout) -> list[tuple[int, int]]:
    residues = np.flatnonzero(is_unreliable)
    is_break = (np.diff(residues) > _MAX_RANGE_GAP + 1) | (np.diff(layout.chain_of_residue[residues]) > 0)
    runs = np.split(residues, np.flatnonzero(is_break) + 1)
    return [(int(run[0]), int(run[-1])) for run in runs if len(run) >= _MIN_RANGE_LENGTH]


def _format_range(structure: MatchedStructure, layout: Layout, first: int, last: int) -> str:
    """Format a range with the residue numbers of the model's file."""
    start, end = structure.get_residue_numbers(layout, np.array([first, last]))
    prefix = f"{structure.chains[layout.chain_of_residue[first]]} " if layout.is_assembly else ""
    return f"{prefix}{start}{structure.get_insertion_code(first)}-{end}{structure.get_insertion_code(last)}"
