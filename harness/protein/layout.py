"""The composition of a target: its distinct sequences, its chains, and one residue axis through all chains."""

import string
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice, product

import numpy as np

from harness import limits
from harness.protein.chemistry import PROTEIN_SLOT_COUNT, decode_sequence, encode_sequence, get_slot_count
from harness.protein.structure import Chain


@dataclass(frozen=True)
class Entity:
    """A sequence that chains are copies of. The fields are hashable, so that placements on it can be cached."""

    sequence: str
    polymer: str  # protein, dna or rna
    packed_numbers: bytes
    packed_breaks: bytes

    @classmethod
    def from_arrays(cls, sequence: str, polymer: str, numbers: np.ndarray, breaks: np.ndarray) -> Entity:
        """Create an entity from its sequence, (n,) residue `numbers` and (n - 1,) chain `breaks`."""
        limits.CHAIN_LENGTH.check_value(len(sequence))
        return cls(sequence, polymer, numbers.astype(np.int64).tobytes(), breaks.astype(bool).tobytes())

    @classmethod
    def from_sequence(cls, sequence: str, polymer: str | None = None) -> Entity:
        """Create an entity without breaks, numbered from 1. By default `polymer` is inferred from the letters."""
        polymer = polymer or ("protein" if sequence.isupper() else "rna" if "u" in sequence else "dna")
        return cls.from_arrays(sequence, polymer, np.arange(1, len(sequence) + 1), np.zeros(len(sequence) - 1))

    @classmethod
    def from_chain(cls, chain: Chain) -> Entity:
        """Create an entity with the sequence, residue numbers and breaks of `chain`."""
        return cls.from_arrays(chain.sequence, chain.polymer, chain.numbers, chain.breaks)

    def __len__(self) -> int:
        return len(self.sequence)

    @property
    def numbers(self) -> np.ndarray:
        return np.frombuffer(self.packed_numbers, np.int64)

    @property
    def breaks(self) -> np.ndarray:
        """(n - 1,): whether residues are missing after each one."""
        return np.frombuffer(self.packed_breaks, bool)

    @cached_property
    def types(self) -> np.ndarray:
        return encode_sequence(self.sequence)

    def select_residues(self, indices: np.ndarray) -> Entity:
        """Select the residues at the increasing `indices`."""
        breaks = self.breaks[indices[:-1]] | (np.diff(indices) > 1)
        return Entity.from_arrays(decode_sequence(self.types[indices]), self.polymer, self.numbers[indices], breaks)


@dataclass(frozen=True)
class Layout:
    """The concatenated chains of a target. A monomer is treated as an assembly of one chain.

    >>> dimer = Layout.from_sequences(["MKV", "GA", "MKV"])
    >>> dimer.sequence, dimer.entity_of_chain, dimer.starts.tolist()
    ('MKVGAMKV', (0, 1, 0), [0, 3, 5, 8])
    """

    entities: tuple[Entity, ...]
    entity_of_chain: tuple[int, ...]

    def __post_init__(self) -> None:
        limits.CHAINS.check_value(len(self.entity_of_chain))
        limits.RESIDUES.check_value(sum(map(len, self.chains)))

    @classmethod
    def from_entities(cls, chains: Sequence[Entity]) -> Layout:
        """Create a layout from the entity of each chain."""
        entities = tuple(dict.fromkeys(chains))
        return cls(entities, tuple(map(entities.index, chains)))

    @classmethod
    def from_sequences(cls, sequences: Sequence[str]) -> Layout:
        """Create a layout from the sequence of each chain."""
        return cls.from_entities([Entity.from_sequence(sequence) for sequence in sequences])

    @cached_property
    def chains(self) -> tuple[Entity, ...]:
        return tuple(self.entities[entity] for entity in self.entity_of_chain)

    @property
    def is_assembly(self) -> bool:
        return len(self.entity_of_chain) > 1

    @property
    def is_protein_monomer(self) -> bool:
        return not self.is_assembly and self.slot_count == PROTEIN_SLOT_COUNT

    @cached_property
    def names(self) -> tuple[str, ...]:
        """A to Z, then AA, AB and so on."""
        letter_tuples = (letters for size in count(1) for letters in product(string.ascii_uppercase, repeat=size))
        return tuple(map("".join, islice(letter_tuples, len(self.chains))))

    @cached_property
    def sequence(self) -> str:
        return "".join(chain.sequence for chain in self.chains)

    @cached_property
    def slot_count(self) -> int:
        return get_slot_count(self.sequence)

    @cached_property
    def starts(self) -> np.ndarray:
        """(chains + 1,): chain k holds the residues from `starts[k]` up to `starts[k + 1]`."""
        return np.cumsum([0, *map(len, self.chains)])

    @cached_property
    def chain_of_residue(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.chains)), np.diff(self.starts))

    @cached_property
    def copy_counts(self) -> np.ndarray:
        """(entities,): the number of chains of each entity."""
        return np.bincount(self.entity_of_chain, minlength=len(self.entities))

    def get_residue_slice(self, chain: int) -> slice:
        """Return the slice of the residue axis for the chain at index `chain`."""
        return slice(self.starts[chain], self.starts[chain + 1])

    def get_residue_permutation(self, order: Sequence[int] | np.ndarray) -> np.ndarray:
        """Return the (..., L) residue indices that put chain `order[..., k]` at position k. Both are of one entity."""
        offsets = self.starts[np.asarray(order)] - self.starts[:-1]
        return np.arange(self.starts[-1]) + offsets.repeat(np.diff(self.starts), axis=-1)
