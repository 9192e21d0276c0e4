"""Deduplication and ranking of the models of a predictor's jobs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from harness.io.sidecars import Origin, strip_compression_suffix

_FORMS = ("relaxed", "", "unrelaxed")
"""The forms of one model's files, in order of preference."""


def select_and_rank_models(
    origins: Mapping[int, Origin], file_names: Sequence[str], contents: Sequence[object]
) -> dict[int, Origin]:
    """Select one file of each model from `origins`, and rank the models within their jobs.

    The keys index `file_names` and `contents`, which is equal for two files with the same atoms, or None if unreadable.
    """

    def get_preference(index: int) -> tuple[bool, int, bool]:
        form = _FORMS.index(origins[index].layout_match.groups.get("form", ""))
        is_mmcif = strip_compression_suffix(file_names[index]).lower().endswith("cif")
        return contents[index] is None, form, not is_mmcif

    index_by_identity: dict[object, int] = {}
    for index in sorted(origins, key=get_preference):
        index_by_identity.setdefault(origins[index].identity, index)
    jobs = _group_by_job({index: origins[index] for index in sorted(index_by_identity.values())})
    return {index: origin for job in jobs for index, origin in _rank_job(job, contents)}


def _group_by_job(origins: Mapping[int, Origin]) -> Iterator[dict[int, Origin]]:
    directories: dict[tuple[str, str], dict[str, dict[int, Origin]]] = {}
    for index, origin in origins.items():
        program, directory, job_name = origin.layout_match.job
        directories.setdefault((program, directory), {}).setdefault(job_name, {})[index] = origin
    for jobs in directories.values():
        if "" in jobs and len(jobs) == 2:
            # Early releases of AlphaFold 3 put the job's name only on the copy of the top model.
            yield {index: origin for job in jobs.values() for index, origin in job.items()}
        else:
            yield from jobs.values()


def _rank_job(job: dict[int, Origin], contents: Sequence[object]) -> Iterator[tuple[int, Origin]]:
    originals = {contents[index]: index for index, origin in job.items() if not origin.layout_match.program.is_copy}
    top_indices = set()
    for index, origin in list(job.items()):
        if origin.layout_match.program.is_copy:
            original = index if contents[index] is None else originals.get(contents[index], index)
            if original != index:
                del job[index]
                job[original] = replace(job[original], rank=job[original].rank or origin.rank)
            # A copy without a rank in its name is the job's top model.
            if origin.rank is None:
                top_indices.add(original)

    def get_sort_key(index: int) -> tuple[float, ...]:
        # Some programs round the ranking score to two decimals.
        scores = (job[index].scores.get(name, -np.inf) for name in ("ranking_score", "iptm", "ptm"))
        return index not in top_indices, *(-score for score in scores)

    if not any(origin.rank for origin in job.values()):
        ranked_indices = [
            index for index in job if "ranking_score" in job[index].scores or index in top_indices or len(job) == 1
        ]
        ranks: dict[object, int] = {}
        for position, index in enumerate(sorted(ranked_indices, key=get_sort_key), start=1):
            # Equal scores share a rank, so that the file names break no tie.
            job[index] = replace(job[index], rank=ranks.setdefault(get_sort_key(index), position))
    yield from job.items()
