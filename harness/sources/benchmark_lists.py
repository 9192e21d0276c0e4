"""Lists of benchmarks, each written NAME or NAME:SPLIT: as one data set, and as targets to exclude from a fit."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness.errors import InputError, prefix_errors
from harness.io.names import to_name_list
from harness.protein.confidence import BfactorUnits
from harness.sources.base import Unit
from harness.sources.benchmarks.manifest import is_manifest_path, list_benchmarks
from harness.sources.benchmarks.source import Benchmark
from harness.sources.tables import SourceWithPredictions
from harness.target.files import TargetFiles

_ENTRY = re.compile(r"(?P<manifest>.*?)(?::(?P<split>[\w-]+))?", re.DOTALL)


def _parse_entry(entry: str) -> tuple[str, str | None]:
    """Parse `entry` into a manifest's name or path, and a split.

    >>> _parse_entry("casp_pools:test"), _parse_entry("C:/sets/mine.yaml")
    (('casp_pools', 'test'), ('C:/sets/mine.yaml', None))
    """
    match = _ENTRY.fullmatch(entry)
    assert match
    return match["manifest"], match["split"]


def is_benchmark_entry(entry: str) -> bool:
    """Check whether `entry` names a benchmark. An existing path has precedence over a shipped benchmark's name."""
    manifest, _ = _parse_entry(entry)
    return is_manifest_path(manifest) or (manifest in list_benchmarks() and not Path(entry).exists())


def open_benchmark(entry: str, targets: Sequence[str] | None = None) -> Benchmark:
    """Open the benchmark NAME or NAME:SPLIT, restricted to `targets` if given. NAME may be a manifest's path."""
    manifest, split = _parse_entry(entry)
    return Benchmark(manifest=manifest, split=split, targets=targets)


def list_target_names(benchmark: Benchmark) -> list[str]:
    """List the targets of `benchmark`'s split, without downloading their coordinates."""
    tree = benchmark.open_tree()
    names = {name for layout in benchmark.layouts if layout.defines_targets for name in layout.map_targets(tree)}
    return sorted(names.intersection(benchmark.definition.splits[benchmark.split]) if benchmark.split else names)


def iter_target_files(benchmark: Benchmark) -> Iterator[TargetFiles]:
    """Yield the targets of `benchmark` that have coordinates, after downloading them."""
    return (unit for unit in benchmark.iter_units() if isinstance(unit, TargetFiles))


@dataclass(kw_only=True)
class CombinedBenchmarks(SourceWithPredictions):
    """The coordinates of the benchmarks in `names`. Each benchmark is a split, as `train.folds=sources` needs."""

    names: str | Sequence[str] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        with prefix_errors("dataset.names"):
            self._benchmarks = {entry: open_benchmark(entry) for entry in to_name_list(self.names)}
            if not self._benchmarks:
                raise InputError("expected a list of benchmarks, such as [casp12_domains,cameo_2017]")
            for entry, benchmark in self._benchmarks.items():
                if benchmark.provides_labels:
                    raise InputError(f"{entry} comes with its labels; only benchmarks of coordinates can be combined")
            if self.bfactor == "auto":
                self.bfactor = self._merge_bfactor_units()
        self.note = " ".join(filter(None, (self.note, *(benchmark.note for benchmark in self._benchmarks.values()))))

    def _merge_bfactor_units(self) -> BfactorUnits:
        """Merge the manifests' default `bfactor`. A pLDDT needs no declaration, since its values identify it."""
        units = {
            entry: benchmark.definition.defaults.get("dataset", {}).get("bfactor", "auto")
            for entry, benchmark in self._benchmarks.items()
        }
        declared = {entry: unit for entry, unit in units.items() if unit not in ("auto", "plddt")}
        merged: dict[str, str] = {}
        for entry, unit in declared.items():
            if isinstance(unit, str):
                if any(other != unit for other in units.values()):
                    raise InputError(f"{entry} needs bfactor={unit}, and others do not; set dataset.bfactor by model")
                return unit
            merged |= unit
        return merged | {"*": merged.get("*", "auto")} if merged else "auto"

    def iter_units(self) -> Iterator[Unit]:
        user_tables = self.collect_predictions()  # A wrong path is reported before the download.
        entries_by_target: dict[str, str] = {}
        for entry, benchmark in self._benchmarks.items():
            for name in list_target_names(benchmark):
                if entries_by_target.setdefault(name, entry) != entry:
                    raise InputError(
                        f"dataset.names: both {entries_by_target[name]} and {entry} have the target {name}"
                    )
        selected_names = self.select_targets(entries_by_target)
        for entry, benchmark in self._benchmarks.items():
            families = {name: family for family, names in benchmark.definition.families.items() for name in names}
            if names := [name for name in selected_names if entries_by_target[name] == entry]:
                for target in iter_target_files(open_benchmark(entry, names)):
                    yield replace(target, split=benchmark.name, family=families.get(target.name, target.family))
        if user_tables.submissions:
            yield user_tables
