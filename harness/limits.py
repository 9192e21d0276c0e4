"""Maximum input sizes. They are far above real use; docs/inputs.md lists them."""

from dataclasses import dataclass

from harness.errors import InputError


@dataclass(frozen=True)
class Limit:
    """An upper bound, with the unit that its error message shows."""

    maximum: int
    unit: str

    def check_value(self, value: float) -> None:
        """Raise `InputError` if `value` exceeds the limit."""
        if value > self.maximum:
            raise InputError(f"over the limit of {self.maximum:,} {self.unit}")


CHAIN_LENGTH = Limit(10_000, "residues in a chain")
CHAINS = Limit(300, "chains in a structure")
RESIDUES = Limit(60_000, "residues in a structure")
LIGANDS = Limit(3_000, "ligand residues in a structure")
LIGAND_ATOMS = Limit(500, "heavy atoms in a ligand")
ATOMS = Limit(6_000_000, "rows in a table of a BinaryCIF file")
MAP_LENGTH = Limit(4_000, "residues in a distance map")
TRROSETTA_LENGTH = Limit(2_000, "residues for trRosetta")
TOKENS = Limit(12_000, "tokens in a table of aligned errors")
MODELS = Limit(50_000, "models of one target")
PAIRED_MODELS = Limit(10_000, "models of which all pairs are stored in memory")
FILE_BYTES = Limit(500_000_000, "bytes in an unpacked file")
ARRAY_BYTES = Limit(5_000_000_000, "bytes in an unpacked array")
ARCHIVE_BYTES = Limit(200_000_000_000, "bytes in an unpacked archive")
ARCHIVE_MEMBERS = Limit(2_000_000, "files in an archive")
DIRECTORY_FILES = Limit(500_000, "files in a directory that a method's setting names")
SUBMISSION_DETAILS = Limit(10_000, "characters in a submission.yaml")
RESAMPLES = Limit(100_000, "resamples")
COORDINATE = Limit(100_000, "Å from the origin")
