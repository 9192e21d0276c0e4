"""Normalization of target and model names."""

from collections.abc import Callable, Iterable


def build_name_normalizer(known_names: Iterable[str]) -> Callable[[str], str]:
    """Build a function that maps a name to its case-insensitive match in `known_names`, if that match is unique.

    >>> list(map(build_name_normalizer(["Model_1", "1abc_A", "1abc_a"]), ["MODEL_1", "1abc_a", "1ABC_A", "x"]))
    ['Model_1', '1abc_a', '1ABC_A', 'x']
    """
    names_by_casefold: dict[str, set[str]] = {}
    for name in known_names:
        names_by_casefold.setdefault(name.casefold(), set()).add(name)

    def normalize_name(name: str) -> str:
        candidates = names_by_casefold.get(str(name).casefold(), set())
        return next(iter(candidates)) if len(candidates) == 1 else name

    return normalize_name


def to_name_list(value: object) -> list[str]:
    """Convert a setting that is one name, a collection of names or None to a list."""
    return [] if value is None else list(map(str, value if isinstance(value, list | tuple | set) else [value]))
