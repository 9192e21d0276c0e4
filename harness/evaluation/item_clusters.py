"""Clusters of similar interfaces, ligands or chains. Each cluster weighs once in a table."""

from collections.abc import Mapping, Sequence

from harness.evaluation.judged_items import Item
from harness.protein.clustering import cluster_molecules
from harness.protein.interface_types import ANTIBODY_ANTIGEN, DNA, PROTEIN_DNA, Molecule


def cluster_items(items: Sequence[Item]) -> list[str]:
    """Name each item's cluster after its first member. Members have one type, similar molecules and the same ligand."""
    molecules = [_select_defining_molecules(item) for item in items]
    representatives = cluster_molecules(molecule for item_molecules in molecules for molecule in item_molecules)
    names: dict[object, str] = {}
    return [
        names.setdefault(
            (item.level, item.type, item.ligand_name, frozenset(map(representatives.__getitem__, item_molecules))),
            f"{item.target} {item.name}",
        )
        for item, item_molecules in zip(items, molecules, strict=True)
    ]


def _select_defining_molecules(item: Item) -> list[Molecule]:
    """Antibodies resemble each other, and so do DNA duplexes, so the other side defines such an interface."""
    molecules = [chain.molecule for chain in item.chains]
    if item.type == ANTIBODY_ANTIGEN:
        return [molecule for molecule in molecules if not molecule.is_antibody] or molecules
    if item.type == PROTEIN_DNA:
        return [molecule for molecule in molecules if molecule.type != DNA] or molecules
    return molecules


def group_dependent_clusters(
    clusters: Sequence[str], targets: Sequence[str], families: Mapping[str, str]
) -> dict[str, str]:
    """Map each cluster to the first of its group: those that are linked by a target or by a family of targets.

    >>> group_dependent_clusters(["a", "b", "b", "c", "d"], ["T1", "T1", "T2", "T3", "T4"], {"T2": "f", "T3": "f"})
    {'a': 'a', 'b': 'a', 'c': 'a', 'd': 'd'}
    """
    from scipy.cluster.hierarchy import DisjointSet

    components, first_clusters = DisjointSet(clusters), dict[tuple[bool, str], str]()
    for cluster, target in zip(clusters, targets, strict=True):
        components.merge(
            cluster, first_clusters.setdefault((target in families, families.get(target, target)), cluster)
        )
    return dict(sorted((cluster, min(members)) for members in components.subsets() for cluster in members))
