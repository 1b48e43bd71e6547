"""Alpaca's objects and errors, as JSON."""

import re
from decimal import Decimal
from typing import Literal
from zlib import crc32

from orderproof.mockex.dialects.alpaca.times import as_text
from orderproof.mockex.dialects.wording import Json, text
from orderproof.mockex.market.accounts import Transfer
from orderproof.mockex.market.operations import Answer, Verdict
from orderproof.mockex.market.orders import EXACT, ZERO, Order, Report, Trade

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
    "notional": (40310000, "cost basis must be at least the minimal amount of order"),
    "cash": (40310000, "insufficient buying power"),
    "holding": (40310000, "insufficient qty available for order"),
    "wash_trade": (40310000, "potential wash trade detected. use complex orders"),
    "short_fraction": (42210000, "invalid order"),
    "stop_loss": (42210000, "stop_loss.stop_price must be at least 0.01 short of base_price"),
    "reduce_only": (42210000, "position intent mismatch"),
    "tick": (42210000, "sub-penny increment does not fulfill minimum pricing criteria"),
}
# IDs of different things differ in their first group.
_ORDERS, _FILLS, _ASSETS, _FEES, _TRANSFERS = 1, 2, 3, 5, 6
ACCOUNT_ID = "00000004-0000-4000-8000-000000000001"
_TRANSFER_TYPES = {"deposit": "CSD", "dividend": "DIV", "split": "SPLIT", "funding": "INT"}
_OPTION_SYMBOL = re.compile(r"[A-Z]{1,6}[0-9]{6}[CP][0-9]{8}")


def error(answer: Answer, order_id: str | None) -> tuple[int, Json]:
    if answer.verdict == "refused" and answer.detail in _BROKEN_RULES:
        rule_code, rule = _BROKEN_RULES[answer.detail]
        status = 403 if rule_code == 40310000 else 422
        return status, {"code": rule_code, "message": f"{rule}: {answer.message}"}
    status, code, message = _REFUSALS.get(answer.detail, _ERRORS[answer.verdict])
    if answer.verdict == "not_found" and order_id:
        message += f" for {order_id}"
    body = {"message": answer.message or message}
    return status, body if code is None else {"code": code, **body}


def order_id(number: int) -> str:
    return _uuid(_ORDERS, number)


def asset_id(symbol: str) -> str:
    return _uuid(_ASSETS, crc32(symbol.encode()))


def listing(symbol: str) -> Json:
    kind = "crypto" if "/" in symbol else "us_equity"
    if _OPTION_SYMBOL.fullmatch(symbol):
        kind = "us_option"
    return {"asset_id": asset_id(symbol), "symbol": symbol, "asset_class": kind}


def exchange_of(symbol: str) -> str:
    return "CRYPTO" if "/" in symbol else "NASDAQ"


def order(report: Report, held: Order | None) -> Json:
    """`held` is the order behind the report, unless a fault made the report up."""
    terms, group = report.terms, held and held.group
    status, kind = _status(report), "trailing_stop" if terms.trail else terms.kind
    created, updated = as_text(report.created_at), as_text(report.at)
    best_price = held.best_price if held else ZERO
    stop_price = round(held.stop_price, 4) if held and best_price else terms.trigger
    return listing(terms.symbol) | {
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
        "replaced_by": None if report.working else report.replaced_by,
        "replaces": report.replaces,
        "notional": _optional(terms.amount),
        "qty": None if terms.amount else text(terms.quantity),
        "filled_qty": text(report.filled),
        "filled_avg_price": _optional(report.average_price),
        "order_class": group.link if group else "",
        "order_type": kind,
        "type": kind,
        "side": terms.side,
        "time_in_force": terms.time_in_force,
        "limit_price": _optional(terms.limit),
        "stop_price": _optional(stop_price),
        "trail_percent": _optional(terms.trail.scaleb(2)) if terms.trail_is_share else None,
        "trail_price": None if terms.trail_is_share else _optional(terms.trail),
        "hwm": _optional(best_price),
        "status": status,
        "extended_hours": False,
        "legs": None,
    }


def fill(trade: Trade) -> Json:
    report = trade.report
    return {
        "id": _activity_id(_FILLS, trade.number, report.at),
        "activity_type": "FILL",
        "transaction_time": as_text(report.at),
        "type": "partial_fill" if report.working else "fill",
        "price": text(report.fill_price),
        "qty": text(trade.quantity),
        "side": report.terms.side,
        "symbol": report.terms.symbol,
        "leaves_qty": text(max(ZERO, EXACT.subtract(report.terms.quantity, report.filled))),
        "order_id": report.order_id,
        "cum_qty": text(report.filled),
        "order_status": _status(report),
    }


def fee(trade: Trade) -> Json:
    """It names neither the order nor the fill."""
    row = {
        "id": _activity_id(_FEES, trade.number, trade.report.at),
        "activity_type": "CFEE" if trade.fee_is_in_coin else "FEE",
        "date": as_text(trade.report.at)[:10],
        "net_amount": "0" if trade.fee_is_in_coin else text(-trade.fee),
        "description": f"Coin Pair Transaction Fee ({'Non ' * trade.fee_is_in_coin}USD)",
        "status": "executed",
        "symbol": trade.report.terms.symbol.replace("/", ""),
    }
    if trade.fee_is_in_coin:
        row |= {"qty": text(trade.fee.copy_negate()), "price": text(trade.report.fill_price)}
    return row


def transfer(number: int, moved: Transfer) -> Json:
    is_shares = moved.kind == "split"
    return {
        "id": _activity_id(_TRANSFERS, number, moved.at),
        "activity_type": _TRANSFER_TYPES[moved.kind],
        "date": as_text(moved.at)[:10],
        "net_amount": "0" if is_shares else text(moved.amount),
        "description": moved.kind,
        "status": "executed",
        **({"symbol": moved.symbol, "qty": text(moved.amount)} if moved.symbol else {}),
    }


def is_held(report: Report) -> bool:
    """Alpaca keeps a group's stop to itself until it triggers, and lists it as no open order."""
    return report.waits_for == "entry" or (
        report.waits_for == "trigger" and report.group_number > 0
    )


def update(report: Report, row: Json) -> Json:
    status = row["status"]
    event = {"partially_filled": "partial_fill", "filled": "fill"}.get(status, status)
    if report.trade_number and report.working:
        event = "partial_fill"
    return {"event": event, "timestamp": as_text(report.at), "order": row}


def execution(trade: Trade, position_quantity: Decimal) -> Json:
    """What a fill adds to an update."""
    return {
        "execution_id": _uuid(_FILLS, trade.number),
        "price": text(trade.report.fill_price),
        "qty": text(trade.quantity),
        "position_qty": text(position_quantity),
    }


def _status(report: Report) -> str:
    if not report.working:
        return "replaced" if report.replaced_by else report.status
    if report.canceling or report.replaced_by:
        return "pending_cancel" if report.canceling else "pending_replace"
    if is_held(report) or report.waits_for == "predecessor":
        return "held" if is_held(report) else "accepted"
    return "partially_filled" if report.filled else "new"


def _optional(amount: Decimal) -> str | None:
    return text(amount) if amount else None


def _activity_id(family: int, number: int, moment: float) -> str:
    digits = "".join(filter(str.isdigit, as_text(moment)))
    return f"{digits[:17]}::{_uuid(family, number)}"


def _uuid(family: int, number: int) -> str:
    return f"{family:08x}-0000-4000-8000-{number:012x}"
