"""CASP's PatchQS and PatchDockQ: the scores of the two patches around each interface residue of a model."""

import numpy as np

from harness.geometry.binding import CONTACT_DISTANCE
from harness.geometry.contacts import ATOM_CONTACT_CUTOFF, QS_CUTOFF, compute_qs_weight
from harness.geometry.interfaces import INTERFACE_CUTOFF, compute_docking_rmsds, compute_dockq
from harness.geometry.neighbours import find_neighbours
from harness.kernels import helper, kernel
from harness.protein.chemistry import CA, CB, encode_sequence, is_nucleotide
from harness.protein.structure import compute_beta_carbons


def compute_patch_scores(sequence: str, chains: np.ndarray, model: np.ndarray, native: np.ndarray) -> np.ndarray:
    """Compute (2, L) PatchQS and PatchDockQ. `chains` has each residue's chain index.

    `model` and `native` are (L, slots, 3) in Å, along the model's residues. The scores are NaN except for the amino
    acids at an interface of the model whose patches have no residue that the native lacks.
    """
    residues = np.flatnonzero(~is_nucleotide(encode_sequence(sequence)))
    betas = np.array([compute_beta_carbons(sequence, atoms)[residues] for atoms in (model, native)], np.float32)
    starts, partners, _ = find_neighbours(betas[0], chains[residues], QS_CUTOFF)
    pairs = np.array([np.repeat(np.arange(len(residues)), np.diff(starts).astype(int)), partners.astype(int)])
    is_near_chain = np.zeros((len(residues), chains.max() + 1), bool)
    is_near_chain[pairs, chains[residues][pairs[::-1]]] = True
    # Only the residues within 12 Å of another chain can be in a patch.
    mask = is_near_chain.any(axis=1)
    residues, atoms = residues[mask], np.array([model[residues[mask]], native[residues[mask]]], np.float32)
    qs, fnat, irmsd, lrmsd = _score_patches(
        np.ascontiguousarray(betas[:, mask]), atoms, chains[residues].astype(np.int64), is_near_chain[mask]
    )
    scores = np.full((2, len(sequence)), np.nan)
    scores[:, residues] = qs, np.where(np.isnan(qs), np.nan, compute_dockq(fnat, irmsd, lrmsd))
    return scores


@helper
def _compute_distance(first: np.ndarray, second: np.ndarray) -> float:
    return np.sqrt((first[0] - second[0]) ** 2 + (first[1] - second[1]) ** 2 + (first[2] - second[2]) ** 2)


@helper
def _compute_min_distance(first: np.ndarray, second: np.ndarray) -> float:
    """Compute the distance between the closest atoms of two (slots, 3) residues."""
    minimum = np.inf
    for i in range(len(first)):
        for j in range(len(second) if np.isfinite(first[i, 0]) else 0):
            distance = _compute_distance(first[i], second[j])
            minimum = distance if distance < minimum else minimum
    return minimum


@helper
def _append_backbone(rows: np.ndarray, count: int, residue: int, slot_count: int) -> int:
    for slot in range(CB):
        rows[count + slot] = residue * slot_count + slot
    return count + CB


@kernel
def _score_patches(betas: np.ndarray, atoms: np.ndarray, chains: np.ndarray, is_near_chain: np.ndarray) -> np.ndarray:
    """Compute (4, n) QS-global, fnat, iRMSD and LRMSD. The first axis of `betas` and `atoms` is model, native.

    The first patch is the residues of the chain within 8 Å of the residue. The second is the residues of other chains
    within 8 Å of the closest such residue, and within 12 Å of the first chain.
    """
    count, slot_count = len(chains), atoms.shape[2]
    results, starts = np.full((4, count), np.nan), np.zeros(4, np.int64)
    patches, rows = np.empty((2, count), np.int64), np.empty(2 * CB * count, np.int64)
    is_interface, sizes = np.zeros(count, np.bool_), np.zeros(2, np.int64)
    for centre in range(count):
        partner, partner_distance = -1, CONTACT_DISTANCE
        for other in range(count):
            distance = _compute_distance(betas[0, centre], betas[0, other])
            if chains[other] != chains[centre] and distance <= partner_distance:
                partner, partner_distance = other, distance
        if partner < 0:
            continue
        sizes[0], sizes[1], is_covered = 0, 0, True
        for other in range(count):
            side = int(chains[other] != chains[centre])
            is_close = _compute_distance(betas[0, partner if side else centre], betas[0, other]) <= CONTACT_DISTANCE
            if is_close and (not side or is_near_chain[other, chains[centre]]):
                patches[side, sizes[side]], is_interface[other] = other, False
                sizes[side] += 1
                is_covered &= np.isfinite(atoms[1, other, CA, 0])
        if not is_covered:
            continue

        agreement = total_weight = 0.0
        contact_count = shared_count = 0
        for first in patches[0, : sizes[0]]:
            for second in patches[1, : sizes[1]]:
                model_distance = _compute_distance(betas[0, first], betas[0, second])
                native_distance = _compute_distance(betas[1, first], betas[1, second])
                weight = compute_qs_weight(min(model_distance, native_distance))
                total_weight += weight
                if max(model_distance, native_distance) < QS_CUTOFF:
                    agreement += weight * (1 - abs(model_distance - native_distance) / QS_CUTOFF)
                # OpenStructure takes the model as DockQ's reference here, so its contacts and interface count.
                distance = _compute_min_distance(atoms[0, first], atoms[0, second])
                if distance <= INTERFACE_CUTOFF:
                    is_interface[first] = is_interface[second] = True
                if distance <= ATOM_CONTACT_CUTOFF:
                    contact_count += 1
                    shared_count += _compute_min_distance(atoms[1, first], atoms[1, second]) <= ATOM_CONTACT_CUTOFF
        results[0, centre] = agreement / total_weight
        if not contact_count:
            continue

        row_count = 0
        for side in range(2):
            for residue in patches[side, : sizes[side]]:
                if is_interface[residue]:
                    row_count = _append_backbone(rows, row_count, residue, slot_count)
        starts[1], receptor = row_count, int(sizes[0] <= sizes[1])
        for group in range(2):
            side = receptor ^ group
            for residue in patches[side, : sizes[side]]:
                row_count = _append_backbone(rows, row_count, residue, slot_count)
            starts[2 + group] = row_count
        rmsds = compute_docking_rmsds(atoms[0].reshape(-1, 3), atoms[1].reshape(-1, 3), rows, starts)
        results[1, centre] = shared_count / contact_count
        results[2, centre], results[3, centre] = rmsds[0, 0], rmsds[1, 0]
    return results
