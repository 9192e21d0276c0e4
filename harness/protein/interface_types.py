"""The type of a molecule, and the type of the interface between two groups of molecules."""

from collections.abc import Collection
from typing import NamedTuple

from harness.protein.antibodies import ANTIBODY_TYPES, HEAVY, LIGHT, classify_antibody

PROTEIN, PEPTIDE, DNA, RNA = "protein", "peptide", "dna", "rna"
INTERFACE_TYPES = (
    PROTEIN_PROTEIN := "protein_protein",
    ANTIBODY_ANTIGEN := "antibody_antigen",
    PROTEIN_PEPTIDE := "protein_peptide",
    PROTEIN_DNA := "protein_dna",
    PROTEIN_RNA := "protein_rna",
    PROTEIN_LIGAND := "protein_ligand",
    NUCLEIC_ACID := "nucleic_acid",
    ANTIBODY_INTERNAL := "antibody_internal",
)
MIN_PROTEIN_LENGTH = 25
"""A shorter chain of amino acids is a peptide."""


class Molecule(NamedTuple):
    """A polymer chain's type and sequence."""

    type: str  # protein, peptide, dna, rna, or one of `ANTIBODY_TYPES`
    sequence: str

    @classmethod
    def from_sequence(cls, sequence: str, polymer: str) -> Molecule:
        """Classify a chain, whose `polymer` is protein, dna or rna."""
        if polymer != PROTEIN:
            return cls(polymer, sequence)
        if len(sequence) < MIN_PROTEIN_LENGTH:
            return cls(PEPTIDE, sequence)
        return cls(classify_antibody(sequence) or PROTEIN, sequence)

    @property
    def is_antibody(self) -> bool:
        return self.type in ANTIBODY_TYPES

    @property
    def is_protein(self) -> bool:
        """Whether it is neither a peptide nor a nucleic acid."""
        return self.type == PROTEIN or self.is_antibody


def classify_interface(first: Collection[Molecule], second: Collection[Molecule]) -> str:
    """Classify the interface between two groups of polymer chains, as one of `INTERFACE_TYPES`.

    >>> classify_interface([Molecule(HEAVY, ""), Molecule(LIGHT, "")], [Molecule(PEPTIDE, "")])
    'antibody_antigen'
    """
    antibody_side_count = sum(any(molecule.is_antibody for molecule in side) for side in (first, second))
    if antibody_side_count == 1:
        return ANTIBODY_ANTIGEN
    if {frozenset(molecule.type for molecule in side) for side in (first, second)} == {
        frozenset([HEAVY]),
        frozenset([LIGHT]),
    }:
        return ANTIBODY_INTERNAL
    types = {_classify_side(first), _classify_side(second)}
    if types <= {DNA, RNA}:
        return NUCLEIC_ACID
    if types & {DNA, RNA}:
        return PROTEIN_DNA if DNA in types else PROTEIN_RNA
    return PROTEIN_PEPTIDE if types == {PROTEIN, PEPTIDE} else PROTEIN_PROTEIN


def _classify_side(molecules: Collection[Molecule]) -> str:
    """A group with a protein is a protein, such as Cas9 with its guide RNA. Otherwise its longest chain decides."""
    if any(molecule.is_protein for molecule in molecules):
        return PROTEIN
    return max(molecules, key=lambda molecule: len(molecule.sequence)).type
