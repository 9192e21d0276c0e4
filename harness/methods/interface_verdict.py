"""The sentences of a verdict on the interfaces of a complex."""

from collections.abc import Sequence

import numpy as np

from harness.errors import format_name_list
from harness.protein.interface_estimates import DOCKQ_COLUMNS, DOUBTFUL, RELIABLE, WRONG, classify_reliability
from harness.protein.pool import Estimates

_MAX_LISTED_COUNT = 6


def classify_model(estimates: Estimates, index: int) -> str | None:
    """Classify the docking of the model at `index`. Returns None if the method gives no probability."""
    probability = estimates.extras.get("p_acceptable", np.full(len(estimates.score), np.nan))[index]
    return None if np.isnan(probability) else classify_reliability(probability)


def describe_unusable_pool(estimates: Estimates) -> list[str]:
    """Describe a pool in which no model is reliably docked. Returns no sentence for any other."""
    probabilities = estimates.extras.get("p_acceptable", np.empty(0))
    if not np.isfinite(probabilities).any() or (rating := classify_reliability(np.nanmax(probabilities))) == RELIABLE:
        return []
    if len(probabilities) == 1:
        return [f"The docking of this model is {rating}."]
    if rating == WRONG:
        return ["No model is usable: the docking of each is probably wrong."]
    return ["No model is reliably docked: the best are doubtful."]


def describe_interfaces(estimates: Estimates, index: int, chain_names: Sequence[str]) -> list[str]:
    """Describe the estimated DockQ of the model at `index`, and the reliability of each of its interfaces."""
    dockq, low, high, probability = (estimates.extras[name][index] for name in DOCKQ_COLUMNS)
    sentences = [
        f"Its estimated DockQ is {dockq:.2f} (95% interval {low:.2f} to {high:.2f}), "
        f"and is acceptable with a probability of {probability:.0%}."
    ]
    interfaces = (estimates.interfaces[index] if estimates.interfaces is not None else None) or ()
    for rating in (RELIABLE, DOUBTFUL, WRONG):
        names = [
            item.format_name(chain_names) for item in interfaces if classify_reliability(item.values[-1]) == rating
        ]
        if names:
            subject = "Interface {} is" if len(names) == 1 else "Interfaces {} are"
            sentences.append(f"{subject.format(format_name_list(names, _MAX_LISTED_COUNT))} {rating}.")
    return sentences
