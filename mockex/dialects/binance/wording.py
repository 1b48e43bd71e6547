"""Binance's objects and errors, as JSON."""

from collections.abc import Iterable, Mapping
from decimal import Decimal

from orderproof.mockex.dialects.wording import Json
from orderproof.mockex.market.instruments import Instrument, Range
from orderproof.mockex.market.operations import Answer, Verdict
from orderproof.mockex.market.orders import EXACT, ZERO, Report, Trade

QUOTE_ASSET = "USDT"
WEIGHT_A_MINUTE = 6000
# The documents give its status, and not its body.
FIREWALL_PAGE = b"<html><body><h1>403 Forbidden</h1></body></html>"

# HTTP status, code, and the message if the answer brings none.
_ERRORS: dict[Verdict, tuple[int, int, str]] = {
    "expired": (400, -1021, "Timestamp for this request is outside of the recvWindow."),
    "bad_request": (400, -1100, "Illegal characters found in a parameter."),
    "duplicate": (400, -2010, "Duplicate order sent."),
    "refused": (400, -2010, "Account has insufficient balance for requested action."),
    "not_open": (400, -2011, "Unknown order sent."),
    "not_found": (400, -2013, "Order does not exist."),
    "unlisted_error": (400, -9099, "Unexpected condition."),
    "unauthorized": (401, -2015, "Invalid API-key, IP, or permissions for action."),
    "no_endpoint": (404, -1020, "This operation is not supported."),
    "banned": (418, -1003, "Way too much request weight used; IP banned."),
    "rate_limited": (429, -1003, "Too much request weight used."),
    "unavailable": (503, -1008, "Server is currently overloaded with other requests."),
    "status_unknown": (504, -1007, "Timeout waiting for response from backend server."),
}
# By the answer's detail. Clients match on these messages, so those given here are never replaced.
_PARTICULAR_ERRORS: dict[str, tuple[int, int, str | None]] = {
    "symbol": (400, -1121, "Invalid symbol."),
    "kind": (400, -2010, "Market is closed."),
    "lot": (400, -1013, "Filter failure: LOT_SIZE"),
    "tick": (400, -1013, "Filter failure: PRICE_FILTER"),
    "market_lot": (400, -1013, "Filter failure: MARKET_LOT_SIZE"),
    "notional": (400, -1013, "Filter failure: NOTIONAL"),
    "band": (400, -1013, "Filter failure: PERCENT_PRICE_BY_SIDE"),
    "order_count": (429, -1015, "Too many new orders."),
    "missing": (400, -1102, None),
    "signature": (400, -1022, None),
    "key_format": (401, -2014, None),
}
_TYPES = {"limit": "LIMIT", "market": "MARKET", "stop": "STOP_LOSS"}
_INTERVALS = {86_400: "DAY", 60: "MINUTE", 1: "SECOND"}
_AVERAGE_MINUTES = 5
_NOTHING = "0.00000000"
_LARGEST = "9" * 20  # what a request can spell


def error(answer: Answer, to_cancel: bool) -> tuple[int, Json]:
    if answer.detail in _PARTICULAR_ERRORS:
        status, code, fixed = _PARTICULAR_ERRORS[answer.detail]
        return status, {"code": code, "msg": fixed or answer.message}
    missed_cancel = to_cancel and answer.verdict == "not_found"
    status, code, message = _ERRORS["not_open" if missed_cancel else answer.verdict]
    return status, {"code": code, "msg": answer.message or message}


def base_asset(symbol: str) -> str:
    return symbol.removesuffix(QUOTE_ASSET)


def acknowledgment(report: Report) -> Json:
    return _identity(report) | {"transactTime": _ms(report.created_at)}


def placed(report: Report) -> Json:
    return _core(report) | {"transactTime": _ms(report.at), "workingTime": _working_time(report)}


def canceled(report: Report, cancel_id: str) -> Json:
    return _core(report) | {
        "origClientOrderId": report.client_id,
        "clientOrderId": cancel_id,
        "transactTime": _ms(report.at),
    }


def order(report: Report, shown_client_id: str) -> Json:
    return _core(report) | {
        "clientOrderId": shown_client_id,
        "stopPrice": _prices(report)[1],
        "icebergQty": _NOTHING,
        "time": _ms(report.created_at),
        "updateTime": _ms(report.at),
        "isWorking": _working_time(report) != -1,
        "workingTime": _working_time(report),
    }


def fill(trade: Trade) -> Json:
    return _execution(trade) | {"tradeId": trade.number_in_symbol}


def own_trade(trade: Trade) -> Json:
    report = trade.report
    return _execution(trade) | {
        "symbol": report.terms.symbol,
        "id": trade.number_in_symbol,
        "orderId": _order_id(report),
        "orderListId": -1,
        "quoteQty": _amount(trade.value),
        "time": _ms(report.at),
        "isBuyer": report.terms.side == "buy",
        "isMaker": _is_maker(report),
        "isBestMatch": True,
    }


def execution_report(report: Report, trade: Trade | None, cancel_id: str | None) -> Json:
    terms, (price, stop_price) = report.terms, _prices(report)
    traded = report.status == "filled" or (report.working and report.filled)
    return {
        "e": "executionReport",
        "E": _ms(report.at),
        "s": terms.symbol,
        "c": cancel_id or report.client_id,
        "S": terms.side.upper(),
        "o": _TYPES[terms.kind],
        "f": terms.time_in_force.upper(),
        "q": _amount(terms.quantity),
        "p": price,
        "P": stop_price,
        "g": -1,
        "C": report.client_id if cancel_id else "",
        "x": "TRADE" if traded else _status(report),
        "X": _status(report),
        "r": "INSUFFICIENT_BALANCES" if report.status == "rejected" else "NONE",
        "i": _order_id(report),
        "l": _amount(trade.quantity if trade else ZERO),
        "z": _amount(report.filled),
        "L": _amount(report.fill_price if trade else ZERO),
        "n": _amount(trade.fee) if trade and trade.fee else "0",
        "N": _fee_asset(trade) if trade else None,
        "T": _ms(report.at),
        "t": trade.number_in_symbol if trade else -1,
        "w": report.working and _working_time(report) != -1,
        "m": trade is not None and _is_maker(report),
        "O": _ms(report.created_at),
        "Z": _amount(EXACT.multiply(report.filled, report.fill_price)),
    }


def account(
    uid: str, totals: Mapping[str, Decimal], locked: Mapping[str, Decimal], at: float
) -> Json:
    return {
        "uid": _number(uid),
        "accountType": "SPOT",
        "canTrade": True,
        "permissions": ["SPOT"],
        "updateTime": _ms(at),
        "balances": [
            {
                "asset": asset,
                "free": _amount(EXACT.subtract(total, locked.get(asset, ZERO))),
                "locked": _amount(locked.get(asset, ZERO)),
            }
            for asset, total in totals.items()
        ],
    }


def exchange_info(
    instruments: Iterable[tuple[str, Instrument]],
    order_limits: Iterable[tuple[int, int]],
    now: float,
) -> Json:
    orders = [_rate_limit("ORDERS", count, seconds) for count, seconds in order_limits]
    return {
        "timezone": "UTC",
        "serverTime": _ms(now),
        "rateLimits": [_rate_limit("REQUEST_WEIGHT", WEIGHT_A_MINUTE, 60), *orders],
        "exchangeFilters": [],
        "symbols": [_symbol(*each) for each in instruments],
    }


def average_price(instrument: Instrument, now: float) -> Json:
    return {"mins": _AVERAGE_MINUTES, "price": _amount(instrument.mark), "closeTime": _ms(now)}


def _rate_limit(kind: str, limit: int, seconds: int) -> Json:
    unit = next(unit for unit in _INTERVALS if seconds % unit == 0)
    return {
        "rateLimitType": kind,
        "interval": _INTERVALS[unit],
        "intervalNum": seconds // unit,
        "limit": limit,
    }


def _symbol(symbol: str, instrument: Instrument) -> Json:
    return {
        "symbol": symbol,
        "status": "TRADING" if instrument.offers else "BREAK",
        "baseAsset": base_asset(symbol),
        "baseAssetPrecision": 8,
        "quoteAsset": QUOTE_ASSET,
        "quotePrecision": 8,
        "quoteAssetPrecision": 8,
        "orderTypes": list(_TYPES.values()),
        "isSpotTradingAllowed": True,
        "isMarginTradingAllowed": False,
        "permissionSets": [["SPOT"]],
        "filters": [
            {"filterType": name, **fields} for name, fields in _filters(instrument).items()
        ],
    }


def _filters(instrument: Instrument) -> dict[str, Json]:
    tick, lot = instrument.tick or ZERO, instrument.lot or ZERO
    filters = {
        "PRICE_FILTER": _ends("Price", instrument.prices, tick) | {"tickSize": _amount(tick)},
        "LOT_SIZE": _ends("Qty", instrument.quantities, lot) | {"stepSize": _amount(lot)},
    }
    if sizes := instrument.market_quantities:  # a step of zero is no step
        filters["MARKET_LOT_SIZE"] = _ends("Qty", sizes, ZERO) | {"stepSize": _NOTHING}
    if notionals := instrument.notionals:
        filters["NOTIONAL"] = _ends("Notional", notionals, ZERO) | {
            "applyMinToMarket": True,
            "applyMaxToMarket": True,
            "avgPriceMins": _AVERAGE_MINUTES,
        }
    if band := instrument.band:
        down, up = _ends("", band, ZERO).values()
        filters["PERCENT_PRICE_BY_SIDE"] = {
            "bidMultiplierUp": up,
            "bidMultiplierDown": down,
            "askMultiplierUp": up,
            "askMultiplierDown": down,
            "avgPriceMins": _AVERAGE_MINUTES,
        }
    return filters


def _ends(name: str, allowed: Range | None, smallest: Decimal) -> Json:
    allowed = allowed or Range()
    return {
        f"min{name}": _amount(allowed.least or smallest),
        f"max{name}": _amount(allowed.most) if allowed.most else _LARGEST,
    }


def _identity(report: Report) -> Json:
    return {
        "symbol": report.terms.symbol,
        "orderId": _order_id(report),
        "orderListId": -1,
        "clientOrderId": report.client_id,
    }


def _core(report: Report) -> Json:
    terms, (price, stop_price) = report.terms, _prices(report)
    core = _identity(report) | {
        "price": price,
        "origQty": _amount(terms.quantity),
        "executedQty": _amount(report.filled),
        "origQuoteOrderQty": _NOTHING,
        "cummulativeQuoteQty": _amount(EXACT.multiply(report.filled, report.fill_price)),
        "status": _status(report),
        "timeInForce": terms.time_in_force.upper(),
        "type": _TYPES[terms.kind],
        "side": terms.side.upper(),
        "selfTradePreventionMode": "NONE",
    }
    if terms.kind == "stop":
        core["stopPrice"] = stop_price
    return core


def _execution(trade: Trade) -> Json:
    return {
        "price": _amount(trade.report.fill_price),
        "qty": _amount(trade.quantity),
        "commission": _amount(trade.fee),
        "commissionAsset": _fee_asset(trade),
    }


def _fee_asset(trade: Trade) -> str:
    return base_asset(trade.report.terms.symbol) if trade.fee_is_in_coin else QUOTE_ASSET


def _order_id(report: Report) -> int | str:
    return _number(report.order_id)


def _number(text: str) -> int | str:
    # A fault can put any text in an ID.
    return int(text) if text.isdecimal() else text


def _prices(report: Report) -> tuple[str, str]:
    """The limit and the stop."""
    price = _amount(report.terms.price)
    return (_NOTHING, price) if report.terms.kind == "stop" else (price, _NOTHING)


def _status(report: Report) -> str:
    if report.working:
        return "PARTIALLY_FILLED" if report.filled else "NEW"
    return report.status.upper()


def _working_time(report: Report) -> int:
    untriggered = report.terms.kind == "stop" and not report.filled
    return -1 if untriggered else _ms(report.created_at)


def _is_maker(report: Report) -> bool:
    return report.terms.kind == "limit" and report.at > report.created_at


def _amount(amount: Decimal) -> str:
    """With eight decimals, or more if rounding would change it."""
    whole, _, decimals = f"{amount:f}".partition(".")
    return f"{whole}.{decimals.rstrip('0'):0<8}"


def _ms(moment: float) -> int:
    return int(moment * 1000)
