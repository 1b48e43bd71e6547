"""Alpaca's objects and errors, as JSON."""

import re
from datetime import timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Literal
from zlib import crc32

from orderproof.mockex.dialects.alpaca.routes import EPOCH
from orderproof.mockex.dialects.wording import Json
from orderproof.mockex.market.accounts import Position
from orderproof.mockex.market.instruments import Instrument
from orderproof.mockex.market.operations import Answer, Verdict
from orderproof.mockex.market.orders import EXACT, ZERO, Report, Trade

Refusal = Literal["credentials", "malformed", "forbidden", "day_trading"]

# HTTP status, code, and the message if the answer brings none.
_ERRORS: dict[Verdict, tuple[int, int | None, str]] = {
    "unlisted_error": (400, 40090001, "unexpected condition"),
    "unauthorized": (401, None, "unauthorized."),
    "refused": (403, 40310000, "insufficient buying power"),
    "no_endpoint": (404, 40400000, "endpoint not found"),
    "not_found": (404, 40410000, "order not found"),
    "duplicate": (422, 40010001, "client_order_id must be unique"),
    "bad_request": (422, 40010001, "invalid request"),
    "expired": (422, 40010001, "request is too old"),
    "not_open": (422, 42210000, "order is not cancelable"),
    "rate_limited": (429, 42910000, "rate limit exceeded"),
    "banned": (429, 42910000, "rate limit exceeded"),
    "unavailable": (503, 50310000, "service unavailable"),
    "status_unknown": (504, 50410000, "request timed out"),
}
# Refusals of a placement that users have met, and the documents do not list.
_REFUSALS: dict[Refusal, tuple[int, int | None, str]] = {
    "credentials": (401, 40110000, "request is not authorized"),
    "malformed": (400, 40010000, "request body format is invalid"),
    "forbidden": (403, None, "forbidden."),
    "day_trading": (403, 40310100, "trade denied due to pattern day trading protection"),
}
_BROKEN_RULES = {
    "symbol": (42210000, "asset not found"),
    "kind": (40010001, "order not supported"),
    "lot": (40010001, "invalid qty"),
    "tick": (42210000, "sub-penny increment does not fulfill minimum pricing criteria"),
}
# IDs of different things differ in their first group.
_ORDERS, _FILLS, _ASSETS, _FEES = 1, 2, 3, 5
ACCOUNT_ID = "00000004-0000-4000-8000-000000000001"
_DAY_SECONDS = 86_400
_OPTION_SYMBOL = re.compile(r"[A-Z]{1,6}[0-9]{6}[CP][0-9]{8}")


def error(answer: Answer, order_id: str | None) -> tuple[int, Json]:
    if answer.verdict == "refused" and answer.detail in _BROKEN_RULES:
        rule_code, rule = _BROKEN_RULES[answer.detail]
        return 422, {"code": rule_code, "message": f"{rule}: {answer.message}"}
    status, code, message = _REFUSALS.get(answer.detail, _ERRORS[answer.verdict])
    if answer.verdict == "not_found" and order_id:
        message += f" for {order_id}"
    body = {"message": answer.message or message}
    return status, body if code is None else {"code": code, **body}


def order_id(number: int) -> str:
    return _uuid(_ORDERS, number)


def asset_id(symbol: str) -> str:
    return _uuid(_ASSETS, crc32(symbol.encode()))


def fill_id(trade: Trade) -> str:
    return _activity_id(_FILLS, trade)


def order(report: Report) -> Json:
    terms, status = report.terms, _status(report)
    created, updated = _time(report.created_at), _time(report.at)
    price = f"{terms.price:f}" if terms.price else None
    return {
        "id": report.order_id,
        "client_order_id": report.client_id,
        "created_at": created,
        "updated_at": updated,
        "submitted_at": created,
        "filled_at": updated if status == "filled" else None,
        "expired_at": updated if status == "expired" else None,
        "canceled_at": updated if status == "canceled" else None,
        "failed_at": updated if status == "rejected" else None,
        "replaced_at": updated if status == "replaced" else None,
        "replaced_by": report.replaced_by,
        "replaces": report.replaces,
        "asset_id": asset_id(terms.symbol),
        "symbol": terms.symbol,
        "asset_class": _asset_class(terms.symbol),
        "notional": None,
        "qty": f"{terms.quantity:f}",
        "filled_qty": f"{report.filled:f}",
        "filled_avg_price": f"{report.fill_price:f}" if report.filled else None,
        "order_class": "",
        "order_type": terms.kind,
        "type": terms.kind,
        "side": terms.side,
        "time_in_force": terms.time_in_force,
        "limit_price": None if terms.kind == "stop" else price,
        "stop_price": price if terms.kind == "stop" else None,
        "status": status,
        "extended_hours": False,
        "legs": None,
    }


def fill(trade: Trade) -> Json:
    report = trade.report
    return {
        "id": fill_id(trade),
        "activity_type": "FILL",
        "transaction_time": _time(report.at),
        "type": "partial_fill" if report.working else "fill",
        "price": f"{report.fill_price:f}",
        "qty": f"{trade.quantity:f}",
        "side": report.terms.side,
        "symbol": report.terms.symbol,
        "leaves_qty": f"{max(ZERO, EXACT.subtract(report.terms.quantity, report.filled)):f}",
        "order_id": report.order_id,
        "cum_qty": f"{report.filled:f}",
        "order_status": _status(report),
    }


def coin_fee(trade: Trade) -> Json:
    """It names neither the order nor the fill."""
    return {
        "id": _activity_id(_FEES, trade),
        "activity_type": "CFEE",
        "date": _time(trade.report.at)[:10],
        "net_amount": "0",
        "description": "Coin Pair Transaction Fee (Non USD)",
        "symbol": trade.report.terms.symbol.replace("/", ""),
        "qty": f"-{trade.fee:f}",
        "price": f"{trade.report.fill_price:f}",
        "status": "executed",
    }


def update(report: Report) -> Json:
    status = _status(report)
    event = {"partially_filled": "partial_fill", "filled": "fill"}.get(status, status)
    return {"event": event, "timestamp": _time(report.at), "order": order(report)}


def execution(trade: Trade, position_quantity: Decimal) -> Json:
    """What a fill adds to an update."""
    return {
        "execution_id": _uuid(_FILLS, trade.number),
        "price": f"{trade.report.fill_price:f}",
        "qty": f"{trade.quantity:f}",
        "position_qty": f"{position_quantity:f}",
    }


def position(symbol: str, held: Position, mark: Decimal) -> Json:
    return {
        "asset_id": asset_id(symbol),
        "symbol": symbol.replace("/", ""),  # a pair's position drops the slash
        "exchange": _exchange(symbol),
        "asset_class": _asset_class(symbol),
        "avg_entry_price": f"{held.entry_price:f}",
        "qty": f"{held.quantity:f}",
        "qty_available": f"{held.quantity:f}",
        "side": "long" if held.quantity > 0 else "short",
        "cost_basis": f"{EXACT.multiply(held.quantity, held.entry_price):f}",
        "market_value": f"{EXACT.multiply(held.quantity, mark):f}",
        "current_price": f"{mark:f}",
    }


def account(account_id: str, cash: Decimal, equity: Decimal) -> Json:
    return {
        "id": account_id,
        "account_number": "MOCK00000001",
        "status": "ACTIVE",
        "currency": "USD",
        "cash": f"{cash:f}",
        "buying_power": f"{max(ZERO, cash):f}",
        "equity": f"{equity:f}",
        "trading_blocked": False,
    }


def asset(symbol: str, instrument: Instrument) -> Json:
    tradable, crypto = bool(instrument.offers), _asset_class(symbol) == "crypto"
    body = {
        "id": asset_id(symbol),
        "class": _asset_class(symbol),
        "exchange": _exchange(symbol),
        "symbol": symbol,
        "name": symbol,
        "status": "active" if tradable else "inactive",
        "tradable": tradable,
        "marginable": tradable and not crypto,
        "shortable": tradable and not crypto,
        "easy_to_borrow": tradable and not crypto,
        "fractionable": crypto,
    }
    if crypto:  # a stock's increments follow from the venue's rules, and are not listed
        body["min_order_size"] = body["min_trade_increment"] = f"{instrument.lot:f}"
        body["price_increment"] = f"{instrument.tick:f}"
    return body


def clock(now: float) -> Json:
    """The mock's market never closes: each session ends at midnight UTC, as the next begins."""
    midnight = _time((now // _DAY_SECONDS + 1) * _DAY_SECONDS)
    return {"timestamp": _time(now), "is_open": True, "next_open": midnight, "next_close": midnight}


def _status(report: Report) -> str:
    if not report.working:
        return "replaced" if report.replaced_by else report.status
    if report.canceling:
        return "pending_cancel"
    return "partially_filled" if report.filled else "new"


def _asset_class(symbol: str) -> str:
    if _OPTION_SYMBOL.fullmatch(symbol):
        return "us_option"
    return "crypto" if "/" in symbol else "us_equity"


def _exchange(symbol: str) -> str:
    return "CRYPTO" if "/" in symbol else "NASDAQ"


def _activity_id(family: int, trade: Trade) -> str:
    digits = "".join(filter(str.isdigit, _time(trade.report.at)))
    return f"{digits[:17]}::{_uuid(family, trade.number)}"


def _uuid(family: int, number: int) -> str:
    return f"{family:08x}-0000-4000-8000-{number:012x}"


@lru_cache(maxsize=1024)
def _time(moment: float) -> str:
    exact = EPOCH + timedelta(microseconds=round(moment * 1e6))
    return exact.isoformat(timespec="microseconds").replace("+00:00", "Z")
