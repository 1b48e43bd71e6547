"""The futures' orders, trades and errors, as JSON."""

from decimal import Decimal

from orderproof.mockex.dialects.binance import wording as spot
from orderproof.mockex.dialects.binance.usdm.orders import (
    ALGO_IDS_FROM,
    STOP_TYPES,
    Extras,
    is_ordinary,
)
from orderproof.mockex.dialects.binance.wording import ms, wire_id
from orderproof.mockex.dialects.wording import Json, text
from orderproof.mockex.market.futures import LIQUIDATION_PREFIX
from orderproof.mockex.market.operations import Answer
from orderproof.mockex.market.orders import ZERO, Report, Terms, Trade

ASSET = "USDT"
_NO_MARGIN = -2019, "Margin is insufficient."
# By the answer's detail, or else its verdict. Any other is as on Spot.
_REFUSALS: dict[str, tuple[int, str]] = {
    **dict.fromkeys(("refused", "cash", "holding"), _NO_MARGIN),
    "duplicate": (-4116, "ClientOrderId is duplicated."),
    **dict.fromkeys(("kind", "closed"), (-4140, "Invalid symbol status for opening position.")),
    "lot": (-1111, "Precision is over the maximum defined for this asset."),
    "market_lot": (-4005, "Quantity greater than max quantity."),
    "tick": (-4014, "Price not increased by tick size."),
    "band": (-4016, "Limit price is outside the allowed range."),
    "notional": (-4164, "Order's notional is too small (unless you choose reduce only)."),
    "second_closing_stop": (
        -4130,
        "An open stop or take profit order with GTE and closePosition "
        "in the direction is existing.",
    ),
    "trail": (-2007, "Invalid callBack rate."),
    "most_orders": (-2025, "Reach max open order limit."),
    "would_trigger": (-2021, "Order would immediately trigger."),
    "reduce_only": (-2022, "ReduceOnly Order is rejected."),
    "reduce_only_in_hedge": (-1106, "Parameter 'reduceonly' sent when not required."),
    "position_side": (-4061, "Order's position side does not match user's setting."),
    "needs_algo": (
        -4120,
        "Order type not supported for this endpoint."
        " Please use the Algo Order API endpoints instead.",
    ),
    "would_not_fill": (
        -5021,
        "The FOK order could not be filled immediately, and has been rejected.",
    ),
    "would_take": (
        -5022,
        "The Post Only order could not be executed as maker, and has been rejected.",
    ),
    "no_change": (-5027, "No need to modify the order."),
    "not_amendable": (-5025, "Only limit order is supported."),
    "leverage": (-4028, "Leverage is not valid."),
    "leverage_margin": (-2028, "Leverage is smaller than permitted: insufficient margin balance."),
    "isolated_leverage": (
        -4161,
        "Leverage reduction is not supported in Isolated Margin Mode with open positions.",
    ),
    "same_margin_type": (-4046, "No need to change margin type."),
    "margin_type_orders": (-4047, "Margin type cannot be changed if there exists open orders."),
    "margin_type_position": (-4048, "Margin type cannot be changed if there exists position."),
    "same_mode": (-4059, "No need to change position side."),
    "mode_orders": (-4067, "Position side cannot be changed if there exists open orders."),
    "mode_position": (-4068, "Position side cannot be changed if there exists position."),
    "listen_key": (-1125, "This listenKey does not exist."),
}
# Only the text tells a 503 after which the order may exist from one after which it does not.
_UNKNOWN = {"code": -1000, "msg": "Unknown error, please check your request or try again later."}
UNAVAILABLE = {"code": -1001, "msg": "Service Unavailable."}
_STOP_NAMES = {meaning: name for name, meaning in reversed(STOP_TYPES.items())}
_ORDER_EVENT = {
    "s": "symbol",
    "c": "clientOrderId",
    "S": "side",
    "o": "type",
    "f": "timeInForce",
    "q": "origQty",
    "p": "price",
    "ap": "avgPrice",
    "sp": "stopPrice",
    "X": "status",
    "i": "orderId",
    "z": "executedQty",
    "T": "updateTime",
    "R": "reduceOnly",
    "wt": "workingType",
    "ot": "origType",
    "ps": "positionSide",
    "cp": "closePosition",
    "gtd": "goodTillDate",
}
_CONDITIONAL_EVENT = {
    "caid": "clientAlgoId",
    "aid": "algoId",
    "at": "algoType",
    "o": "orderType",
    "s": "symbol",
    "S": "side",
    "ps": "positionSide",
    "f": "timeInForce",
    "q": "quantity",
    "X": "algoStatus",
    "ai": "actualOrderId",
    "ap": "actualPrice",
    "aq": "actualQty",
    "tp": "triggerPrice",
    "p": "price",
    "wt": "workingType",
    "cp": "closePosition",
    "R": "reduceOnly",
    "gtd": "goodTillDate",
}


def error(answer: Answer, to_cancel: bool = False) -> tuple[int, Json]:
    if answer.verdict == "status_unknown":
        return 503, _UNKNOWN
    if found := _REFUSALS.get(answer.detail or answer.verdict):
        return 400, dict(zip(("code", "msg"), found, strict=True))
    return spot.error(answer, to_cancel)


def order(report: Report, extras: Extras) -> Json:
    terms = report.terms
    return _shared(terms, extras) | {
        "orderId": wire_id(report),
        "clientOrderId": report.client_id,
        "status": spot.status(report),
        **dict.fromkeys(("type", "origType"), "LIMIT" if terms.limit else "MARKET"),
        "origQty": text(terms.quantity),
        **dict.fromkeys(("executedQty", "cumQty"), text(report.filled)),
        "cumQuote": text(report.value),
        "avgPrice": text(report.average_price),
        "stopPrice": "0",
        "time": ms(report.created_at),
        "updateTime": ms(report.at),
    }


def conditional(report: Report, extras: Extras) -> Json:
    terms, number, has_triggered = report.terms, wire_id(report), is_ordinary(report)
    status = "TRIGGERED" if report.working else "FINISHED"
    row = _shared(terms, extras) | {
        "algoId": number + ALGO_IDS_FROM if isinstance(number, int) else number,
        "clientAlgoId": report.client_id,
        "algoType": "CONDITIONAL",
        "orderType": _STOP_NAMES.get((terms.kind, terms.takes_profit), "STOP"),
        "quantity": "0" if terms.closes_position else text(terms.quantity),
        "algoStatus": status if has_triggered else spot.status(report),
        "triggerPrice": text(terms.trigger),
        "actualOrderId": str(number) if has_triggered else "",
        "actualPrice": text(report.average_price),
        "createTime": ms(report.created_at),
        "updateTime": ms(report.at),
    }
    if terms.trail:
        row["orderType"], row["callbackRate"] = "TRAILING_STOP_MARKET", text(terms.trail.scaleb(2))
        row["activatePrice"] = row["triggerPrice"]
    return row | ({"actualQty": text(report.filled)} if has_triggered else {})


def own_trade(trade: Trade, profit: Decimal) -> Json:
    report = trade.report
    return {
        "symbol": report.terms.symbol,
        "id": trade.number_in_symbol,
        "orderId": wire_id(report),
        "side": report.terms.side.upper(),
        "positionSide": report.terms.position_side.upper(),
        "price": text(report.fill_price),
        "qty": text(trade.quantity),
        "quoteQty": text(trade.value),
        "realizedPnl": text(profit),
        "commission": text(trade.fee),
        **dict.fromkeys(("commissionAsset", "marginAsset"), ASSET),
        "time": ms(report.at),
        "buyer": report.terms.side == "buy",
        "maker": trade.is_maker,
    }


def order_event(
    report: Report, extras: Extras, trade: Trade | None, profit: Decimal, *, is_amended: bool
) -> Json:
    row = order(report, extras)
    fields = {letter: row[name] for letter, name in _ORDER_EVENT.items()} | {
        "x": "TRADE" if trade or report.status == "filled" else row["status"],
        "l": text(trade.quantity if trade else ZERO),
        "L": text(report.fill_price if trade else ZERO),
        "n": text(trade.fee if trade else ZERO),
        "N": ASSET,
        "t": trade.number_in_symbol if trade else 0,
        "m": trade is not None and trade.is_maker,
        "rp": text(profit),
    }
    if is_amended and report.working and not trade:
        fields["x"] = "AMENDMENT"
    if trade and report.client_id.startswith(LIQUIDATION_PREFIX):
        fields["x"] = "CALCULATED"
    return event("ORDER_TRADE_UPDATE", report.at, o=fields)


def short_copy(trade: Trade) -> Json:
    fields = order_event(trade.report, Extras(), trade, ZERO, is_amended=False)["o"]
    return event(
        "TRADE_LITE", trade.report.at, **{letter: fields[letter] for letter in "sqpmcSLlti"}
    )


def conditional_event(report: Report, extras: Extras) -> Json:
    row = conditional(report, extras)
    fields = {letter: row[name] for letter, name in _CONDITIONAL_EVENT.items() if name in row}
    return event("ALGO_UPDATE", report.at, o=fields)


def event(name: str, moment: float, **fields: object) -> Json:
    return {"e": name, "E": ms(moment), "T": ms(moment), **fields}


def _shared(terms: Terms, extras: Extras) -> Json:
    special = {
        "GTX": terms.post_only,
        "GTD": extras.good_till_ms,
        "GTE_GTC": terms.ends_with_position,
    }
    in_force = next((name for name, is_so in special.items() if is_so), terms.time_in_force.upper())
    return {
        "symbol": terms.symbol,
        "side": terms.side.upper(),
        "positionSide": terms.position_side.upper(),
        "price": text(terms.limit),
        "timeInForce": in_force,
        "goodTillDate": extras.good_till_ms,
        "reduceOnly": terms.reduce_only,
        "closePosition": terms.closes_position,
        "workingType": extras.working_type,
        "priceProtect": False,
        "priceMatch": "NONE",
        "selfTradePreventionMode": "NONE",
    }
