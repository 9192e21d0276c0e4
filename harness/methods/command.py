"""A method that runs an external program."""

from dataclasses import dataclass
from typing import Any

from harness.errors import check_choice
from harness.methods.base import Method
from harness.methods.features.programs import Program
from harness.protein.pool import Estimates, Pool


@dataclass(kw_only=True)
class Command(Program, Method):
    """Parses the estimates from the output of a command line."""

    estimates: str | None = None
    monomers: bool = True
    residue_unit: str = "distance"
    """The field of `Estimates` that receives the per-residue values."""
    factor: float = 1
    """Multiplies the score: 0.01 for a percentage, or a negative number for an energy."""
    residue_factor: float = 1
    """Multiplies the per-residue values."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("residue_unit", self.residue_unit, ["distance", "lddt", "interface_confidence"])
        self.single = self._is_per_model

    def predict(self, pool: Pool) -> Estimates:
        results = self.score_models(pool)
        residue_values: dict[str, Any] = {self.residue_unit: self.residue_factor * results.per_residue}
        score, interface_score = self.factor * results.score, self.factor * results.interface_score
        return Estimates(score, failures=results.failures, interface_score=interface_score, **residue_values)
