"""Exact amounts. Python's operators round at 28 digits, so arithmetic goes through `EXACT`."""

import re
from collections.abc import Iterable
from decimal import Context, Decimal, Inexact, InvalidOperation
from functools import reduce

Amount = Decimal | str | int

MAX_DIGITS = 60  # on each side of the point
ZERO = Decimal(0)
EXACT = Context(prec=8 * MAX_DIGITS, traps=[Inexact, InvalidOperation])

_TEXT = re.compile(r"[+-]?([0-9]{1,200}(\.[0-9]{0,200})?|\.[0-9]{1,200})([eE][+-]?[0-9]{1,4})?")
_PLAIN = re.compile(rf"[0-9]{{1,{MAX_DIGITS}}}(\.[0-9]{{1,{MAX_DIGITS}}})?")
_CEILING = 10**MAX_DIGITS
_TOO_LONG = f"must have at most {MAX_DIGITS} digits on each side of the point"


def parse_total(value: object) -> Decimal:
    """An amount that may be zero. Raises ValueError with the cause."""
    if isinstance(value, str):
        if _PLAIN.fullmatch(value):  # nearly every amount, and nothing below can refuse it
            return Decimal(value)
        if not _TEXT.fullmatch(value):
            raise ValueError(f"must be a decimal number such as '187.25', not {value[:40]!r}")
    elif isinstance(value, bool) or not isinstance(value, Decimal | int):
        raise ValueError(f"must be a Decimal, decimal text or an int, not {type(value).__name__}")
    elif isinstance(value, int) and abs(value) >= _CEILING:
        raise ValueError(_TOO_LONG)
    amount = Decimal(value)
    if not amount.is_finite():
        raise ValueError("must be finite")
    if amount < 0:
        raise ValueError("must not be negative")
    exponent = int(amount.as_tuple().exponent)
    if amount.adjusted() >= MAX_DIGITS or exponent < -MAX_DIGITS:
        raise ValueError(_TOO_LONG)
    return amount if exponent <= 0 else Decimal(int(amount))  # 100, and never 1E+2


def parse_amount(value: object) -> Decimal:
    """An amount above zero. Raises ValueError with the cause."""
    amount = parse_total(value)
    if not amount:
        raise ValueError("must be above zero")
    return amount


def parse_position(value: object) -> Decimal:
    """An amount that is negative when short. Raises ValueError with the cause."""
    if isinstance(value, str) and re.match("-[0-9.]", value):
        return EXACT.minus(parse_total(value[1:]))
    if type(value) is int and value < 0:
        return EXACT.minus(parse_total(-value))
    if isinstance(value, Decimal) and value.is_signed():
        return EXACT.minus(parse_total(value.copy_abs()))
    return parse_total(value)


def signed(side: str, amount: Decimal) -> Decimal:
    return amount if side == "buy" else amount.copy_negate()


def other_side(side: str) -> str:
    return "sell" if side == "buy" else "buy"


def total(amounts: Iterable[Decimal]) -> Decimal:
    return reduce(EXACT.add, amounts, ZERO)
