"""What the caller wants, checked once at the door."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

from orderproof.gateway.values.amounts import Amount, parse_amount
from orderproof.gateway.values.errors import InvalidRequest

MAX_TEXT_LENGTH = 200
REQUIRED_FIELDS = ("request_id", "symbol", "side", "quantity")
_PRICES = (
    *("limit_price", "stop_price", "reference_price"),
    *("stop_limit_price", "take_profit", "stop_loss"),
)
FIELDS = (*REQUIRED_FIELDS, *_PRICES, "time_in_force", "reduce_only", "post_only")


@dataclass(frozen=True, init=False)
class OrderRequest:
    """`request_id` names the decision: the same ID never makes a second order.

    With `limit_price` it is a limit order. Without, it is a market order, or with `stop_price` a
    stop order, and it needs a `reference_price` for the notional limit.
    `stop_limit_price` gives a stop the limit at which it then works.

    `reduce_only` makes it an exit, which can only shrink the position. An exit with `take_profit`
    and `stop_loss` is two orders of which one ends the other: an OCO. Any other request with those
    two is a bracket: they start once it has filled.
    """

    request_id: str
    symbol: str
    side: str
    quantity: Decimal
    limit_price: Decimal | None
    stop_price: Decimal | None
    reference_price: Decimal | None
    time_in_force: str | None  # "day", "gtc" or "ioc"; None is the venue's default
    stop_limit_price: Decimal | None
    take_profit: Decimal | None
    stop_loss: Decimal | None
    reduce_only: bool
    post_only: bool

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
        stop_limit_price: Amount | None = None,
        take_profit: Amount | None = None,
        stop_loss: Amount | None = None,
        reduce_only: bool = False,
        post_only: bool = False,
    ) -> None:
        if side not in ("buy", "sell"):
            raise InvalidRequest("side", "must be 'buy' or 'sell'")
        if time_in_force not in (None, "day", "gtc", "ioc"):
            raise InvalidRequest("time_in_force", "must be 'day', 'gtc' or 'ioc'")
        prices = {
            "limit_price": limit_price,
            "stop_price": stop_price,
            "reference_price": reference_price,
            "stop_limit_price": stop_limit_price,
            "take_profit": take_profit,
            "stop_loss": stop_loss,
        }
        for field, flag in (("reduce_only", reduce_only), ("post_only", post_only)):
            if type(flag) is not bool:
                raise InvalidRequest(field, "must be True or False")
        _check_kind({field for field, price in prices.items() if price is not None}, reduce_only)
        if post_only and (limit_price is None or time_in_force == "ioc"):
            raise InvalidRequest("post_only", "needs a limit_price, and an order that can rest")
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
            reduce_only=reduce_only,
            post_only=post_only,
        )
        if self.take_profit and self.stop_loss:
            self._check_exits(self.take_profit, self.stop_loss)

    def _check_exits(self, target: Decimal, stop: Decimal) -> None:
        is_long = (self.side == "buy") != self.reduce_only
        prices = [price for price in (stop, self.limit_price, target) if price]
        if prices != sorted(set(prices), reverse=not is_long):
            where = "below" if is_long else "above"
            raise InvalidRequest(
                "stop_loss", f"must be {where} take_profit, with any limit_price between them"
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

    @property
    def trades_at_once(self) -> bool:
        is_priced = self.limit_price or self.stop_price or self.stop_loss
        return self.time_in_force == "ioc" or not is_priced


def _check_kind(given: set[str], reduce_only: bool) -> None:
    """Whether the prices that are given make one kind of order."""
    exits = {"take_profit", "stop_loss"}
    if given & exits:
        for field in exits - given:
            raise InvalidRequest(field, "is missing: take_profit and stop_loss go together")
        for field in ("stop_price", "limit_price") if reduce_only else ("stop_price",):
            if field in given:
                raise InvalidRequest(field, "cannot go with these take_profit and stop_loss")
    if "stop_limit_price" in given and not given & {"stop_price", "stop_loss"}:
        raise InvalidRequest("stop_limit_price", "needs a stop_price or a stop_loss")
    is_stop_limit = {"stop_price", "stop_limit_price"} <= given
    if not (reduce_only or is_stop_limit or given & {"limit_price", "reference_price"}):
        raise InvalidRequest("limit_price", "is missing; without it, give a reference_price")
    if {"limit_price", "stop_price"} <= given:
        raise InvalidRequest("stop_price", "cannot go with a limit_price; give stop_limit_price")
    if {"limit_price", "reference_price"} <= given:
        raise InvalidRequest("reference_price", "cannot go with a limit_price")


def protection_prices(stop: object, target: object) -> tuple[Decimal | None, Decimal | None]:
    if stop is None and target is not None:
        raise InvalidRequest("stop", "is missing: a target needs a stop")
    return (
        None if stop is None else _amount("stop", stop),
        None if target is None else _amount("target", target),
    )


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
