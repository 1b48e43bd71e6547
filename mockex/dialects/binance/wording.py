"""Binance's orders, trades and errors, as JSON."""

from collections.abc import Sequence
from decimal import Decimal

from orderproof.mockex.dialects.binance.placements import TYPES
from orderproof.mockex.dialects.wording import Json
from orderproof.mockex.market.operations import Answer, Verdict
from orderproof.mockex.market.orders import ZERO, Group, Report, Terms, Trade

NOTHING = "0.00000000"
# The documents give its status, and not its body.
FIREWALL_PAGE = b"<html><body><h1>403 Forbidden</h1></body></html>"

_NO_FUNDS = "Account has insufficient balance for requested action."
# HTTP status, code, and the message if the answer brings none.
_ERRORS: dict[Verdict, tuple[int, int, str]] = {
    "expired": (400, -1021, "Timestamp for this request is outside of the recvWindow."),
    "bad_request": (400, -1100, "Illegal characters found in a parameter."),
    "duplicate": (400, -2010, "Duplicate order sent."),
    "refused": (400, -2010, _NO_FUNDS),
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
_FILTERS = {
    "lot": "LOT_SIZE",
    "tick": "PRICE_FILTER",
    "market_lot": "MARKET_LOT_SIZE",
    "notional": "NOTIONAL",
    "band": "PERCENT_PRICE_BY_SIDE",
    "trail": "TRAILING_DELTA",
    "most_orders": "MAX_NUM_ORDERS",
    "most_stops": "MAX_NUM_ALGO_ORDERS",
}
# By the answer's detail. Clients match on these messages, so those given here are never replaced.
_PARTICULAR_ERRORS: dict[str, tuple[int, int, str | None]] = {
    **{rule: (400, -1013, f"Filter failure: {name}") for rule, name in _FILTERS.items()},
    "symbol": (400, -1121, "Invalid symbol."),
    **dict.fromkeys(("kind", "closed"), (400, -2010, "Market is closed.")),
    "cash": (400, -2010, _NO_FUNDS),
    "holding": (400, -2010, _NO_FUNDS),
    "would_take": (400, -2010, "Order would immediately match and take."),
    "would_trigger": (400, -2010, "Order would trigger immediately."),
    "restricted": (400, -2011, "Order was not canceled due to cancel restrictions."),
    "increase": (400, -2038, "Order amend (quantity increase) is not supported."),
    "no_change": (400, -2038, "The requested action would change no state; rejecting"),
    "missing": (400, -1102, None),
    "signature": (400, -1022, None),
    "key_format": (401, -2014, None),
}
_TYPE_NAMES = {meaning: name for name, meaning in TYPES.items()}


def error(answer: Answer, to_cancel: bool = False) -> tuple[int, Json]:
    if answer.limits_orders_only:
        return 429, {"code": -1015, "msg": "Too many new orders."}
    if answer.detail in _PARTICULAR_ERRORS:
        status, code, fixed = _PARTICULAR_ERRORS[answer.detail]
        return status, {"code": code, "msg": fixed or answer.message}
    missed_cancel = to_cancel and answer.verdict == "not_found"
    status, code, message = _ERRORS["not_open" if missed_cancel else answer.verdict]
    return status, {"code": code, "msg": answer.message or message}


def acknowledgment(report: Report) -> Json:
    return _identity(report) | {"transactTime": ms(report.created_at)}


def placed(report: Report) -> Json:
    return _core(report) | {"transactTime": ms(report.at), "workingTime": _working_time(report)}


def canceled(report: Report, cancel_id: str) -> Json:
    return _core(report) | {
        "origClientOrderId": report.client_id,
        "clientOrderId": cancel_id,
        "transactTime": ms(report.at),
    }


def amended(report: Report, new_name: str) -> Json:
    row = canceled(report, new_name) | {"workingTime": _working_time(report)}
    row["qty"], row["cumulativeQuoteQty"] = row.pop("origQty"), row.pop("cummulativeQuoteQty")
    return {
        "transactTime": row.pop("transactTime"),
        "executionId": ms(report.at),
        "amendedOrder": row,
    }


def order(report: Report) -> Json:
    return _core(report) | {
        "stopPrice": eight_places(report.terms.trigger),
        "icebergQty": NOTHING,
        "time": ms(report.created_at),
        "updateTime": ms(report.at),
        "isWorking": _working_time(report) != -1,
        "workingTime": _working_time(report),
    }


def order_list(group: Group, as_of: float) -> Json | None:
    """None if a read of that moment does not show it."""
    reports = [report for each in group.orders if (report := each.shown_as_of(as_of))]
    return list_of(group, reports) if reports else None


def list_of(group: Group, reports: Sequence[Report]) -> Json:
    is_working = any(each.working for each in reports)
    return {
        "orderListId": group.number,
        "contingencyType": "OCO" if group.link == "oco" else "OTO",
        "listStatusType": "EXEC_STARTED" if is_working else "ALL_DONE",
        "listOrderStatus": "EXECUTING" if is_working else "ALL_DONE",
        "listClientOrderId": group.client_id,
        "transactionTime": ms(max(each.at for each in reports)),
        "symbol": reports[0].terms.symbol,
        "orders": [
            {"symbol": each.terms.symbol, "orderId": wire_id(each), "clientOrderId": each.client_id}
            for each in reports
        ],
    }


def list_status(group: Group) -> Json:
    row = list_of(group, [each.versions[-1] for each in group.orders])
    names = (
        "orderListId",
        "contingencyType",
        "listStatusType",
        "listOrderStatus",
        "listClientOrderId",
    )
    return {
        "e": "listStatus",
        **dict.fromkeys("ET", row["transactionTime"]),
        "s": row["symbol"],
        **{letter: row[name] for letter, name in zip("gclLC", names, strict=True)},
        "r": "NONE",
        "O": [dict(zip("sic", each.values(), strict=True)) for each in row["orders"]],
    }


def fill(trade: Trade, assets: tuple[str, str]) -> Json:
    return _execution(trade, assets) | {"tradeId": trade.number_in_symbol}


def own_trade(trade: Trade, assets: tuple[str, str]) -> Json:
    report = trade.report
    return _execution(trade, assets) | {
        "symbol": report.terms.symbol,
        "id": trade.number_in_symbol,
        "orderId": wire_id(report),
        "orderListId": report.group_number or -1,
        "quoteQty": eight_places(trade.value),
        "time": ms(report.at),
        "isBuyer": report.terms.side == "buy",
        "isMaker": trade.is_maker,
        "isBestMatch": True,
    }


def execution_report(
    report: Report, trade: Trade | None, assets: tuple[str, str], renamed: tuple[str, str] | None
) -> Json:
    """A cancel or an amendment has a name of its own, and tells the order's in another field."""
    terms = report.terms
    execution = "REPLACED" if report.working and (renamed or report.filled) else status(report)
    execution = "TRADE" if trade or report.status == "filled" else execution
    return {
        "e": "executionReport",
        "E": ms(report.at),
        "s": terms.symbol,
        "c": renamed[1] if renamed else report.client_id,
        "S": terms.side.upper(),
        "o": _type(terms),
        "f": terms.time_in_force.upper(),
        "q": eight_places(terms.quantity),
        "p": eight_places(terms.limit),
        "P": eight_places(terms.trigger),
        "F": NOTHING,
        "g": report.group_number or -1,
        "C": renamed[0] if renamed else "",
        "x": execution.removeprefix("PENDING_"),
        "X": status(report),
        "r": "INSUFFICIENT_BALANCES" if report.status == "rejected" else "NONE",
        "i": wire_id(report),
        "l": eight_places(trade.quantity if trade else ZERO),
        "z": eight_places(report.filled),
        "L": eight_places(report.fill_price if trade else ZERO),
        "n": eight_places(trade.fee) if trade and trade.fee else "0",
        "N": assets[not trade.fee_is_in_coin] if trade else None,
        "T": ms(report.at),
        "t": trade.number_in_symbol if trade else -1,
        "w": report.working and _working_time(report) != -1,
        "m": trade is not None and trade.is_maker,
        "O": ms(report.created_at),
        "Z": eight_places(report.value),
        "Y": eight_places(trade.value if trade else ZERO),
        "Q": eight_places(terms.amount),
    }


def wire_id(report: Report) -> int | str:
    return number_or_text(report.order_id.partition("@")[0])


def number_or_text(text: str) -> int | str:
    # A fault can put any text in an ID.
    return int(text) if text.isdecimal() else text


def status(report: Report) -> str:
    if not report.working:
        return report.status.upper()
    if report.waits_for == "entry":
        return "PENDING_NEW"
    return "PARTIALLY_FILLED" if report.filled else "NEW"


def eight_places(amount: Decimal) -> str:
    """Or more, if rounding would change it."""
    whole, _, decimals = f"{amount:f}".partition(".")
    return f"{whole}.{decimals.rstrip('0'):0<8}"


def ms(moment: float) -> int:
    return int(moment * 1000)


def _identity(report: Report) -> Json:
    return {
        "symbol": report.terms.symbol,
        "orderId": wire_id(report),
        "orderListId": report.group_number or -1,
        "clientOrderId": report.client_id,
    }


def _core(report: Report) -> Json:
    terms = report.terms
    core = _identity(report) | {
        "price": eight_places(terms.limit),
        "origQty": eight_places(terms.quantity),
        "executedQty": eight_places(report.filled),
        "origQuoteOrderQty": eight_places(terms.amount),
        "cummulativeQuoteQty": eight_places(report.value),
        "status": status(report),
        "timeInForce": terms.time_in_force.upper(),
        "type": _type(terms),
        "side": terms.side.upper(),
        "selfTradePreventionMode": "NONE",
    }
    if terms.takes_proceeds and report.waits_for == "entry":
        del core["origQty"]
    if terms.trigger:
        core["stopPrice"] = eight_places(terms.trigger)
    if terms.trail:
        core["trailingDelta"] = int(terms.trail.scaleb(4))
    return core


def _type(terms: Terms) -> str:
    return _TYPE_NAMES[terms.kind, terms.takes_profit, terms.post_only]


def _execution(trade: Trade, assets: tuple[str, str]) -> Json:
    return {
        "price": eight_places(trade.report.fill_price),
        "qty": eight_places(trade.quantity),
        "commission": eight_places(trade.fee),
        "commissionAsset": assets[not trade.fee_is_in_coin],
    }


def _working_time(report: Report) -> int:
    return -1 if report.waits_for else ms(report.created_at)
