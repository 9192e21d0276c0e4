"""Normalization of the column headers in users' tables."""

import re
from collections.abc import Sequence

from harness.errors import InputError
from harness.metrics.selection import BUILT_IN_SCORES

UNNAMED = "unnamed"
_SCORES_BY_COMPACT_NAME = {name.replace("_", ""): name for name in BUILT_IN_SCORES}
_ALIASES = {
    "target": ("target_name", "target_id"),
    "model": ("model_name", "model_id", "decoy"),
    "method": ("method_name",),
    "class": ("category", "classification"),
}
_TRUE_SCORE_NAME = re.compile(
    r"((real|native|official|global|mean|avg|best|ca|bb|backbone|interface|ligand|lga|ost|usalign|mmalign)_?)?"
    r"((tm_?score|gdt_?(ts|ha))\w*"
    r"|(tm|gdt|gdc|i?lddt|dock_?q|qs(glob(al)?|best)?|[cdil]?_?rmsd?|cad(score)?|ics|ips|fnat|maxsub)\d*(_\w+)?)"
    r"|(\w+_)?(true|truth|label|actual|observed)\d*(_\w+)?"
)
_ESTIMATE_NAME = re.compile(r"pred|estim|consens|confid|plddt|(^|_)(est|qa|ema|net|g?nn|ml|mine|ours|low|high)\d*($|_)")


def resembles_true_score(name: str) -> bool:
    """Check whether a normalized column name is that of a true score and not of a method.

    >>> [resembles_true_score(name) for name in ("tmscore2", "true_lddt", "cad", "plddt", "dockq_pred", "proq3d_lddt")]
    [True, True, True, False, False, False]
    """
    return bool(_TRUE_SCORE_NAME.fullmatch(name.partition(" ")[0])) and not _ESTIMATE_NAME.search(name)


def _to_snake_case(header: str) -> str:
    """Convert `header` to snake case.

    >>> _to_snake_case(" GDT-TS ")
    'gdt_ts'
    """
    return re.sub(r"[\W_]+", "_", header.strip().lower()).strip("_")


def normalize_score_name(header: str) -> str:
    """Convert `header` to snake case, or to the name of the built-in score that it matches.

    >>> normalize_score_name("TMscore"), normalize_score_name("CAD score")
    ('tm_score', 'cad_score')
    """
    name = _to_snake_case(header)
    return _SCORES_BY_COMPACT_NAME.get(name.replace("_", ""), name)


def normalize_headers(headers: Sequence[str]) -> dict[str, str]:
    """Map the normalized name of each column to its original header.

    >>> list(normalize_headers(["Model Name", "", "ProQ", "ProQ+"]))
    ['model', 'unnamed 1', 'proq', 'proq 3']
    """
    names = list(map(normalize_score_name, headers))
    for key, aliases in _ALIASES.items():
        if key not in names and (alias := next((name for name in names if name in aliases), None)):
            names[names.index(alias)] = key
    columns: dict[str, str] = {}
    for index, (name, header) in enumerate(zip(names, (" ".join(text.split()) for text in headers), strict=True)):
        if name in columns and (name in BUILT_IN_SCORES or name in _ALIASES or columns[name].lower() == header.lower()):
            raise InputError(f"two columns are named {name}")
        columns[f"{name or UNNAMED} {index}" if name in columns or not name else name] = header
    return columns
