"""The text of a cell. A number format is applied only where it changes the meaning, and nothing is rounded."""

import operator
import re
import unicodedata
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.datetime import from_excel
from openpyxl.utils.escape import unescape

NumberFormat = Callable[[float], str]

# Excel leaves these East Asian and Thai formats out of the file, and openpyxl does not know them.
_LOCAL_FORMATS = {
    **dict.fromkeys([*range(27, 37), *range(50, 59), *range(71, 75), 77, 81], "yyyy-mm-dd"),
    **dict.fromkeys([32, 33, 75, 76, 78, 80], "h:mm:ss"),
    **dict.fromkeys([67, 68], "0%"),
    79: "[h]:mm:ss",
}
# Quoted text, a colour or condition in brackets, a character that is escaped or is padding, or any other character.
_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|.', re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_DIGITS = ("0", "#")


def cell_text(value: object, format_number: NumberFormat | None = None) -> str:
    """Cache keys and labels depend on this text, so that of a plain cell must never change."""
    if isinstance(value, str):
        return _unescaped(value) if "_x" in value else value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        try:
            return (format_number or _plain)(value)
        except OverflowError, ValueError:  # a number that is no date, in a column of dates
            return _plain(value)
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def built_in_code(number: int) -> str:
    return BUILTIN_FORMATS.get(number) or _LOCAL_FORMATS.get(number, "General")


def number_format(code: str, epoch: datetime) -> NumberFormat | None:
    """None if the format only changes how a number looks."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    if not is_date_format(code):
        return _numeric_format(sections)
    if is_timedelta_format(code):
        return _duration
    letters = {token.lower() for token in sections[0]}
    if letters & {"h", "s"} and not letters & {"d", "y"}:
        return _time_of_day
    return lambda number: cell_text(from_excel(number, epoch))


def _unescaped(text: str) -> str:
    """An emoji is escaped as two halves, which the round trip joins."""
    return unescape(text).encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _plain(number: float) -> str:
    return str(number) if isinstance(number, int) else f"{number:.15g}"


def _percentage(number: float) -> str:
    return _plain(number * 100) + "%"


def _time_of_day(days: float) -> str:
    return _duration(days) if days < 0 else str((datetime.min + _length(days)).time())


def _duration(days: float) -> str:
    hours, rest = divmod(_length(abs(days)), timedelta(hours=1))
    sign = "-" if days < 0 else ""
    return f"{sign}{hours}{str(rest).removeprefix('0')}"


def _length(days: float) -> timedelta:
    return timedelta(milliseconds=round(days * 86_400_000))


def _numeric_format(sections: list[list[str]]) -> NumberFormat | None:
    """Later sections only restyle negative numbers and zero, unless a condition chooses between them."""
    first = _section_format(sections[0])
    condition = next(filter(None, map(_CONDITION.fullmatch, sections[0])), None)
    if not condition or len(sections) == 1:
        return first
    compare, limit = _COMPARISONS[condition[1]], float(condition[2])
    otherwise = _numeric_format(sections[1:])
    return lambda number: cell_text(number, first if compare(number, limit) else otherwise)


def _section_format(tokens: list[str]) -> NumberFormat | None:
    if "%" in tokens:
        return _percentage
    whole_part = tokens[: tokens.index(".")] if "." in tokens else tokens
    least_digits = len("".join(token for token in whole_part if token in _DIGITS).lstrip("#"))
    if least_digits < 2 or {",", "/", "?", "E", "e"} & set(tokens):
        return None
    is_amount = "." in tokens or any(
        unicodedata.category(character) == "Sc" for character in "".join(map(_shown, tokens))
    )
    if is_amount or set(tokens) <= set(_DIGITS):
        return partial(_zero_padded, least_digits)
    return partial(_patterned, tokens, least_digits)


def _zero_padded(least_digits: int, number: float) -> str:
    text = _plain(number)
    whole, point, fraction = text.partition(".")
    return text if "e" in text else whole.zfill(least_digits + (number < 0)) + point + fraction


def _patterned(tokens: list[str], least_digits: int, number: float) -> str:
    """A code such as `00000-0000` or `"INV-"0000`, which is filled from the right."""
    text = _zero_padded(least_digits, number)
    if not text.isdigit():
        return text
    digits = list(text)
    pieces = [_shown(token) for token in tokens]
    places = [at for at, token in enumerate(tokens) if token in _DIGITS]
    for at in reversed(places[1:]):
        pieces[at] = digits.pop() if digits else ""
    pieces[places[0]] = "".join(digits)
    return "".join(pieces)


def _shown(token: str) -> str:
    """Brackets and padding show nothing."""
    if token[0] in '"\\':
        return token[1:].removesuffix('"')
    return token if len(token) == 1 else ""
