"""Binance's calls that make orders: one, a list, or one in place of another."""

from decimal import Decimal
from typing import NamedTuple

from msgspec.structs import replace

from orderproof.mockex.dialects.base import Dialect
from orderproof.mockex.dialects.binance.signing import CLIENT_ID, Detail, amount
from orderproof.mockex.dialects.parsing import Complaint, Parameters
from orderproof.mockex.market.operations import Leg, Operation
from orderproof.mockex.market.orders import ZERO, Kind, Link, Terms, TimeInForce

SIDES = {"BUY": "buy", "SELL": "sell"}
# The kind, whether it takes profit, and whether it is post-only.
TYPES: dict[str, tuple[Kind, bool, bool]] = {
    "LIMIT": ("limit", False, False),
    "MARKET": ("market", False, False),
    "LIMIT_MAKER": ("limit", False, True),
    "STOP_LOSS": ("stop", False, False),
    "STOP_LOSS_LIMIT": ("stop_limit", False, False),
    "TAKE_PROFIT": ("stop", True, False),
    "TAKE_PROFIT_LIMIT": ("stop_limit", True, False),
}
_TIMES: dict[str, TimeInForce] = {"GTC": "gtc", "IOC": "ioc", "FOK": "fok"}
_FORMS = {name: name for name in ("ACK", "RESULT", "FULL")}
_MODES = {"STOP_ON_FAILURE": False, "ALLOW_FAILURE": True}
_RESTRICTIONS = {"ONLY_NEW": False, "ONLY_PARTIALLY_FILLED": True}


class Replacing(NamedTuple):
    order_id: str | None
    client_id: str | None
    allows_failure: bool
    must_have_fills: bool | None


def one_order(parameters: Parameters, dialect: Dialect) -> Operation:
    symbol, side = parameters.text("symbol"), parameters.choice("side", SIDES)
    terms = _terms(parameters, "", symbol, side, None)
    if terms.amount:
        terms = replace(terms, quantity=dialect.exchange.completed(terms).quantity)
    is_plain = not (terms.is_stop or terms.post_only)
    form = parameters.choice("newOrderRespType", _FORMS, "FULL" if is_plain else "ACK")
    _ignore_labels(parameters, "")
    client_id = parameters.optional_text("newClientOrderId", CLIENT_ID)
    return Operation("place", client_id, terms=terms, detail=Detail((symbol,), form=form))


def in_place_of_another(parameters: Parameters, dialect: Dialect) -> Operation:
    placement = one_order(parameters, dialect)
    number = parameters.whole_number("cancelOrderId")
    order_id = None if number is None else dialect.full_id(placement.detail.symbols[0], str(number))
    client_id = parameters.optional_text("cancelOrigClientOrderId", CLIENT_ID)
    if order_id is None and client_id is None:
        raise Complaint("cancelOrderId or cancelOrigClientOrderId: required", detail="missing")
    parameters.only("orderRateLimitExceededMode", "DO_NOTHING")
    mode = parameters.choice("cancelReplaceMode", _MODES)
    more = Replacing(order_id, client_id, mode, restriction(parameters))
    new_name = parameters.optional_text("cancelNewClientOrderId", CLIENT_ID)
    old = dialect.exchange.find(Operation("cancel", client_id, order_id))
    detail = replace(placement.detail, more=more, new_name=new_name)
    return replace(placement, ends=(old.id,) if old else (), detail=detail)


def restriction(parameters: Parameters) -> bool | None:
    has_one = "cancelRestrictions" in parameters
    return parameters.choice("cancelRestrictions", _RESTRICTIONS) if has_one else None


def oco(parameters: Parameters, dialect: Dialect) -> Operation:
    symbol = parameters.text("symbol")
    return _list(parameters, "oco", _exits(parameters, symbol, "", "above", "below"))


def older_oco(parameters: Parameters, dialect: Dialect) -> Operation:
    symbol, side = parameters.text("symbol"), parameters.choice("side", SIDES)
    limit = Terms(
        symbol, side, amount(parameters, "quantity"), amount(parameters, "price"), "limit", "gtc"
    )
    stop = replace(limit, kind="stop", price=amount(parameters, "stopPrice"))
    if "stopLimitPrice" in parameters:
        stop = replace(
            stop,
            kind="stop_limit",
            stop=stop.price,
            price=amount(parameters, "stopLimitPrice"),
            time_in_force=parameters.choice("stopLimitTimeInForce", _TIMES),
        )
    names = (
        parameters.optional_text(f"{each}ClientOrderId", CLIENT_ID) for each in ("stop", "limit")
    )
    return _list(parameters, "oco", list(map(Leg, names, (stop, replace(limit, post_only=True)))))


def oto(parameters: Parameters, dialect: Dialect) -> Operation:
    symbol = parameters.text("symbol")
    return _list(
        parameters, "oto", [_leg(parameters, each, symbol) for each in ("working", "pending")]
    )


def otoco(parameters: Parameters, dialect: Dialect) -> Operation:
    symbol = parameters.text("symbol")
    exits = _exits(parameters, symbol, "pending", "pendingAbove", "pendingBelow")
    return _list(parameters, "bracket", [_leg(parameters, "working", symbol), *exits])


def opoco(parameters: Parameters, dialect: Dialect) -> Operation:
    parameters.forbid("pendingQuantity")
    parameters.values["pendingQuantity"] = parameters.values.get("workingQuantity", "")
    operation = otoco(parameters, dialect)
    assert operation.terms is not None
    if (operation.terms.side, operation.legs[0].terms.side) != ("buy", "sell"):
        raise Complaint("Unsupported order combination", "refused")
    legs = (Leg(e.client_id, replace(e.terms, takes_proceeds=True)) for e in operation.legs)
    return replace(operation, legs=tuple(legs))


def _list(parameters: Parameters, link: Link, legs: list[Leg]) -> Operation:
    parameters.choice("newOrderRespType", _FORMS, "FULL")
    _ignore_labels(parameters, "")
    first, name = legs[0], parameters.optional_text("listClientOrderId", CLIENT_ID)
    if link != "oco" and first.terms.kind != "limit":
        raise Complaint("workingType: must be LIMIT or LIMIT_MAKER")
    detail = Detail((first.terms.symbol,), form="list")
    return Operation(
        "place", first.client_id, None, first.terms, tuple(legs[1:]), link, name, detail=detail
    )


def _exits(parameters: Parameters, symbol: str, shared: str, *prefixes: str) -> list[Leg]:
    side = parameters.choice(_name(shared, "side"), SIDES)
    quantity = amount(parameters, _name(shared, "quantity"))
    above, below = (_leg(parameters, prefix, symbol, side, quantity) for prefix in prefixes)
    stop, target = (below, above) if side == "sell" else (above, below)
    if not stop.terms.is_stop or stop.terms.takes_profit:
        raise Complaint("Unsupported order combination", "refused")
    if not (target.terms.post_only or target.terms.takes_profit):
        raise Complaint("Unsupported order combination", "refused")
    high, low = (each.terms.trigger or each.terms.price for each in (above, below))
    if high and high <= low:
        raise Complaint("The relationship of the prices for the orders is not correct.", "refused")
    return [stop, target]


def _leg(
    parameters: Parameters,
    prefix: str,
    symbol: str,
    side: str = "",
    quantity: Decimal | None = None,
) -> Leg:
    side = side or parameters.choice(_name(prefix, "side"), SIDES)
    _ignore_labels(parameters, prefix)
    client_id = parameters.optional_text(_name(prefix, "clientOrderId"), CLIENT_ID)
    return Leg(client_id, _terms(parameters, prefix, symbol, side, quantity))


def _terms(
    parameters: Parameters, prefix: str, symbol: str, side: str, quantity: Decimal | None
) -> Terms:
    price, stop, trail, time = (
        _name(prefix, each) for each in ("price", "stopPrice", "trailingDelta", "timeInForce")
    )
    kind, takes_profit, post_only = parameters.choice(_name(prefix, "type"), TYPES)
    terms = Terms(
        symbol, side, ZERO, ZERO, kind, "gtc", takes_profit=takes_profit, post_only=post_only
    )
    if kind == "market" and not prefix and "quoteOrderQty" in parameters:
        terms = replace(terms, amount=amount(parameters, "quoteOrderQty"))
    else:
        terms = replace(terms, quantity=quantity or amount(parameters, _name(prefix, "quantity")))
    if kind in ("limit", "stop_limit"):
        in_force = "gtc" if post_only else parameters.choice(time, _TIMES)
        terms = replace(terms, price=amount(parameters, price), time_in_force=in_force)
    if terms.is_stop and trail in parameters:
        terms = replace(terms, trail=amount(parameters, trail).scaleb(-4), trail_is_share=True)
    if terms.is_stop and (stop in parameters or not terms.trail):
        terms = replace(terms, **{"price" if kind == "stop" else "stop": amount(parameters, stop)})
    parameters.forbid(price, stop, trail, time, *("quantity", "quoteOrderQty") * (not prefix))
    return terms


def _ignore_labels(parameters: Parameters, prefix: str) -> None:
    """The account's orders never meet each other here, so there is no self-trade to prevent."""
    parameters.ignore(_name(prefix, "strategyId"), _name(prefix, "strategyType"))
    parameters.ignore("selfTradePreventionMode")


def _name(prefix: str, name: str) -> str:
    return prefix + name[0].upper() + name[1:] if prefix else name
