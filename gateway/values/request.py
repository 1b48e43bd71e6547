"""What the caller wants, checked once at the door."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

from orderproof.gateway.values.amounts import Amount, parse_amount
from orderproof.gateway.values.errors import InvalidRequest

MAX_TEXT_LENGTH = 200
REQUIRED_FIELDS = ("request_id", "symbol", "side", "quantity")
FIELDS = (*REQUIRED_FIELDS, "limit_price", "stop_price", "reference_price", "time_in_force")


@dataclass(frozen=True, init=False)
class OrderRequest:
    """`request_id` names the decision: the same ID never makes a second order.

    With `limit_price` it is a limit order. Without, it is a market order, or with `stop_price` a
    stop order, and it needs a `reference_price` for the notional limit.
    """

    request_id: str
    symbol: str
    side: str
    quantity: Decimal
    limit_price: Decimal | None
    stop_price: Decimal | None
    reference_price: Decimal | None
    time_in_force: str | None  # "day", "gtc" or "ioc"; None is the venue's default

    def __init__(
        self,
        *,
        request_id: str,
        symbol: str,
        side: str,
        quantity: Amount,
        limit_price: Amount | None = None,
        stop_price: Amount | None = None,
        reference_price: Amount | None = None,
        time_in_force: str | None = None,
    ) -> None:
        if side not in ("buy", "sell"):
            raise InvalidRequest("side", "must be 'buy' or 'sell'")
        if time_in_force not in (None, "day", "gtc", "ioc"):
            raise InvalidRequest("time_in_force", "must be 'day', 'gtc' or 'ioc'")
        prices = {
            "limit_price": limit_price,
            "stop_price": stop_price,
            "reference_price": reference_price,
        }
        if limit_price is None and reference_price is None:
            raise InvalidRequest("limit_price", "is missing; without it, give a reference_price")
        for field in ("stop_price", "reference_price"):
            if limit_price is not None and prices[field] is not None:
                raise InvalidRequest(field, "cannot go with a limit_price")
        vars(self).update(
            {
                field: None if price is None else _amount(field, price)
                for field, price in prices.items()
            },
            request_id=checked_text("request_id", request_id),
            symbol=checked_text("symbol", symbol),
            side=side,
            quantity=_amount("quantity", quantity),
            time_in_force=time_in_force,
        )

    @classmethod
    def from_mapping(cls, data: object) -> Self:
        if not isinstance(data, Mapping):
            raise InvalidRequest("request", f"must be a mapping, not {type(data).__name__}")
        for key in data:
            if key not in FIELDS:
                raise InvalidRequest(str(key)[:MAX_TEXT_LENGTH], "is not a field of a request")
        for field in REQUIRED_FIELDS:
            if field not in data:
                raise InvalidRequest(field, "is missing")
        return cls(**{field: data[field] for field in FIELDS if field in data})


def checked_text(field: str, value: object, longest: int = MAX_TEXT_LENGTH) -> str:
    if not isinstance(value, str) or not 0 < len(value) <= longest:
        raise InvalidRequest(field, f"must be text of 1 to {longest} characters")
    if not value.isprintable() or value.isspace():
        raise InvalidRequest(field, "must be printable and not blank")
    return value


def _amount(field: str, value: object) -> Decimal:
    try:
        return parse_amount(value)
    except ValueError as error:
        raise InvalidRequest(field, str(error)) from None
