"""The error that is shown to users as one line, without a traceback."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager


class InputError(ValueError):
    """A file, setting or argument cannot be used. The message names the cause."""


@contextmanager
def prefix_errors(name: object) -> Iterator[None]:
    """Prefix the message of any `InputError` raised in the block with `name`, such as a file name."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{name}: {error}") from None


def suggest_choice(word: str, choices: Iterable[str]) -> str:
    """Suggest the closest of `choices` to `word`, or list them if none is close.

    >>> suggest_choice("consenssus", ["consensus", "qdistance"])
    'did you mean consensus?'
    """
    choices = sorted(choices)
    matches = difflib.get_close_matches(word, choices, n=1)
    return f"did you mean {matches[0]}?" if matches else f"choose from {', '.join(choices[:20])}"


def format_name_list(names: Sequence[str], max_count: int) -> str:
    """Join the first `max_count` names with commas, and append the count of the others.

    >>> format_name_list(["a", "b", "c"], 2)
    'a, b and 1 more'
    """
    text = ", ".join(names[:max_count])
    return f"{text} and {len(names) - max_count} more" if len(names) > max_count else text


def check_choice(setting: str, value: object, choices: Iterable[object]) -> None:
    """Raise `InputError` unless `value` is one of `choices`."""
    choices = list(choices)
    if value not in choices:
        raise InputError(f"{setting} cannot be {value!r}; {suggest_choice(str(value), map(str, choices))}")


def check_fraction(setting: str, value: object) -> None:
    """Raise `InputError` unless `value` is a number from 0 to 1."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise InputError(f"{setting} must be a number from 0 to 1, got {value!r}")
