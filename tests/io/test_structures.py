import bz2
import gzip
import io
import lzma
import re
import zipfile
from unittest.mock import Mock

import numpy as np
import pytest
from Bio.PDB import MMCIFParser, PDBParser

from harness import limits
from harness.errors import InputError
from harness.io import structures
from harness.io.structures import read_chains, read_models
from harness.protein.chemistry import ATOM_NAMES
from harness.protein.matching import match_sequence
from tests.support.data import build_tarball, format_structure, make_memory_file, read_archive


@pytest.fixture(scope="module")
def lines(native):
    return [
        line for line in format_structure(native.sequence, native.coordinates).splitlines() if line.startswith("ATOM")
    ]


def get_residue_number(line):
    return int(line[22:26])


def renumber_residues(lines, change):
    return [f"{line[:22]}{change(get_residue_number(line)):>5}{line[27:]}" for line in lines]


def shift_atom(line):
    return f"{line[:30]}{float(line[30:38]) + 1:8.3f}{line[38:]}"


def add_conformers(lines):
    first = [f"{line[:16]}A{line[17:]}" if get_residue_number(line) in (5, 9) else line for line in lines]
    second = [
        shift_atom(f"{line[:16]}B{'SER' if get_residue_number(line) == 9 else line[17:20]}{line[20:]}")
        for line in lines
    ]
    return sorted(first + [line for line in second if get_residue_number(line) in (5, 9)], key=get_residue_number)


LIGANDS = [
    "HETATM 9001  O   HOH A 201      10.000  10.000  10.000  1.00  0.00           O",
    "HETATM 9002 CA    CA A 202      11.000  12.000  10.000  1.00  0.00          CA",
    "HETATM 9003  CA  GLU A 203      90.000  90.000  90.000  1.00  0.00           C",
    "ATOM   9004  C1'  DA B   1      21.000  12.000  10.000  1.00  0.00           C",
]
VALID_VARIANTS = {
    "shifted": lambda lines: renumber_residues(lines, lambda n: f"{n + 300} "),
    "negative": lambda lines: renumber_residues(lines, lambda n: f"{n - 20} "),
    "restarted": lambda lines: renumber_residues(lines, lambda n: f"{(n - 1) % 40 + 1} "),
    "insertion codes": lambda lines: renumber_residues(lines, lambda n: f"{n // 2}{' A'[n % 2]}"),
    "blank chain": lambda lines: [f"{line[:21]} {line[22:]}" for line in lines],
    "short lines": lambda lines: [line[:54] for line in lines],
    "left-justified": lambda lines: [f"{line[:12]}{line[12:16].strip():<4}{line[16:66]}" for line in lines],
    "entry id": lambda lines: [f"{line[:72]}1ABC{index:4}" for index, line in enumerate(lines)],
    "CRLF and a blank first line": lambda lines: ["\r", *(line + "\r" for line in lines)],
    "byte-order mark": lambda lines: ["\ufeff" + lines[0], *lines[1:]],
    "CASP": lambda lines: [
        "PFRMAT TS",
        "MODEL 1",
        "PARENT 1abc",
        *lines[:303],
        "TER",
        "PARENT N/A",
        *lines[303:],
        "END",
    ],
    "selenomethionine": lambda lines: [
        "HETATM" + line[6:].replace("MET", "MSE").replace(" SD ", "SE  ") if "MET" in line else line for line in lines
    ],
    "hydrogens": lambda lines: [
        atom_line for line in lines for atom_line in (line, shift_atom(f"{line[:12]}1HB {line[16:]}"))
    ],
    "ligands": lambda lines: lines + LIGANDS,
    "alternate locations": add_conformers,
    "side chains last": lambda lines: sorted(lines, key=lambda line: line[12:16].strip() not in ("N", "CA", "C", "O")),
}


@pytest.mark.parametrize("change", VALID_VARIANTS)
def test_valid_pdb_variants_give_the_same_coordinates(native, lines, change):
    (entry,) = read_models([make_memory_file("\n".join(VALID_VARIANTS[change](lines)), "no_extension")])
    matched = match_sequence(native.sequence, entry.chains)
    np.testing.assert_array_equal(matched.coordinates, native.coordinates)


INVALID_VARIANTS = {
    "not a number": lambda lines: [*lines[:9], f"{lines[9][:30]}********{lines[9][38:]}", *lines[10:]],
    "is not a number": lambda lines: [*lines[:9], f"{lines[9][:38]}     nan{lines[9][46:]}", *lines[10:]],
    "residue 1 is repeated": lambda lines: lines + lines,
    "residue 7 is repeated": lambda lines: sorted(
        lines + [line for line in lines if get_residue_number(line) == 7], key=get_residue_number
    ),
    "truncated": lambda lines: [*lines[:50], lines[50][:50]],
    "first column": lambda lines: [*lines[:9], " " + lines[9], *lines[10:]],
    "empty": lambda lines: [],
    "no atoms": lambda lines: ["<html>Not found</html>"],
    "no amino acid": lambda lines: LIGANDS[:2],
}


@pytest.mark.parametrize("reason", INVALID_VARIANTS)
def test_an_invalid_file_gets_an_error_status(lines, reason):
    assert reason in read_models([make_memory_file("\n".join(INVALID_VARIANTS[reason](lines)))])[0].status


def test_an_atom_at_the_origin_is_not_missing(native):
    (chain,) = read_chains(
        make_memory_file(format_structure(native.sequence, native.coordinates - native.coordinates[4, 1]))
    )
    assert chain.coordinates[4, 1].tolist() == [0, 0, 0]


@pytest.mark.parametrize("terminator", [["ENDMDL"], ["END"], []])
def test_every_model_of_a_file(lines, terminator):
    text = "\n".join(["MODEL 1", *lines, *terminator, "MODEL 2", *map(shift_atom, lines), *terminator])
    first, second = read_models([make_memory_file(text, "run.pdb")])
    assert (first.name, second.name) == ("run_1", "run_2")
    assert second.chains[0].coordinates[0, 1, 0] == pytest.approx(first.chains[0].coordinates[0, 1, 0] + 1)
    np.testing.assert_array_equal(read_chains(make_memory_file(text))[0].coordinates, first.chains[0].coordinates)


@pytest.mark.parametrize(
    ("suffix", "compress"), [("", bytes), (".gz", gzip.compress), (".bz2", bz2.compress), (".xz", lzma.compress)]
)
@pytest.mark.parametrize("kind", [".pdb", ".cif"])
def test_format_and_compression_change_nothing(native, kind, suffix, compress):
    content = compress(format_structure(native.sequence, native.coordinates, suffix=kind).encode())
    (entry,) = read_models([make_memory_file(content, f"a.b{kind}{suffix}")])
    assert entry.name == "a.b"
    np.testing.assert_array_equal(entry.chains[0].coordinates, native.coordinates)


def test_archives_are_read_without_extraction_and_duplicate_names_are_disambiguated(lines, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "\n".join(lines)
    files = {"a/m.pdb": text, "b/m.pdb": text, "b/m.ent": text, "../../out.pdb": text, "__MACOSX/._m.pdb": "x"}
    zipped = io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    for file in (make_memory_file(build_tarball(files), "pool.tgz"), make_memory_file(zipped.getvalue(), "pool.zip")):
        assert sorted(entry.name for entry in read_models([file])) == ["a/m", "b/m", "b/m~2", "out"]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("mode", ["w", "w:gz", "w:xz"])
def test_a_truncated_archive_gives_no_model(lines, mode):
    text = "\n".join(lines)
    archive = build_tarball({f"{index}.pdb": text for index in range(4)}, mode)
    member_size = 512 + len(text) + -len(text) % 512
    for size in (0, len(archive) // 2, 2 * member_size if mode == "w" else len(archive) - 5):
        (entry,) = read_models([make_memory_file(archive[:size], "pool.tar")])
        assert "cannot be read" in entry.status


@pytest.mark.parametrize(
    ("limit", "unit"), [("FILE_BYTES", "bytes"), ("CHAIN_LENGTH", "residues"), ("MODELS", "models")]
)
def test_limits(lines, monkeypatch, limit, unit):
    monkeypatch.setattr(limits, limit, limits.Limit(2, unit))
    with pytest.raises(InputError, match=f"over the limit of 2 {unit}"):
        read_chains(make_memory_file(gzip.compress("\nEND\n".join(["\n".join(lines)] * 3).encode()), "big.pdb.gz"))


@pytest.mark.parametrize(("model_count", "expected_read_count"), [(6, 6), (7, 2)])
def test_an_archive_over_the_limit_is_refused_before_most_is_parsed(
    lines, monkeypatch, model_count, expected_read_count
):
    monkeypatch.setattr(limits, "MODELS", limits.Limit(6, "models"))
    monkeypatch.setattr(structures, "_MAX_UNCOUNTED_MEMBERS", 2)
    monkeypatch.setattr(structures, "_read_file", read_file := Mock(wraps=structures._read_file))
    members = {f"m{index}.pdb": "\n".join(lines) for index in range(model_count)} | {"scores.json": "{}"}
    entries = read_models([make_memory_file(build_tarball(members), "pool.tar.gz")])
    assert read_file.call_count == expected_read_count
    assert [entry.status for entry in entries] == (["ok"] * 6 if model_count == 6 else ["over the limit of 6 models"])


@pytest.mark.filterwarnings("ignore")
def test_irregular_public_files_against_biopython(shared):
    files = read_archive(shared / "formats/structures.tar.xz")
    for name, content in files.items():
        chains = read_chains(make_memory_file(content, name))
        text = re.sub(r"(?m)^(.{66}).*$", r"\1", content.decode()) if "." not in name else content.decode()
        parser = MMCIFParser(QUIET=True) if name.endswith(".cif") else PDBParser(QUIET=True)
        reference_model = next(iter(parser.get_structure("", io.StringIO(text.replace("\nEND\n", "\nENDMDL\n")))))
        for chain in (chain for chain in chains if chain.polymer == "protein"):
            residues = [r for r in reference_model[chain.name.replace("_", " ")] if "CA" in r and "N" in r]
            assert len(residues) == len(chain.sequence), name
            for residue, letter, residue_coordinates in zip(residues, chain.sequence, chain.coordinates, strict=True):
                if not residue.is_disordered():
                    for atom, point in zip(ATOM_NAMES[letter], residue_coordinates, strict=False):
                        atom_name = "SE" if (residue.resname, atom) == ("MSE", "SD") else atom
                        expected = residue[atom_name].coord if atom_name in residue else np.full(3, np.nan)
                        np.testing.assert_allclose(point, expected, rtol=1e-5, err_msg=f"{name} {residue} {atom}")
    assert len(read_models([make_memory_file(files["robetta_models_8U77.pdb"])])) == 5


def test_conformers_without_location_codes_are_alternates(lines):
    conformers = [
        (f"{line[:54]}  0.60{line[60:]}", f"{line[:30]}{float(line[30:38]) + 0.5:8.3f}{line[38:54]}  0.40{line[60:]}")
        if get_residue_number(line) == 7
        else (line,)
        for line in lines
    ]
    actual, expected = (read_models([make_memory_file("\n".join(text))])[0] for text in (sum(conformers, ()), lines))
    np.testing.assert_array_equal(actual.chains[0].coordinates, expected.chains[0].coordinates)
