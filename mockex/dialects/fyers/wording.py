"""FYERS's objects and errors, as JSON."""

import time
from collections.abc import Mapping
from decimal import Decimal
from functools import lru_cache
from zlib import crc32

from orderproof.mockex.dialects.wording import Json
from orderproof.mockex.market.accounts import Position
from orderproof.mockex.market.instruments import Instrument
from orderproof.mockex.market.operations import Answer, Verdict
from orderproof.mockex.market.orders import EXACT, ZERO, Kind, Report, Trade

IST_SECONDS = 19_800  # ahead of UTC
SIDES = {1: "buy", -1: "sell"}
KINDS: dict[int, Kind] = {1: "limit", 2: "market", 3: "stop", 4: "stop_limit"}

# HTTP status, code, and the message if the answer brings none.
_ERRORS: dict[Verdict, tuple[int, int, str]] = {
    "status_unknown": (200, 201, "Request sent, but not acknowledged. Check the order book."),
    "bad_request": (400, -50, "Invalid parameters"),
    "expired": (400, -50, "Request is too old"),
    "not_found": (400, -51, "Invalid order id"),
    "not_open": (400, -52, "Not a pending order"),
    "refused": (400, -99, "Order rejected: margin shortfall"),
    "duplicate": (400, -99, "Order rejected: duplicate"),
    "unlisted_error": (400, -909, "Unexpected condition"),
    "unauthorized": (401, -16, "Could not authenticate the user"),
    "no_endpoint": (404, -50, "No such endpoint"),
    "rate_limited": (429, -429, "Request limit reached"),
    "banned": (429, -429, "Request limit reached"),
    "unavailable": (503, 503, "Service unavailable"),
}
_BROKEN_RULES = {
    "symbol": -300,
    "kind": -50,
    "lot": -50,
    "tick": -50,
    "address": -50,
    "closed": -50,
}
_STATUSES = {"canceled": 1, "filled": 2, "rejected": 5, "open": 6, "expired": 7}
_SIDE_CODES = {side: code for code, side in SIDES.items()}
_KIND_CODES = {kind: code for code, kind in KINDS.items()}
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
# The socket's names for the order book's fields, where they differ.
_PUSH_NAMES = {
    "clientId": "client_id",
    "exchOrdId": "id_exchange",
    "remainingQuantity": "qty_remaining",
    "filledQty": "qty_filled",
    "limitPrice": "price_limit",
    "stopPrice": "price_stop",
    "tradedPrice": "price_traded",
    "type": "ord_type",
    "fyToken": "fy_token",
    "message": "oms_msg",
    "offlineOrder": "offline_flag",
    "orderDateTime": "time_oms",
    "orderValidity": "validity",
    "productType": "product_type",
    "side": "tran_side",
    "status": "org_ord_status",
    "source": "ord_source",
    "orderTag": "ordertag",
    **{
        f"{side}{name}": f"{side}_{name.lower()}"
        for side in ("buy", "sell", "net")
        for name in ("Avg", "Qty")
    },
    "realized_profit": "pl_realized",
    "pl": "pl_total",
}
_LEFT_OUT_IF_ZERO = ("filledQty", "limitPrice", "stopPrice", "tradedPrice")
_TRADE_PUSH_NAMES = {
    "tradeNumber": "id_fill",
    "orderNumber": "id",
    "tradedQty": "qty_traded",
    "tradePrice": "price_traded",
    "tradeValue": "traded_val",
    "exchangeOrderNo": "id_exchange",
    "orderDateTime": "fill_time",
}


def success(code: int = 200, message: str = "", **fields: object) -> Json:
    return {"s": "ok", "code": code, "message": message, **fields}


def error(answer: Answer) -> tuple[int, Json]:
    status, code, message = _ERRORS[answer.verdict]
    if answer.verdict == "refused":
        code = _BROKEN_RULES.get(answer.detail, code)
    return status, {"s": "error", "code": code, "message": answer.message or message}


def order(report: Report, tag: str, product: str) -> Json:
    terms = report.terms
    remaining = max(ZERO, EXACT.subtract(terms.quantity, report.filled))
    return listing(terms.symbol) | {
        "id": report.order_id,
        "exchOrdId": f"11{report.order_id}",
        "id_fyers": f"fy{report.order_id}",
        "qty": _quantity(terms.quantity),
        "filledQty": _quantity(report.filled),
        "remainingQuantity": _quantity(remaining) if report.working else 0,
        "status": _STATUSES[report.status],
        "limitPrice": terms.limit,
        "stopPrice": terms.trigger,
        "tradedPrice": report.average_price,
        "type": _KIND_CODES[terms.kind],
        "side": _SIDE_CODES[terms.side],
        "productType": product,
        "orderValidity": terms.time_in_force.upper(),
        "orderDateTime": _time(int(report.created_at)),
        "orderTag": tag,
        "offlineOrder": False,
        "message": "Order rejected" if report.status == "rejected" else "",
        "source": "API",
    }


def update(topic: str, row: Json) -> Json:
    names = _PUSH_NAMES | _TRADE_PUSH_NAMES if topic == "trades" else _PUSH_NAMES
    if topic == "orders":
        row = {name: value for name, value in row.items() if value or name not in _LEFT_OUT_IF_ZERO}
    return {"s": "ok", topic: {names.get(name, name): value for name, value in row.items()}}


def fill(trade: Trade, tag: str, product: str) -> Json:
    report = trade.report
    return listing(report.terms.symbol) | {
        "tradeNumber": f"{report.order_id}-{trade.number}",
        "orderNumber": report.order_id,
        "exchangeOrderNo": f"11{report.order_id}",
        "side": _SIDE_CODES[report.terms.side],
        "tradedQty": _quantity(trade.quantity),
        "tradePrice": report.fill_price,
        "tradeValue": trade.value,
        "productType": product,
        "orderDateTime": _time(int(report.at)),
        "orderTag": tag,
        "row": trade.number,
    }


def position(symbol: str, product: str, held: Position, mark: Decimal) -> Json:
    net = held.quantity
    return listing(symbol) | {
        "id": f"{symbol}-{product}",
        "productType": product,
        "netQty": _quantity(net),
        "qty": _quantity(net.copy_abs()),
        "side": (net > 0) - (net < 0),
        "netAvg": held.entry_price if net else ZERO,
        "buyQty": _quantity(held.bought.quantity),
        "buyAvg": held.bought.average_price,
        "sellQty": _quantity(held.sold.quantity),
        "sellAvg": held.sold.average_price,
        "realized_profit": EXACT.fma(net, held.entry_price, held.cash_flow),
        "pl": EXACT.fma(net, mark, held.cash_flow),
        "ltp": mark,
    }


def positions(rows: list[Json]) -> Json:
    total = realized = ZERO
    for row in rows:
        total, realized = EXACT.add(total, row["pl"]), EXACT.add(realized, row["realized_profit"])
    overall = {
        "count_total": len(rows),
        "count_open": sum(bool(row["netQty"]) for row in rows),
        "pl_total": total,
        "pl_realized": realized,
        "pl_unrealized": EXACT.subtract(total, realized),
    }
    return success(netPositions=rows, overall=overall)


def holding(symbol: str, quantity: Decimal, sold_today: Decimal, mark: Decimal) -> Json:
    return listing(symbol) | {
        "holdingType": "HLD",
        "quantity": _quantity(quantity),  # as the day began
        "remainingQuantity": _quantity(max(ZERO, EXACT.subtract(quantity, sold_today))),
        "ltp": mark,
    }


def funds(opening: Decimal, free: Decimal) -> Json:
    rows = (1, "Total Balance", opening), (10, "Available Balance", free)
    return success(
        fund_limit=[
            {"id": number, "title": title, "equityAmount": amount, "commodityAmount": 0}
            for number, title, amount in rows
        ]
    )


def symbol_details(symbol: str, instrument: Instrument) -> Json:
    row = listing(symbol)
    return {
        "symTicker": row.pop("symbol"),
        **row,
        "exchangeName": symbol.partition(":")[0],
        "tickSize": instrument.tick or ZERO,
        "minLotSize": _quantity(instrument.lot or ZERO),
        "tradeStatus": int(bool(instrument.offers)),
    }


def symbol_master_csv(instruments: Mapping[str, Instrument]) -> bytes:
    """The first twelve columns, with no header: lot is the 4th, tick the 5th, symbol the 10th."""
    lines = []
    for symbol, instrument in instruments.items():
        row, name = listing(symbol), symbol.partition(":")[2]
        sizes = f"{instrument.lot or ZERO:f},{instrument.tick or ZERO:f}"
        place = f"{row['exchange']},{row['segment']}"
        lines.append(f"{row['fyToken']},{name},0,{sizes},,,,,{symbol},{place}\n")
    return "".join(lines).encode()


def listing(symbol: str) -> Json:
    exchange, segment = (11, 20) if symbol.startswith("MCX:") else (10, 10)
    token = f"{exchange}{segment}{crc32(symbol.encode()):010}"
    return {"symbol": symbol, "exchange": exchange, "segment": segment, "fyToken": token}


def _quantity(quantity: Decimal) -> int | Decimal:
    """Whole, unless a fault has made it otherwise."""
    return int(quantity) if quantity == int(quantity) else quantity


@lru_cache(maxsize=1024)
def _time(second: int) -> str:
    local = time.gmtime(second + IST_SECONDS)
    # Not %b, which follows the locale.
    return time.strftime(f"%d-{_MONTHS[local.tm_mon - 1]}-%Y %H:%M:%S", local)
