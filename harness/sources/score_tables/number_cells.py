"""Numbers in table cells, written with a decimal point or a decimal comma and with or without thousands separators."""

POINT, COMMA, UNKNOWN = ".", ",", ""
"""The decimal mark of a column."""
_SIGN = "[-+−]?"
_EXPONENT = r"([eE][-+]?\d+)?"


def get_ambiguous_pattern(separator: str) -> str:
    """Get the regular expression for a number such as 1,350, whose one `separator` may have either meaning."""
    return rf"{_SIGN}[1-9]\d{{0,2}}[{separator}]\d{{3}}"


def get_grouped_pattern(separator: str) -> str:
    """Get the regular expression for a number whose digits are grouped in threes by one character of `separator`."""
    decimal_marks = "".join(mark for mark in (POINT, COMMA) if mark not in separator)
    return rf"{_SIGN}[1-9]\d{{0,2}}([{separator}]\d{{3}})+([{decimal_marks}]\d*)?"


def build_mark_detection_sql(cell: str, decimal_mark: str) -> str:
    """Build SQL that is true if the text `cell` is a number that can only be read with this `decimal_mark`."""
    separator = COMMA if decimal_mark == POINT else POINT
    pattern = rf"{_SIGN}\d*[{decimal_mark}]\d+{_EXPONENT}|{get_grouped_pattern(separator)}"
    ambiguous = get_ambiguous_pattern(POINT + COMMA)
    return f"(regexp_full_match({cell}, '{pattern}') and not regexp_full_match({cell}, '{ambiguous}'))"


def build_normalized_sql(cell: str, decimal_mark: str) -> str:
    """Build SQL for the text `cell` with a decimal point and no thousands separator. NULL if it is ambiguous."""
    blanks = " ''’"
    ambiguous_comma = {POINT: f"replace({cell}, ',', '')", COMMA: f"replace({cell}, ',', '.')", UNKNOWN: "null"}
    ambiguous_point = f"replace({cell}, '.', '')" if decimal_mark == COMMA else cell
    normalized = f"""case
        when regexp_full_match({cell}, '{get_ambiguous_pattern(COMMA)}') then {ambiguous_comma[decimal_mark]}
        when regexp_full_match({cell}, '{get_ambiguous_pattern(POINT)}') then {ambiguous_point}
        when regexp_full_match({cell}, '{get_grouped_pattern(COMMA)}') then replace({cell}, ',', '')
        when regexp_full_match({cell}, '{get_grouped_pattern(POINT)}') then translate({cell}, ',.', '.')
        when regexp_full_match({cell}, '{get_grouped_pattern(blanks)}') then translate({cell}, ',{blanks}', '.')
        else replace({cell}, ',', '.') end"""
    return f"replace({normalized}, '−', '-')"


def select_decimal_mark(has_point: bool, has_comma: bool) -> str:
    """Select the only decimal mark that was detected, or `UNKNOWN` if both or neither were."""
    if has_point == has_comma:
        return UNKNOWN
    return POINT if has_point else COMMA
