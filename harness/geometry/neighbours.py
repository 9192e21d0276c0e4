"""Fixed-radius neighbour search."""

from typing import NamedTuple

import numpy as np

from harness.geometry.simd import (
    LANE_INDICES,
    WIDTH,
    allocate_aligned,
    broadcast,
    load,
    reduce_any,
    reduce_sum,
    sqrt,
    store,
    to_bitmask,
    where,
)
from harness.kernels import helper, kernel


class Tiles(NamedTuple):
    """Neighbour distances in tiles. A tile is one atom against a block of sixteen consecutive atoms."""

    starts: np.ndarray  # the tiles of atom i are those from starts[i] up to starts[i + 1]
    blocks: np.ndarray  # the block index of each tile
    distances: np.ndarray  # (tiles, 16), with NaN where there is no pair
    counts: np.ndarray  # the pair count of each atom, with both earlier and later atoms

    def to_pair_list(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Convert to the starts, partners and distances that `find_neighbours` returns."""
        # One extra element takes the branchless writes that are discarded.
        capacity = int(self.counts.sum(dtype=np.float64)) // 2 + 1
        starts = np.zeros_like(self.starts)
        partners = np.empty(capacity, np.uint32)
        distances = np.empty(capacity, np.float32)
        _list_pairs(*self[:3], starts, partners, distances)
        return starts, partners[:-1], distances[:-1]


def find_neighbours(
    points: np.ndarray, residues: np.ndarray, radius: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Find the pairs i < j of (n, 3) `points` that are in different residues and closer than `radius`.

    Returns starts, partners and distances: the partners of i are `partners[starts[i]:starts[i + 1]]`, in order.

    >>> points = np.array([[0, 0, 0], [1, 0, 0], [0, 3, 4]])
    >>> starts, partners, distances = find_neighbours(points, np.array([0, 0, 1]), 5.05)
    >>> starts.tolist(), partners.tolist(), distances.tolist()
    ([0, 1, 1, 1], [2], [5.0])
    """
    return find_neighbour_tiles(points, residues, radius).to_pair_list()


def find_neighbour_tiles(points: np.ndarray, residues: np.ndarray, radius: float) -> Tiles:
    """Find the pairs of `find_neighbours` as tiles. Bounding boxes of consecutive atoms exclude most blocks."""
    padded = np.full((-(-len(points) // WIDTH) * WIDTH, 4), np.nan, np.float32)
    padded[: len(points), :3], padded[: len(points), 3] = points, residues
    atom_blocks = padded.reshape(-1, WIDTH, 4).transpose(0, 2, 1).copy()
    starts, counts = np.zeros(len(points) + 1, np.uint64), np.zeros(len(padded), np.float32)
    blocks, distances = _fill_tiles(atom_blocks, np.float32(radius), starts, counts)
    return Tiles(starts, blocks, distances, counts[: len(points)])


@helper
def _compute_bounding_boxes(atoms: np.ndarray) -> np.ndarray:
    """Compute (6, blocks) bounding boxes: the minimum x, y and z, then the maximum."""
    boxes = np.empty((6, len(atoms)), np.float32)
    for block in range(len(atoms)):
        for axis in range(3):
            low, high = np.inf, -np.inf
            for lane in range(WIDTH):
                value = atoms[block, axis, lane]
                low, high = value if value < low else low, value if value > high else high
            boxes[axis, block], boxes[3 + axis, block] = low, high
    return boxes


@helper
def _find_nearby_blocks(boxes: np.ndarray, first: int, radius: np.float32, nearby: np.ndarray) -> int:
    """Fill `nearby[0]` with the blocks >= `first` whose boxes are within `radius` of its box. Return their count."""
    count = 0
    for second in range(np.uint64(first), np.uint64(boxes.shape[1])):
        is_near = True
        for axis in range(3):
            is_near &= boxes[axis, first] - boxes[3 + axis, second] < radius
            is_near &= boxes[axis, second] - boxes[3 + axis, first] < radius
        nearby[0, count] = second
        count += is_near
    return count


@helper(forceinline=True)
def _mask_atoms_near_box(atoms: np.ndarray, block: int, boxes: np.ndarray, other_block: int, radius: np.float32) -> int:
    """Compute a bitmask of the atoms of `block` within `radius` of the box of `other_block`."""
    squared = broadcast(0)
    for axis in range(3):
        coordinate = load(atoms, 4 * block + axis)
        below, above = boxes[axis, other_block] - coordinate, coordinate - boxes[3 + axis, other_block]
        gap = where(below > 0, below, where(above > 0, above, 0))
        squared += gap * gap
    # The margin is for rounding.
    return to_bitmask(squared < radius * radius * 1.001)


@kernel
def _fill_tiles(
    atoms: np.ndarray, radius: np.float32, starts: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fill `starts` and `counts`, and return the blocks and distances. `atoms` is (blocks, 4, 16): x, y, z, residue."""
    boxes, nearby, capacity = _compute_bounding_boxes(atoms), np.empty((3, len(atoms) + 1), np.int64), 1
    for block in range(len(atoms)):
        capacity += _find_nearby_blocks(boxes, block, radius, nearby) * WIDTH
    # Unused pages of these buffers are never written, so they cost no memory.
    blocks, distances = np.empty(capacity, np.uint32), allocate_aligned(capacity)
    tile_count, block_neighbour_count = np.uint64(0), 0
    for i in range(len(starts) - 1):
        block, lane = i // WIDTH, i % WIDTH
        if lane == 0:
            block_neighbour_count = _find_nearby_blocks(boxes, block, radius, nearby)
            for k in range(block_neighbour_count):
                nearby[1, k] = _mask_atoms_near_box(atoms, block, boxes, nearby[0, k], radius)
        atom_neighbour_count = np.uint64(0)
        for k in range(np.uint64(block_neighbour_count)):
            nearby[2, atom_neighbour_count] = nearby[0, k]
            atom_neighbour_count += np.uint64(nearby[1, k] >> lane & 1)

        x, y, z, residue = atoms[block, 0, lane], atoms[block, 1, lane], atoms[block, 2, lane], atoms[block, 3, lane]
        # The first block contains atom i, so only its later atoms count.
        pair_counts, squared_cutoff = broadcast(0), where(load(LANE_INDICES, 0) > lane, radius * radius, 0)
        for k in range(atom_neighbour_count):
            other_block = nearby[2, k]
            dx = load(atoms, 4 * other_block) - x
            dy = load(atoms, 4 * other_block + 1) - y
            dz = load(atoms, 4 * other_block + 2) - z
            squared, residue_offset = dx * dx + dy * dy + dz * dz, load(atoms, 4 * other_block + 3) - residue
            is_pair = squared < where(residue_offset * residue_offset > 0, squared_cutoff, 0)
            store(distances, tile_count, where(is_pair, sqrt(squared), np.nan))
            blocks[tile_count] = other_block
            tile_count += np.uint64(reduce_any(is_pair))
            increments, squared_cutoff = where(is_pair, 1, 0), broadcast(radius * radius)
            store(counts, other_block, load(counts, other_block) + increments)
            pair_counts += increments
        counts[i] += reduce_sum(pair_counts)
        starts[i + 1] = tile_count
    return blocks[:tile_count], distances[:tile_count]


@kernel
def _list_pairs(
    tile_starts: np.ndarray,
    blocks: np.ndarray,
    tiles: np.ndarray,
    starts: np.ndarray,
    partners: np.ndarray,
    distances: np.ndarray,
) -> None:
    pair_count = np.uint64(0)
    for i in range(len(starts) - 1):
        for tile in range(tile_starts[i], tile_starts[i + 1]):
            for lane in range(WIDTH):
                distance = tiles[tile, lane]
                partners[pair_count], distances[pair_count] = blocks[tile] * WIDTH + lane, distance
                pair_count += np.uint64(distance >= 0)
        starts[i + 1] = pair_count
