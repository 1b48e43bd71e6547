"""What the caller wants, checked once at the door."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

from orderproof.gateway.amounts import Amount, parse_amount
from orderproof.gateway.errors import InvalidRequest

MAX_TEXT_LENGTH = 200
FIELDS = ("request_id", "symbol", "side", "quantity", "limit_price")


@dataclass(frozen=True, init=False)
class OrderRequest:
    """A limit order. `request_id` names the decision: the same ID never makes a second order."""

    request_id: str
    symbol: str
    side: str
    quantity: Decimal
    limit_price: Decimal

    def __init__(
        self, *, request_id: str, symbol: str, side: str, quantity: Amount, limit_price: Amount
    ) -> None:
        if side not in ("buy", "sell"):
            raise InvalidRequest("side", "must be 'buy' or 'sell'")
        vars(self).update(
            request_id=_text("request_id", request_id),
            symbol=_text("symbol", symbol),
            side=side,
            quantity=_amount("quantity", quantity),
            limit_price=_amount("limit_price", limit_price),
        )

    @classmethod
    def from_mapping(cls, data: object) -> Self:
        if not isinstance(data, Mapping):
            raise InvalidRequest("request", f"must be a mapping, not {type(data).__name__}")
        for key in data:
            if key not in FIELDS:
                raise InvalidRequest(str(key)[:MAX_TEXT_LENGTH], "is not a field of a request")
        for field in FIELDS:
            if field not in data:
                raise InvalidRequest(field, "is missing")
        return cls(**{field: data[field] for field in FIELDS})


def _text(field: str, value: object) -> str:
    if not isinstance(value, str) or not 0 < len(value) <= MAX_TEXT_LENGTH:
        raise InvalidRequest(field, f"must be text of 1 to {MAX_TEXT_LENGTH} characters")
    if not value.isprintable() or value.isspace():
        raise InvalidRequest(field, "must be printable and not blank")
    return value


def _amount(field: str, value: object) -> Decimal:
    try:
        return parse_amount(value)
    except ValueError as error:
        raise InvalidRequest(field, str(error)) from None
