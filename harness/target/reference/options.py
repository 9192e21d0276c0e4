"""The user's options for scoring."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.errors import InputError, check_choice
from harness.protein.chemistry import CA, C
from harness.protein.placement import BY_SEQUENCE, MatchRules

DRMSD_ATOMS = {"ca": slice(CA, CA + 1), "backbone": slice(0, C + 1)}


@dataclass(frozen=True)
class ScoringOptions:
    """How residues are matched, and which chains and atoms are scored."""

    rules: MatchRules = BY_SEQUENCE
    drmsd_atoms: str = "ca"
    chains: str | Sequence[str] | None = None
    """The native's chains to score, as `A,B`."""
    partners: str | None = None
    """Two groups of the native's chains to score as one interface, as `HL:A`, or `H1,L1:A1` for longer names."""
    assembly: str | int | None = None
    """The biological assembly of the native to score against."""
    listed_chains: tuple[str, ...] = ()
    """The `Native.list_chain_ids` that a target list names. Only the candidates with the most of them are tried."""

    def __post_init__(self) -> None:
        check_choice("drmsd_atoms", self.drmsd_atoms, DRMSD_ATOMS)
        if self.partners is not None:
            sides = str(self.partners).split(":")
            if len(sides) != 2 or not all(side.strip(" ,") for side in sides):
                raise InputError(f"partners must be two groups of chains, such as HL:A, got {self.partners!r}")
            if self.chains is not None:
                raise InputError(f"set chains or partners, not both; got {self.chains!r} and {self.partners!r}")

    def get_chain_sides(self, available: Sequence[str]) -> dict[str, int] | None:
        """Map each selected chain to its side of the interfaces. Returns None if no chains are selected.

        >>> ScoringOptions(partners="HL:A").get_chain_sides(["A", "B", "H", "L"])
        {'H': 0, 'L': 0, 'A': 1}
        """
        if self.partners is not None:
            groups = [_parse_chain_names(side, available) for side in str(self.partners).split(":")]
        elif self.chains is not None:
            chain_list = ",".join(map(str, self.chains)) if isinstance(self.chains, list | tuple) else str(self.chains)
            groups = [[name] for name in _parse_chain_names(chain_list, available)]
        else:
            return None
        sides = {name: side for side, names in enumerate(groups) for name in names}
        if len(sides) < sum(map(len, groups)) or not sides:
            setting = "chains" if self.partners is None else "partners"
            raise InputError(f"{setting} must name each chain once, got {getattr(self, setting)!r}")
        return sides


def _parse_chain_names(text: str, available: Sequence[str]) -> list[str]:
    words = [word.strip() for word in text.split(",") if word.strip()]
    names = [
        name for word in words for name in (word if word not in available and set(word) <= set(available) else [word])
    ]
    if unknown := [name for name in names if name not in available]:
        raise InputError(f"the native has no chain {unknown[0]} to score, only {', '.join(available)}")
    return names
