"""FASTA files."""

import re
from collections.abc import Iterable, Sequence

from harness import limits
from harness.errors import InputError
from harness.io.files import File, read_text
from harness.protein.chemistry import decode_sequence, encode_sequence
from harness.protein.layout import Layout
from harness.protein.structure import Chain

_ANNOTATION = re.compile("[CHE]+|[eb-]+")
_BASES = set("ACGTUN")
# As Boltz and Chai mark a ligand's record, and ColabFold a part of a sequence that is no protein.
_LIGAND_HEADER = re.compile(r"(^|\|)(smiles|ccd|ligand|glycan)(\||$)", re.IGNORECASE)
_TYPED_PART = re.compile(r"(\w+)\|([^|]*)(?:\|(\d{1,4}))?")


def split_records(file: File) -> list[tuple[str, list[str]]]:
    """Split a file into headers and their unprocessed lines. A bare sequence has an empty header."""
    records: list[tuple[str, list[str]]] = []
    for line in map(str.strip, read_text(file).splitlines()):
        if line.startswith(">"):
            records.append((line[1:].strip(), []))
        elif line and not line.startswith((";", "#")):
            if not records:
                records.append(("", []))
            records[-1][1].append(line)
    return records


def _strip_annotations(lines: list[str]) -> str:
    """SCRATCH and DNCON2 put a line of secondary structure and one of burial under the sequence."""
    sequence = ""
    for line in lines:
        if len(line) == len(sequence) and _ANNOTATION.fullmatch(line) and not _ANNOTATION.fullmatch(sequence):
            break
        sequence += line
    return sequence


def read_sequences(file: File) -> dict[str, list[str]]:
    """Read each record's protein chains, keyed by the first word of its header."""
    return {
        header.partition(" ")[0]: list(map(clean_sequence, split_chains(_strip_annotations(lines))))
        for header, lines in split_records(file)
    }


def read_unchecked_sequences(file: File) -> dict[str, str]:
    """Read a database: each distinct sequence in upper case, with the first word of its first header.

    Any length is accepted, and all but letters is dropped. A colon separates chains.
    """
    names: dict[str, str] = {}
    for header, lines in split_records(file):
        if not header:
            raise InputError("it is not FASTA: a sequence has no line that starts with >")
        for chain in filter(None, re.sub("[^A-Z:]", "", "".join(lines).upper()).split(":")):
            names.setdefault(chain, header.split()[0])
    if not names:
        raise InputError("it holds no sequence")
    return names


def read_composition(file: File) -> list[str]:
    """Read the sequence of each chain. Chains are separate records, or separated by colons as in ColabFold."""
    records = [lines for header, lines in split_records(file) if not _LIGAND_HEADER.search(header)]
    if not records:
        raise InputError("it holds no sequence")
    chains = [chain for lines in records for chain in split_chains(_strip_annotations(lines))]
    limits.CHAINS.check_value(len(chains))
    return chains


def split_chains(text: str) -> list[str]:
    """Split ColabFold's colon-separated notation into chain sequences, without ligands.

    >>> split_chains("MKV:DNA|ACGT|2:ccd|ATP")
    ['MKV', 'ACGT', 'ACGT']
    """
    chains = []
    for part in text.split(":"):
        if not (match := _TYPED_PART.fullmatch(part)):
            chains.append(_parse_letters(part))
        elif match[1].lower() in ("dna", "rna"):
            chains += [_parse_letters(match[2])] * int(match[3] or 1)
    return chains


def build_sequence_layout(composition: Sequence[str], chains: Iterable[Chain]) -> Layout:
    """Build a layout from sequences. `chains` decide whether one such as GATTACA is a peptide or a nucleic acid."""
    sequences = {chain.sequence for chain in chains}
    has_nucleic = any(sequence.islower() for sequence in sequences)
    ambiguous_peptides = [sequence for sequence in sequences if set(sequence) <= _BASES]

    def encode_polymer_type(letters: str) -> str:
        is_nucleic = (
            has_nucleic and set(letters) <= _BASES and not any(peptide in letters for peptide in ambiguous_peptides)
        )
        return letters.lower() if is_nucleic else clean_sequence(letters)

    return Layout.from_sequences(list(map(encode_polymer_type, composition)))


def _parse_letters(text: str) -> str:
    letters = re.sub(r"[\s\d\u200b\ufeff]", "", text).rstrip("*").upper()
    if invalid_match := re.search("[^A-Z]", letters):
        raise InputError(f"{invalid_match.group()!r} is not an amino acid")
    if not letters:
        raise InputError("a sequence is empty")
    limits.CHAIN_LENGTH.check_value(len(letters))
    return letters


def clean_sequence(text: str) -> str:
    """Convert a protein sequence to upper case without whitespace, digits or a final `*`. Rare letters become X.

    >>> clean_sequence("1 mkt ayb*")
    'MKTAYX'
    """
    return decode_sequence(encode_sequence(_parse_letters(text).replace("U", "C")))
