"""The stored results of one unit, to which each stage adds its steps."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from harness.io.opened_files import Fingerprints, compute_fingerprint, record_opened_files
from harness.store.cache import Content, Store, StoredStep, read_table
from harness.store.code import compute_code_version
from harness.store.file_dependencies import UserCode
from harness.store.keys import compute_cache_key
from harness.store.rows import Rows

STAGES = ("ingest", "label", "distances", "features", "train", "predict", "evaluate", "report")
ParallelMap = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]
"""Like `map`, but each call may run in another process, on a copy of its item."""


@dataclass
class UnitResults:
    """The steps of a unit: a target, a batch of ProteinNet records, a directory of tables, or the run itself."""

    store: Store
    name: str
    steps: dict[tuple[str, str], StoredStep] = field(default_factory=dict)  # by stage and the step's name
    failures: list[tuple[str | None, str, str]] = field(default_factory=list)  # not cached, so the next run retries

    def run_step(
        self,
        stage: str,
        name: str,
        function: Callable[..., Rows | Mapping[str, Content]],
        *inputs: Any,
        resume: Callable[..., Mapping[str, Content]] | None = None,
        user_code: UserCode | None = None,
    ) -> StoredStep:
        """Return the result of `function(*inputs)`, from the store if it is there.

        The cache key covers `inputs` and all code that the function's module imports; with `user_code`, also the files
        that the step opens. `resume(attempt, *inputs)` continues an attempt that partly failed.
        """
        key = compute_cache_key(name, inputs, compute_code_version(function.__module__))

        def compute_tables(attempt: StoredStep | None) -> Mapping[str, Content]:
            result = resume(attempt, *inputs) if resume and attempt else function(*inputs)
            return result.to_tables() if isinstance(result, Rows) else result

        # Only running the step shows which files it opens, so their paths are stored for the next lookup.
        paths_key = compute_cache_key(key, user_code.compute_location_key()) if user_code else None
        paths = self.store.read_opened_paths(stage, paths_key) if paths_key else []
        fingerprints = {path: compute_fingerprint(path) for path in paths}
        if not (step := self.store.find_result(stage, _extend_key(key, fingerprints))):
            attempt = self.store.find_last_attempt(stage, _extend_key(key, fingerprints)) if resume else None
            if user_code:
                with record_opened_files(user_code.packages, self.name) as recording:
                    tables = compute_tables(attempt)
                fingerprints = (fingerprints if attempt else {}) | recording.inputs | user_code.constructor_inputs
            else:
                tables = compute_tables(attempt)
            step = self.store.save_result(stage, _extend_key(key, fingerprints), tables)
            if paths_key and fingerprints.keys() != set(paths):
                self.store.write_opened_paths(stage, paths_key, fingerprints)
        self.steps[stage, name] = step
        return step

    def get_steps(self, stage: str | None = None) -> list[StoredStep]:
        """Return the steps of `stage`, or of all stages."""
        return [step for (step_stage, _), step in self.steps.items() if stage in (None, step_stage)]

    def select_tables(self, *tables: str) -> list[StoredStep]:
        """Select stored tables as the input of a step. To the step, every other table is empty."""
        steps = [step.select_tables(tables) for step in self.steps.values()]
        return [step for step in steps if step.checksums]

    def has_rows(self, table: str) -> bool:
        """Check whether any step so far has stored rows of `table`."""
        return any(table in step.checksums for step in self.steps.values())

    def read_rows(self, table: str, columns: Sequence[str] | None = None) -> pa.Table:
        """Read the rows of `table` from all steps so far."""
        return read_table(table, self.steps.values(), columns)


def _extend_key(key: str, fingerprints: Fingerprints) -> str:
    return compute_cache_key(key, fingerprints) if fingerprints else key
