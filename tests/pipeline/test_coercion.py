"""Type coercion of the values in a method's YAML file."""

from pathlib import Path

import pytest

from harness.errors import InputError
from harness.methods.base import Method
from harness.pipeline.configuration import get_option_name, load_option

CODE = """
from dataclasses import dataclass
from harness.methods.consensus import Consensus

@dataclass
class Typed(Consensus):
    exponent: float = 1.0
    count: int | None = None
    is_scaled: bool = True
    label: str | float = ""
"""


@pytest.fixture
def load_settings(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "typed_method.py").write_text(CODE)

    def load_method(text, name="mine.yaml"):
        Path(tmp_path, name).write_text(f"_target_: typed_method.Typed\n{text}")
        return load_option("method", str(tmp_path / name), {}, Method)

    return load_method


def test_quoted_values_take_the_type_of_their_parameter(load_settings):
    method = load_settings("exponent: 1e-3\ncount: '4'\nis_scaled: 'False'\nlabel: '0.5'")
    assert (method.exponent, method.count, method.is_scaled, method.label) == (0.001, 4, False, "0.5")
    with pytest.raises(InputError, match="exponent must be of type float, got '0,38'"):
        load_settings("exponent: 0,38")


def test_the_suffix_is_case_insensitive(load_settings):
    assert (load_settings("count: 2", "mine.YAML").count, get_option_name("mine.YML")) == (2, "mine")
