"""Path patterns of a manifest: globs with named placeholders, such as `data/{target}/*.pdb`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from harness.errors import InputError

Values = Mapping[str, str]
"""The text of each placeholder, by name."""

_PLACEHOLDER = re.compile(r"\{(\w+)(?::(lower|upper))?\}")
_TOKEN = re.compile(rf"{_PLACEHOLDER.pattern}|\*\*/?|\[!?(?:\w-\w|\w)+\]|.", re.DOTALL)
_WILDCARD_REGEXES = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def list_placeholders(template: str) -> list[str]:
    """List the names of the placeholders in `template`. Raises if a brace is not part of one."""
    if re.search("[{}]", _PLACEHOLDER.sub("", template)):
        raise InputError(f"{template}: a placeholder must have the form {{name}}, {{name:lower}} or {{name:upper}}")
    return [match[1] for match in _PLACEHOLDER.finditer(template)]


def fill_placeholders(template: str, values: Values) -> str:
    """Replace each placeholder in `template` with its value.

    >>> fill_placeholders("{entry:upper}-D{domain}", {"entry": "t1104", "domain": "1"})
    'T1104-D1'
    """
    return _PLACEHOLDER.sub(lambda match: _get_value(match, values), template)


def _get_value(placeholder: re.Match[str], values: Values) -> str:
    value = values[placeholder[1]]
    return {"lower": value.lower(), "upper": value.upper()}.get(placeholder[2], value)


@dataclass(frozen=True)
class PathPattern:
    """A glob over POSIX paths. A placeholder matches one or more characters within a file or directory name."""

    text: str

    def iter_matches(self, paths: Iterable[str]) -> Iterator[tuple[str, Values]]:
        """Yield each matching path with the values of its placeholders. Each value is the shortest that fits.

        >>> list(PathPattern("{id}/{id:lower}_*.pdb").iter_matches(["1ABC/1abc_0.pdb", "1ABC/2def_0.pdb"]))
        [('1ABC/1abc_0.pdb', {'id': '1ABC'})]
        """
        for path in paths:
            if match := self._regex.fullmatch(path):
                yield path, {group.removeprefix("_"): value for group, value in match.groupdict().items()}

    def select_paths(self, paths: Iterable[str], values: Values) -> list[str]:
        """Select the paths that match when the placeholders have `values`, which are literal text."""
        texts = [_get_value(placeholder, values) for placeholder in _PLACEHOLDER.finditer(self.text)]
        longest_text = max(texts, key=len, default="")
        regex = re.compile(self._translate(values))
        return [path for path in paths if longest_text in path and regex.fullmatch(path)]

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        return re.compile(self._translate(None))

    def _translate(self, values: Values | None) -> str:
        """Translate the pattern to a regular expression. If `values` is None, the placeholders are named groups."""
        parts, captured_names = [], set()
        for token in _TOKEN.finditer(self.text):
            if not (name := token[1]):
                parts.append(_translate_glob_token(token[0]))
            elif values is not None:
                parts.append(re.escape(_get_value(token, values)))
            else:
                parts.append(f"(?i:(?P=_{name}))" if name in captured_names else f"(?P<_{name}>[^/]+?)")
                captured_names.add(name)
        return "".join(parts)


def _translate_glob_token(token: str) -> str:
    if len(token) > 1 and token.startswith("["):
        characters = token[1:-1].removeprefix("!")
        if any(first > last for first, last in re.findall(r"(\w)-(\w)", characters)):
            raise InputError(f"the character range in {token} must be ascending")
        return f"[^/{characters}]" if token[1] == "!" else token
    return _WILDCARD_REGEXES.get(token, re.escape(token))
