"""The table of the shipped benchmarks."""

import numpy as np

from harness.sources.benchmarks.manifest import list_benchmarks, load_manifest


def tabulate_benchmarks() -> dict[str, np.ndarray]:
    """Build a row for each shipped benchmark from its manifest, without a download. `size` is in MB."""
    rows = []
    for name in list_benchmarks():
        manifest = load_manifest(name)
        rows.append(
            {
                "name": name,
                "targets": manifest.target_count,
                "models": manifest.model_count,
                "has_coordinates": manifest.has_coordinates,
                "truth": manifest.truth,
                "size": manifest.size_mb,
                "licence": manifest.licence,
                "citation": manifest.citation,
            }
        )
    return {column: np.array([row[column] for row in rows], object) for column in rows[0]}
