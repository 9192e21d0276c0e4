"""Methods that return a structure predictor's self-reported confidence."""

from dataclasses import dataclass, replace

import numpy as np

from harness.errors import InputError, check_choice
from harness.methods.base import Method
from harness.protein.confidence import PAE_SCORES, SELF_REPORTED_SCORES, estimate_from_bfactors
from harness.protein.pool import Estimates, Pool

_TRUTHS = {"plddt": "lddt", "ranking_score": "lddt", "ptm": "tm_score", "pdockq": "dockq", "pdockq2": "dockq"}
"""ipTM, ipSAE and LIS rank interfaces, but are on the scale of no true score."""


@dataclass
class Confidence(Method):
    """The B-factor of each CA atom, in each model's unit. An assembly's interface score is its ipTM."""

    estimates: str = "lddt"
    needs = frozenset()
    assemblies = single = True
    retry_failures = False

    def predict(self, pool: Pool) -> Estimates:
        estimates = estimate_from_bfactors(
            pool.names, pool.bfactors, pool.bfactor_units, "dataset.bfactor or --bfactor"
        )
        return replace(estimates, interface_score=pool.confidence.get("iptm")) if pool.layout.is_assembly else estimates


@dataclass
class OwnScore(Method):
    """One score that the predictor reported for the model, or that is derived from its PAE."""

    score: str
    needs = frozenset()
    assemblies = single = True
    retry_failures = False

    def __post_init__(self) -> None:
        check_choice("score", self.score, SELF_REPORTED_SCORES)
        self.estimates = _TRUTHS.get(self.score)

    def predict(self, pool: Pool) -> Estimates:
        values = pool.confidence[self.score]
        if np.isnan(values).all():
            requirements = dict.fromkeys(PAE_SCORES, "two chains and a PAE") | {"pdockq": "two chains and a pLDDT"}
            hint = f", which needs {requirements[self.score]}" if self.score in requirements else ""
            raise InputError(f"no model has a {self.score}{hint}")
        failures = {
            name: f"it has no {self.score}" for name, value in zip(pool.names, values, strict=True) if np.isnan(value)
        }
        is_interface_score = pool.layout.is_assembly and self.estimates in (None, "dockq")
        return Estimates(values, failures=failures, interface_score=values if is_interface_score else None)
