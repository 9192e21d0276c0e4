"""ProteinNet text, written for tests."""

import numpy as np


def format_record(name, sequence, backbone, mask=None):
    rows = "\n".join(
        "\t".join(f"{value:.1f}" for value in row) for row in 100 * np.nan_to_num(backbone).reshape(-1, 3).T
    )
    return f"[ID]\n{name}\n[PRIMARY]\n{sequence}\n[TERTIARY]\n{rows}\n[MASK]\n{mask or '+' * len(sequence)}\n\n"
