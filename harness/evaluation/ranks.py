"""Ranks and rank correlations within many groups at once, in O(n log n)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from harness.kernels import kernel


@dataclass(frozen=True)
class Groups:
    """Consecutive rows that share an id."""

    row_ids: np.ndarray  # (rows,) in ascending order

    @cached_property
    def starts(self) -> np.ndarray:
        """(groups,) indices of the first rows."""
        return np.flatnonzero(np.diff(self.row_ids, prepend=-1))

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts, append=len(self.row_ids))

    @property
    def ids(self) -> np.ndarray:
        return self.row_ids[self.starts]

    def reduce_values(self, operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        """Reduce (rows,) `values` to (groups,) floats."""
        return operation.reduceat(values, self.starts, dtype=float)

    def compute_sums(self, values: np.ndarray) -> np.ndarray:
        """Sum (rows,) `values` to (groups,)."""
        return self.reduce_values(np.add, values)

    def compute_means(self, values: np.ndarray) -> np.ndarray:
        """Average (rows,) `values` to (groups,)."""
        return self.compute_sums(values) / self.sizes

    def expand_values(self, values: np.ndarray) -> np.ndarray:
        """Repeat (groups,) `values` to (rows,)."""
        return np.repeat(values, self.sizes)

    def sort_rows(self, values: np.ndarray) -> np.ndarray:
        """Return the row indices that sort the (rows,) `values` within each group."""
        order = np.argsort(values)
        # A stable sort of 16-bit integers is a radix sort, so this takes a third of the time of `np.lexsort`.
        group_indices = self.expand_values(np.arange(len(self.sizes), dtype=np.min_scalar_type(len(self.sizes))))
        return order[np.argsort(group_indices[order], kind="stable")]

    def rank_sorted(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rank (rows,) `values` that ascend within each group.

        Returns each row's count of lower values in its group, and its rank from 1, which tied rows share as a mean.
        """
        is_new = np.empty(len(values), bool)
        is_new[1:] = values[1:] != values[:-1]
        is_new[self.starts] = True
        tie_starts = np.flatnonzero(is_new)
        tie_sizes = np.diff(tie_starts, append=len(values))
        lower_counts = np.repeat(tie_starts, tie_sizes) - self.expand_values(self.starts)
        return lower_counts, lower_counts + np.repeat((tie_sizes + 1) / 2, tie_sizes)

    def compute_pearson(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Compute each group's Pearson correlation of the (rows,) `x` and `y`."""
        x, y = (values - self.expand_values(self.compute_means(values)) for values in (x, y))
        return self.compute_sums(x * y) / np.sqrt(self.compute_sums(x * x)) / np.sqrt(self.compute_sums(y * y))

    def compute_kendall(self, x_lower_counts: np.ndarray, y_lower_counts: np.ndarray) -> np.ndarray:
        """Compute each group's Kendall's tau-b from the counts of `rank_sorted`. The rows must ascend in x."""
        net_counts, tree = np.zeros(len(self.sizes), np.int64), np.empty(self.sizes.max(initial=0) + 1, np.int32)
        _count_net_concordant_pairs(x_lower_counts, y_lower_counts, self.sizes, tree, net_counts)
        return net_counts / np.sqrt(self.compute_sums(x_lower_counts) * self.compute_sums(y_lower_counts))


@kernel
def _count_net_concordant_pairs(
    x_lower_counts: np.ndarray, y_lower_counts: np.ndarray, sizes: np.ndarray, tree: np.ndarray, net_counts: np.ndarray
) -> None:
    """Add each group's concordant pairs less its discordant pairs to `net_counts`.

    `tree` is a Fenwick tree that counts, by y, the rows with a lower x than the current row.
    """
    start = 0
    for group in range(len(sizes)):
        size, inserted_count, net_count = sizes[group], 0, 0
        for node in range(size + 1):
            tree[node] = 0
        for row in range(start, start + size):
            while inserted_count < x_lower_counts[row]:
                node = y_lower_counts[start + inserted_count] + 1
                while node <= size:
                    tree[node] += 1
                    node += node & -node
                inserted_count += 1
            # Concordant less discordant is (rows with a lower y) + (rows with a lower or equal y) - (all rows).
            net_count -= inserted_count
            for offset in range(2):
                node = y_lower_counts[row] + offset
                while node > 0:
                    net_count += tree[node]
                    node -= node & -node
        net_counts[group] = net_count
        start += size
