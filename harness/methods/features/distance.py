"""Group A: the 14 features that compare a model's CB distances with predicted ones (QDistance, section 2.2.1)."""

from dataclasses import dataclass

import numpy as np

from harness.errors import check_choice
from harness.kernels import kernel
from harness.methods.features.base import FeatureGroup
from harness.parallel import run_in_parallel
from harness.protein.distogram import CONTACT_THRESHOLD, MAX_PREDICTED_DISTANCE
from harness.protein.pool import Pool
from harness.protein.structure import compute_beta_carbons

_LONG_RANGE_SEPARATION = 12


@dataclass
class DistanceFeatures(FeatureGroup):
    """Contact recall and precision, and the scores S1 to S4, against the predicted distances."""

    pairs: str = "predicted"
    """What equations 2 to 4 sum over: the pairs `predicted` within 20 Å, or `all`, with distances capped there."""
    needs = frozenset({"distogram"})

    def __post_init__(self) -> None:
        check_choice("pairs", self.pairs, ["predicted", "all"])

    def compute(self, pool: Pool) -> dict[str, np.ndarray]:
        distogram = pool.distogram
        if distogram is None:
            return {}
        points = np.ascontiguousarray(
            compute_beta_carbons(pool.sequence, pool.coordinates).transpose(0, 2, 1), np.float32
        )
        # A contact map is treated as a distance map with the values 0 and infinity.
        maps = {"probability": np.where(distogram.compute_probability_below(CONTACT_THRESHOLD) > 0.5, 0, np.inf)}
        if distogram.has_distances:
            maps |= {"mean": distogram.mean, "mode": distogram.mode}
        features = {}
        for name, predicted in maps.items():
            shared_contacts, model_contacts, s1, product, model_squares, predicted_squares = self._compute_sums(
                points, predicted.astype(np.float32)
            ).T
            features[f"contact_recall_{name}"] = shared_contacts / max(
                1, np.triu(predicted < CONTACT_THRESHOLD, 1).sum()
            )
            features[f"contact_precision_{name}"] = shared_contacts / np.maximum(1, model_contacts)
            if name != "probability":
                max_squares = np.maximum(np.maximum(model_squares, predicted_squares), 1e-9)
                error = (model_squares + predicted_squares - 2 * product).clip(0) / max_squares
                features[f"s1_{name}"] = s1
                # Distinct names keep weights fitted with one value of `pairs` from being applied to the other.
                if self.pairs == "all":
                    name += "_all_pairs"
                features[f"s2_{name}"] = 1 - product / np.sqrt(np.maximum(model_squares * predicted_squares, 1e-9))
                features[f"s3_{name}"], features[f"s4_{name}"] = 1 - error, 1 - np.sqrt(error)
        return features

    def _compute_sums(self, points: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(points), 6))

        def process_chunk(start: int, stop: int) -> None:
            for model in range(start, stop):
                _accumulate_sums(points[model], predicted, self.pairs == "all", sums[model])

        run_in_parallel(process_chunk, len(points), max(1, 10_000_000 // predicted.size), "distance features")
        return sums


@kernel(fastmath={"reassoc"})
def _accumulate_sums(points: np.ndarray, predicted: np.ndarray, all_pairs: bool, sums: np.ndarray) -> None:
    """Add one model's terms to `sums`. A missing pair is no contact, meets no tolerance and has distance 0."""
    zero, one, horizon = np.float32(0), np.float32(1), np.float32(MAX_PREDICTED_DISTANCE)
    cap = horizon if all_pairs else np.float32(np.inf)
    residues_with_partners = 0
    for i in range(points.shape[1]):
        shared_contacts = model_contacts = tolerance_hits = partner_count = zero
        product = model_squares = predicted_squares = 0.0
        for j in range(points.shape[1]):
            dx, dy, dz = points[0, i] - points[0, j], points[1, i] - points[1, j], points[2, i] - points[2, j]
            distance, predicted_distance = np.sqrt(dx * dx + dy * dy + dz * dz), predicted[i, j]
            is_contact = one if (distance < CONTACT_THRESHOLD) & (i != j) else zero
            model_contacts += is_contact
            shared_contacts += is_contact if predicted_distance < CONTACT_THRESHOLD else zero
            is_partner = one if (predicted_distance <= horizon) & (abs(i - j) >= _LONG_RANGE_SEPARATION) else zero
            error = abs(predicted_distance - distance)
            partner_count += is_partner
            tolerance_hits += is_partner * np.float32((error <= 1) + (error <= 2) + (error <= 4) + (error <= 8))
            is_included = (i != j) & (all_pairs | (predicted_distance <= horizon))
            model_value = np.float64(min(distance, cap) if is_included & (distance == distance) else zero)
            predicted_value = np.float64(min(predicted_distance, horizon) if is_included else zero)
            product, model_squares, predicted_squares = (
                product + model_value * predicted_value,
                model_squares + model_value * model_value,
                predicted_squares + predicted_value * predicted_value,
            )
        if partner_count:
            sums[2] += tolerance_hits / (4 * partner_count)
            residues_with_partners += 1
        sums[0] += shared_contacts / 2
        sums[1] += model_contacts / 2
        sums[3] += product
        sums[4] += model_squares
        sums[5] += predicted_squares
    sums[2] /= max(1, residues_with_partners)
