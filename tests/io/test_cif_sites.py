"""The fast tokenizer for mmCIF atom tables, compared with gemmi's parser."""

import gemmi
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.errors import InputError
from harness.io import mmcif
from harness.io.cif_sites import tokenize_atom_sites

HEADER = "data_x\n_entry.id x\nloop_\n_atom_site.label_atom_id\n_atom_site.Cartn_x\n"
CELLS = [
    "CA",
    "-1.5",
    ".",
    "?",
    "'.'",
    "''",
    '"O5\'"',
    "O5'",
    "'a b'",
    "'",
    "a#b",
    "#",
    "Å",
    "x" * 41,
    "1.5(3)",
    "_a.b",
]
SEPARATORS = [" ", "  ", "\t", "\n", "\r\n", " # remark\n", "\n# remark\n", "\n;text\n;\n"]
TRAILERS = ["", "\n#\n", "\n_exptl.method NMR\n", "\nLOOP_\n_a.c\n1\n", "\ndata_y\n_atom_site.Cartn_x 1\n"]


def read_cells(read_blocks):
    try:
        return [{name: block.get_site_column(name).tolist() for name in block.site_names} for block in read_blocks()]
    except InputError, ValueError, RuntimeError:
        return "refused"


@settings(max_examples=600, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.sampled_from(CELLS[:8] * 4 + CELLS), st.sampled_from(SEPARATORS[:5] * 4 + SEPARATORS)),
        min_size=1,
        max_size=6,
    ),
    st.sampled_from(TRAILERS),
)
def test_any_table_is_read_or_refused_as_by_gemmi(cells, trailer):
    text = HEADER + "".join(cell + separator for cell, separator in cells) + trailer
    expected = read_cells(lambda: map(mmcif.Block.from_gemmi, gemmi.cif.read_string(text)))
    assert read_cells(lambda: mmcif.read_blocks(text.encode())) == expected


def test_a_typical_table_takes_the_fast_path():
    sites = tokenize_atom_sites(f'{HEADER}"O5\'" 1.5\nN ?\n#\n_exptl.method NMR\n'.encode())
    assert [sites.get_column(name).tolist() for name in sites.names] == [[b"O5'", b"N"], [b"1.5", b" "]]
    assert sites.remainder.split() == [b"data_x", b"_entry.id", b"x", b"#", b"_exptl.method", b"NMR"]


@pytest.mark.parametrize(
    ("cell", "number"),
    [("-1.5", -1.5), ("1.5e1", 15), ("2.5(3)", 2.5), ("1.250000000000000000001", 1.25), ("x", np.nan)],
)
def test_each_number_format_is_parsed(cell, number):
    (block,) = mmcif.read_blocks(f"{HEADER}N 7\nCA {cell}\n".encode())
    np.testing.assert_equal(mmcif._parse_numbers(block.get_site_column("cartn_x")), [7, number])
