"""The stored facts that make targets related: their sequences and families."""

import pyarrow as pa

RELATION_COLUMNS = {
    "models": ["target"],
    "targets": ["target", "sequence"],
    "domains": ["target", "first_residue", "last_residue"],
    "target_facts": ["target", "family"],
}


def decode_sequences(models: pa.Table, targets: pa.Table, domains: pa.Table) -> dict[str, str]:
    """Map each target that has models to its sequence, cut to its domain; to "" if it has no sequence."""
    full_sequences = {row["target"]: row["sequence"] or "" for row in targets.to_pylist()}
    domain_sequences: dict[str, str] = {}
    for row in domains.to_pylist():
        segment = full_sequences.get(row["target"], "")[row["first_residue"] - 1 : row["last_residue"]]
        domain_sequences[row["target"]] = domain_sequences.get(row["target"], "") + segment
    sequences = full_sequences | domain_sequences
    return {target: sequences.get(target, "") for target in sorted(models["target"].unique().to_pylist())}


def decode_families(target_facts: pa.Table) -> dict[str, str]:
    """Map each target that has a family to it. Of several rows the first counts, as in the leaderboards."""
    return {row["target"]: row["family"] for row in reversed(target_facts.to_pylist()) if row["family"]}
