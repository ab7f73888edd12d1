"""Numbers as spreadsheets save them. Whether 1,200 is over a thousand is settled by the rest of its column."""

import re
from collections.abc import Callable, Iterable
from decimal import Decimal, InvalidOperation

from jev_plugin.errors import invalid

_SIGNS = "$€£¥₹%' \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_VARIANTS = "−－．，"
_DECORATION = str.maketrans(_VARIANTS, "--.,", _SIGNS)
_FROM_DECIMAL_COMMA = str.maketrans(",", ".", ".")
_DECIMAL_COMMA = re.compile(r"^[-+]?(?:[\d.]*,(?:\d\d?|\d{4,})|(?:0|\d{4,}|\d+(?:\.\d{3})+),\d+)$", re.MULTILINE)
_DECIMAL_POINT = re.compile(r"^[-+]?(?:[\d,]*\.(?:\d\d?|\d{4,})|\d+,[\d,]+[.,]\d{3})$", re.MULTILINE)
_WITH_COMMAS = re.compile(r"^[-+]?\d[\d.]*,[\d.,]*\d$", re.MULTILINE)


def plain_number(text: str) -> Decimal | None:
    """A decimal is exact, so long ids that differ in their last digit stay different."""
    try:
        number = Decimal(text)
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


def number_reader(name: str, texts: Iterable[str]) -> Callable[[str], Decimal | None]:
    """For the cells of one column. Currency and percent signs are ignored."""
    column = "\n".join(texts)
    if not any(sign in column for sign in f"{_SIGNS}{_VARIANTS},"):
        return plain_number
    column = column.translate(_DECORATION)
    if with_commas := _WITH_COMMAS.search(column):
        has_decimal_comma = bool(_DECIMAL_COMMA.search(column))
        if has_decimal_comma == bool(_DECIMAL_POINT.search(column)):
            raise invalid(
                f"The number {with_commas[0]} in {name} could be read two ways. "
                "Save the column with a decimal point and no thousands separator."
            )
        if has_decimal_comma:
            return lambda cell: plain_number(cell.translate(_DECORATION).translate(_FROM_DECIMAL_COMMA))
    return lambda cell: plain_number(cell.translate(_DECORATION).replace(",", ""))
