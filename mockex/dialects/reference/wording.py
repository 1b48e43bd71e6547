"""The reference venue's objects and errors, as JSON."""

from collections.abc import Mapping
from decimal import Decimal

from orderproof.mockex.dialects.wording import Json
from orderproof.mockex.market.operations import Answer, Verdict
from orderproof.mockex.market.orders import Report, Trade

_ERRORS: dict[Verdict, tuple[int, str]] = {
    "bad_request": (400, "bad_request"),
    "unlisted_error": (400, "unexpected_condition"),
    "unauthorized": (401, "unauthorized"),
    "not_found": (404, "order_not_found"),
    "no_endpoint": (404, "no_such_endpoint"),
    "duplicate": (409, "duplicate_client_order_id"),
    "not_open": (409, "order_not_open"),
    "banned": (418, "banned"),
    "refused": (422, "order_rejected"),
    "rate_limited": (429, "rate_limited"),
    "status_unknown": (500, "status_unknown"),
    "unavailable": (503, "unavailable"),
}


def error(answer: Answer) -> tuple[int, Json]:
    status, code = _ERRORS[answer.verdict]
    return status, {"error": code, "message": answer.message or code.replace("_", " ")}


def account(account_id: str, positions: Mapping[str, Decimal]) -> Json:
    held = {symbol: f"{quantity:f}" for symbol, quantity in positions.items() if quantity}
    return {"id": account_id, "positions": held}


def order(report: Report) -> Json:
    terms = report.terms
    return {
        "id": report.order_id,
        "client_order_id": report.client_id,
        "symbol": terms.symbol,
        "side": terms.side,
        "type": terms.kind,
        "quantity": f"{terms.quantity:f}",
        "price": f"{terms.price:f}" if terms.price else None,
        "status": report.status,
        "filled": f"{report.filled:f}",
        "average_price": f"{report.average_price:f}" if report.filled else None,
        "time_in_force": terms.time_in_force,
        "created_at": report.created_at,
        "updated_at": report.at,
    }


def fill(trade: Trade) -> Json:
    row = {
        "id": str(trade.number),
        "order_id": trade.report.order_id,
        "symbol": trade.report.terms.symbol,
        "side": trade.report.terms.side,
        "quantity": f"{trade.quantity:f}",
        "price": f"{trade.report.fill_price:f}",
        "at": trade.report.at,
    }
    if trade.fee:
        coin, _, cash = trade.report.terms.symbol.partition("-")
        row |= {"fee": f"{trade.fee:f}", "fee_asset": coin if trade.fee_is_in_coin else cash}
    return row
