"""Inter-chain contacts of a structure, listed once for chain mapping and all interface scores."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from harness.kernels import helper, kernel
from harness.protein.chemistry import CA
from harness.protein.structure import compute_beta_carbons

QS_CUTOFF = 12.0
"""Maximum distance in Å between the CB atoms of a contact in the QS-score."""
ATOM_CONTACT_CUTOFF = 5.0
"""Maximum distance in Å between the closest heavy atoms of a contact in DockQ, ICS and IPS."""

# Indices of the sums for one interface of two structures. A shared contact has a larger and a smaller weight.
AGREEMENT = 0  # the larger weights, each reduced in proportion to the distance difference
SHARED_WEIGHT = 1  # the larger weights
COMMON_WEIGHT = 2  # the smaller weights, which the two structures' totals count twice
UNSHARED_WEIGHT = 3  # the weights of the other contacts whose residues are in both structures
SHARED_CONTACT_COUNT = 4  # the number of residue pairs with an atom contact in both structures
SUM_COUNT = 5
POSITION_BITS = 16


class ChainContacts(NamedTuple):
    """A structure's chains and their contacts. A residue is identified by its position in its entity."""

    entities: np.ndarray  # (C,), -1 for a chain that matches no entity
    starts: np.ndarray  # (C + 1,): the start of each chain in `trace`
    trace: np.ndarray  # CA atoms along each chain's entity, centred; NaN where absent
    offsets: np.ndarray  # (C * C + 1,): the contacts of chain a with chain b start at `offsets[a * C + b]`
    keys: np.ndarray  # both positions packed in one integer, ascending per chain pair; listed in both directions
    distances: np.ndarray  # (contacts, 3): CB distance in Å, QS-score weight, closest-atom distance in Å
    weight: float  # the total weight, counting each contact once


def find_chain_contacts(
    sequence: str,
    coordinates: np.ndarray,
    starts: np.ndarray,
    entities: Sequence[int] | np.ndarray,
    cutoff: float = ATOM_CONTACT_CUTOFF,
    positions: np.ndarray | None = None,
    lengths: np.ndarray | None = None,
) -> ChainContacts:
    """Find the inter-chain contacts of (L, slots, 3) `coordinates` in Å, whose chain c starts at `starts[c]`.

    Closest-atom distances are computed up to `cutoff`. Unless each chain is aligned to its entity, pass the `lengths`
    of the chains' entities, and the `positions` of the residues in them (-1 for none).
    """
    sizes = np.diff(starts)
    lengths = sizes if lengths is None else lengths
    positions = np.arange(len(sequence)) - np.repeat(starts[:-1], sizes) if positions is None else positions
    points = (
        np.require(values, np.float32, ["C", "W"])
        for values in (coordinates, compute_beta_carbons(sequence, coordinates))
    )
    indices = (np.array(values, np.int64) for values in (starts, positions, lengths))
    return ChainContacts(np.array(entities, np.int64), *_list_contacts(*points, *indices, float(cutoff)))


def decode_first_positions(keys: np.ndarray) -> np.ndarray:
    """Decode the position of each contact's first residue. It is past the entity's end for an unaligned residue."""
    return keys >> POSITION_BITS


@helper
def compute_qs_weight(distance: float) -> float:
    """Compute the weight in the QS-score of a pair of residues whose CB atoms are `distance` Å apart."""
    return np.exp(-2 * (max(distance - 5, 0) / 4.28) ** 2) if distance < QS_CUTOFF else 0.0


@helper
def _compute_radii(coordinates: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Compute each residue's maximum atom distance from its centre."""
    radii = np.zeros(len(centres), np.float32)
    for i in range(len(centres)):
        for slot in range(coordinates.shape[1]):
            x, y, z = coordinates[i, slot, 0], coordinates[i, slot, 1], coordinates[i, slot, 2]
            squared = (x - centres[i, 0]) ** 2 + (y - centres[i, 1]) ** 2 + (z - centres[i, 2]) ** 2
            radii[i] = squared if squared > radii[i] else radii[i]
    return np.sqrt(radii)


@helper
def _find_residues_in_box(
    centres: np.ndarray, radii: np.ndarray, start: int, stop: int, box: np.ndarray, indices: np.ndarray
) -> int:
    """Fill `indices` with the residues in `range(start, stop)` that overlap `box`, and return their count."""
    count = 0
    for i in range(start, stop):
        is_inside = True
        for axis in range(3):
            is_inside &= box[0, axis] - radii[i] < centres[i, axis] < box[1, axis] + radii[i]
        indices[count] = i
        count += is_inside
    return count


@helper(forceinline=True)
def _compute_min_distance(coordinates: np.ndarray, i: int, j: int, centres: np.ndarray, radius: float) -> float:
    """Compute the minimum distance between the atoms of j and those atoms of i within `radius` of j's centre."""
    min_squared = np.float32(np.inf)
    for a in range(coordinates.shape[1]):
        x, y, z = coordinates[i, a, 0], coordinates[i, a, 1], coordinates[i, a, 2]
        if (x - centres[j, 0]) ** 2 + (y - centres[j, 1]) ** 2 + (z - centres[j, 2]) ** 2 <= radius * radius:
            for b in range(coordinates.shape[1]):
                dx, dy, dz = x - coordinates[j, b, 0], y - coordinates[j, b, 1], z - coordinates[j, b, 2]
                squared = dx * dx + dy * dy + dz * dz
                min_squared = squared if squared < min_squared else min_squared
    return np.sqrt(min_squared)


@helper
def _list_residue_pairs(
    coordinates: np.ndarray, centres: np.ndarray, starts: np.ndarray, cutoff: float
) -> list[tuple[int, int, int, int, float, float]]:
    """List (chain, chain, residue, residue, centre distance, closest-atom distance) for each contact."""
    chain_count, radii = len(starts) - 1, _compute_radii(coordinates, centres)
    margin = max(cutoff, QS_CUTOFF)
    boxes = np.empty((chain_count, 2, 3), np.float32)
    for chain in range(chain_count):
        for axis in range(3):
            low, high = np.inf, -np.inf
            for i in range(starts[chain], starts[chain + 1]):
                if np.isfinite(centres[i, axis]):
                    low, high = min(low, centres[i, axis] - radii[i]), max(high, centres[i, axis] + radii[i])
            boxes[chain, 0, axis], boxes[chain, 1, axis] = low - margin, high + margin

    pairs = [(0, 0, 0, 0, 0.0, 0.0) for _ in range(0)]  # Numba needs the type of an empty list.
    residues_a, residues_b = np.empty(len(centres), np.int64), np.empty(len(centres), np.int64)
    for a in range(chain_count):
        for b in range(a + 1, chain_count):
            count_a = _find_residues_in_box(centres, radii, starts[a], starts[a + 1], boxes[b], residues_a)
            count_b = (
                _find_residues_in_box(centres, radii, starts[b], starts[b + 1], boxes[a], residues_b) if count_a else 0
            )
            for i in residues_a[:count_a]:
                x, y, z = centres[i, 0], centres[i, 1], centres[i, 2]
                for j in residues_b[:count_b]:
                    squared = (x - centres[j, 0]) ** 2 + (y - centres[j, 1]) ** 2 + (z - centres[j, 2]) ** 2
                    may_contact = squared < (cutoff + radii[i] + radii[j]) ** 2
                    if may_contact or squared < QS_CUTOFF**2:
                        atom_distance = np.inf
                        if may_contact and cutoff > 0:
                            atom_distance = _compute_min_distance(coordinates, i, j, centres, cutoff + radii[j] + 1e-3)
                        if atom_distance <= cutoff or squared < QS_CUTOFF**2:
                            pairs.append((a, b, i, j, np.float64(np.sqrt(squared)), np.float64(atom_distance)))
    return pairs


@kernel
def _list_contacts(
    coordinates: np.ndarray,
    centres: np.ndarray,
    starts: np.ndarray,
    positions: np.ndarray,
    lengths: np.ndarray,
    cutoff: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, float]:
    chain_count = len(lengths)
    trace_starts = np.zeros(chain_count + 1, np.int64)
    for chain in range(chain_count):
        trace_starts[chain + 1] = trace_starts[chain] + lengths[chain]
    trace = np.full((trace_starts[-1], 3), np.nan, np.float32)
    for axis in range(3):
        centroid, present_count = 0.0, 0
        # NumPy's reductions, here and below, would make numba load SciPy with this kernel.
        for value in coordinates[:, CA, axis]:
            if np.isfinite(value):
                centroid, present_count = centroid + value, present_count + 1
        centroid /= max(present_count, 1)
        for chain in range(chain_count):
            for i in range(starts[chain], starts[chain + 1]):
                if 0 <= positions[i] < lengths[chain]:
                    trace[trace_starts[chain] + positions[i], axis] = coordinates[i, CA, axis] - centroid
    for chain in range(chain_count):
        for i in range(starts[chain], starts[chain + 1]):
            if positions[i] < 0:
                positions[i] = lengths[chain] + i - starts[chain]

    pairs = _list_residue_pairs(coordinates, centres, starts, cutoff)
    keys, offsets = np.empty(2 * len(pairs), np.int64), np.zeros(chain_count * chain_count + 1, np.int64)
    for index, (a, b, i, j, _, _) in enumerate(pairs):
        keys[2 * index] = ((a * chain_count + b) << 2 * POSITION_BITS) + (positions[i] << POSITION_BITS) + positions[j]
        keys[2 * index + 1] = (
            ((b * chain_count + a) << 2 * POSITION_BITS) + (positions[j] << POSITION_BITS) + positions[i]
        )
        offsets[a * chain_count + b + 1] += 1
        offsets[b * chain_count + a + 1] += 1
    order = np.argsort(keys)
    sorted_keys, distances, total_weight = np.empty_like(keys), np.empty((len(keys), 3), np.float32), 0.0
    for row in range(len(keys)):
        centre_distance, atom_distance = pairs[order[row] // 2][4:]
        weight = compute_qs_weight(centre_distance)
        sorted_keys[row] = keys[order[row]] % (1 << 2 * POSITION_BITS)
        distances[row, 0], distances[row, 1], distances[row, 2] = centre_distance, weight, atom_distance
        total_weight += distances[row, 1] / 2
    for pair_index in range(chain_count * chain_count):
        offsets[pair_index + 1] += offsets[pair_index]
    return trace_starts, trace, offsets, sorted_keys, distances, total_weight


@helper(forceinline=True)
def _has_both_residues(trace: np.ndarray, bounds: tuple[int, int, int, int], key: int) -> bool:
    i, j = bounds[0] + (key >> POSITION_BITS), bounds[2] + (key & ((1 << POSITION_BITS) - 1))
    return i < bounds[1] and j < bounds[3] and np.isfinite(trace[i, 0] + trace[j, 0])


# Reference counting of the arrays would take most of the time.
@helper(_nrt=False)
def add_interface_sums(
    first: ChainContacts, a: int, b: int, second: ChainContacts, c: int, d: int, sums: np.ndarray
) -> None:
    """Compare the contacts of chains a and b of `first` with those of c and d of `second`, and add to `sums`."""
    first_pair, second_pair = a * len(first.entities) + b, c * len(second.entities) + d
    i, i_end = first.offsets[first_pair], first.offsets[first_pair + 1]
    j, j_end = second.offsets[second_pair], second.offsets[second_pair + 1]
    first_bounds = first.starts[a], first.starts[a + 1], first.starts[b], first.starts[b + 1]
    second_bounds = second.starts[c], second.starts[c + 1], second.starts[d], second.starts[d + 1]
    first_keys, first_distances = first.keys, first.distances
    second_keys, second_distances = second.keys, second.distances
    agreement = shared_weight = common_weight = unshared_weight = shared_count = 0.0
    while i < i_end or j < j_end:
        if j == j_end or (i < i_end and first_keys[i] < second_keys[j]):
            unshared_weight += first_distances[i, 1] * _has_both_residues(second.trace, second_bounds, first_keys[i])
            i += 1
        elif i == i_end or second_keys[j] < first_keys[i]:
            unshared_weight += second_distances[j, 1] * _has_both_residues(first.trace, first_bounds, second_keys[j])
            j += 1
        else:
            weight = max(first_distances[i, 1], second_distances[j, 1])
            if first_distances[i, 1] > 0 and second_distances[j, 1] > 0:
                agreement += weight * (1 - abs(first_distances[i, 0] - second_distances[j, 0]) / QS_CUTOFF)
                shared_weight += weight
                common_weight += min(first_distances[i, 1], second_distances[j, 1])
            else:
                unshared_weight += weight
            shared_count += (
                first_distances[i, 2] <= ATOM_CONTACT_CUTOFF and second_distances[j, 2] <= ATOM_CONTACT_CUTOFF
            )
            i, j = i + 1, j + 1
    sums[AGREEMENT] += agreement
    sums[SHARED_WEIGHT] += shared_weight
    sums[COMMON_WEIGHT] += common_weight
    sums[UNSHARED_WEIGHT] += unshared_weight
    sums[SHARED_CONTACT_COUNT] += shared_count


@kernel
def compute_interface_sums(first: ChainContacts, second: ChainContacts, mapping: np.ndarray) -> np.ndarray:
    """Compute (C, C, SUM_COUNT) sums for each pair a < b of `first`'s chains that both have a partner in `mapping`."""
    sums = np.zeros((len(mapping), len(mapping), SUM_COUNT))
    for a in range(len(mapping)):
        for b in range(a + 1, len(mapping)):
            if mapping[a] >= 0 and mapping[b] >= 0:
                add_interface_sums(first, a, b, second, mapping[a], mapping[b], sums[a, b])
    return sums


def score_registers(
    first: ChainContacts,
    second: ChainContacts,
    pair: tuple[int, int],
    other_pair: tuple[int, int],
    registers: np.ndarray,
    other_positions: np.ndarray,
) -> np.ndarray:
    """Compute how well each register reproduces one interface of `first`: (registers,).

    This is `AGREEMENT` with each contact's smaller weight, so that an exact register scores highest. With the larger
    weight, as in QS-global, the most tightly packed segment of a long repeat would.

    Each pair is a chain of `first` and its partner in `second`, whose keys hold residue indices. `registers` is
    (registers, residues) positions of `pair`'s partner, and `other_positions` are those of `other_pair`'s.
    """

    def get_contacts(contacts: ChainContacts, chain: int, other_chain: int) -> tuple[np.ndarray, np.ndarray]:
        pair_index = chain * len(contacts.entities) + other_chain
        rows = slice(*contacts.offsets[pair_index : pair_index + 2])
        return contacts.keys[rows], contacts.distances[rows]

    first_keys, first_distances = get_contacts(first, pair[0], other_pair[0])
    index_keys, second_distances = get_contacts(second, pair[1], other_pair[1])
    # With a position of -1 on either side, the key is negative and matches no contact.
    keys = (
        registers[:, decode_first_positions(index_keys)] << POSITION_BITS
        | other_positions[index_keys % (1 << POSITION_BITS)]
    )
    rows = np.searchsorted(first_keys, keys).clip(max=len(first_keys) - 1)
    weights = np.minimum(first_distances[rows, 1], second_distances[:, 1]) * (first_keys[rows] == keys)
    differences = np.abs(first_distances[rows, 0] - second_distances[:, 0])
    return (weights * (1 - differences / QS_CUTOFF)).sum(axis=1, dtype=np.float64)
