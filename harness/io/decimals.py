"""Parsing of numbers in fixed-width columns."""

import numpy as np

from harness.kernels import kernel

# The states of a finite automaton. A field is a number if it ends in one of the first three.
_INTEGER, _FRACTION, _PADDING, _START, _SIGN, _LEADING_POINT, _INVALID = range(7)
_DIGITS, _MINUS, _ZERO = b"0123456789", ord("-"), ord("0")
_TRANSITIONS = np.full((_INVALID + 1, 256), _INVALID, np.uint8)
for _state, _next_states in {
    _START: {b" ": _START, b"+-": _SIGN, b".": _LEADING_POINT, _DIGITS: _INTEGER},
    _SIGN: {b".": _LEADING_POINT, _DIGITS: _INTEGER},
    _LEADING_POINT: {_DIGITS: _FRACTION},
    _INTEGER: {b" ": _PADDING, b".": _FRACTION, _DIGITS: _INTEGER},
    _FRACTION: {b" ": _PADDING, _DIGITS: _FRACTION},
    _PADDING: {b" ": _PADDING},
}.items():
    for _characters, _next_state in _next_states.items():
        _TRANSITIONS[_state, list(_characters)] = _next_state


def parse_decimals(lines: np.ndarray, start: int, width: int, field_count: int) -> np.ndarray:
    """Parse adjacent fields of (lines, columns) uint8 into (lines, field_count) floats.

    A field is NaN unless it is one plain decimal, optionally padded with spaces.
    """
    values = np.empty((len(lines), field_count))
    _parse_fields(lines, start, width, values)
    return values


@kernel(error_model="numpy")
def _parse_fields(lines: np.ndarray, start: int, width: int, values: np.ndarray) -> None:
    """Fill `values`. No branch depends on a character, since the number of digits is unpredictable."""
    for row in range(len(lines)):
        for field in range(values.shape[1]):
            state, mantissa, scale, is_negative = np.uint8(_START), 0, 1.0, False
            for offset in range(width):
                character = lines[row, np.uintp(start + field * width + offset)]
                digit, state = np.uint8(character - _ZERO), _TRANSITIONS[state, character]
                mantissa = mantissa * 10 + int(digit) if digit < 10 else mantissa
                scale *= 10.0 if (digit < 10) & (state == _FRACTION) else 1.0
                is_negative |= character == _MINUS
            values[row, field] = (-1.0 if is_negative else 1.0) * mantissa / scale if state <= _PADDING else np.nan
