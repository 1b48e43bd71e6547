"""The futures account: its positions, wallet and income, and the settings that a caller changes."""

from collections.abc import Iterator
from decimal import Decimal

from orderproof.mockex.dialects.base import Dialect
from orderproof.mockex.dialects.binance.signing import Paging
from orderproof.mockex.dialects.binance.usdm.wording import ASSET, event
from orderproof.mockex.dialects.binance.wording import eight_places, ms
from orderproof.mockex.dialects.wording import Json, text
from orderproof.mockex.market.futures import FuturesExchange
from orderproof.mockex.market.margin import MAINTENANCE_RATE, MOST_LEVERAGE, Held, Margin, Slot
from orderproof.mockex.market.operations import Answer
from orderproof.mockex.market.orders import ZERO, PositionSide

DONE = {"code": 200, "msg": "success"}
TRANSFER_NAMES = {"funding": "FUNDING_FEE", "insurance": "INSURANCE_CLEAR"}
_LARGEST_VALUE = 1_000_000_000
_TOTALS = {
    "totalWalletBalance": "walletBalance",
    "totalUnrealizedProfit": "unrealizedProfit",
    "totalMarginBalance": "marginBalance",
    "totalInitialMargin": "initialMargin",
    "totalMaintMargin": "maintMargin",
    "totalPositionInitialMargin": "positionInitialMargin",
    "totalOpenOrderInitialMargin": "openOrderInitialMargin",
    "totalCrossWalletBalance": "crossWalletBalance",
    "totalCrossUnPnl": "crossUnPnl",
    "availableBalance": "availableBalance",
    "maxWithdrawAmount": "maxWithdrawAmount",
}


def exchange_of(dialect: Dialect) -> FuturesExchange:
    assert isinstance(dialect.exchange, FuturesExchange)
    return dialect.exchange


def positions(
    dialect: Dialect, as_of: float, symbols: tuple[str, ...], flat_too: bool
) -> list[Json]:
    """Version 2 lists every symbol. Version 3 lists those with a position or an order."""
    margin, busy = exchange_of(dialect).funds, {e.terms.symbol for e in dialect.exchange.working}
    sides: tuple[PositionSide, ...] = ("long", "short") if margin.is_hedged else ("both",)
    held, for_orders = margin.positions(as_of), margin.for_orders()
    return [
        _position(dialect, slot, found, for_orders.get(slot, ZERO), is_v2=flat_too)
        for slot in ((symbol, side) for symbol in symbols or dialect.instruments for side in sides)
        if (found := held.get(slot, Held())).amount or flat_too or slot[0] in busy
    ]


def account(dialect: Dialect, as_of: float, flat_too: bool) -> Json:
    [asset] = balances(dialect, as_of)
    return {name: asset[field] for name, field in _TOTALS.items()} | {
        "canTrade": True,
        "assets": [asset],
        "positions": [
            {"unrealizedProfit": row.pop("unRealizedProfit")} | row
            for row in positions(dialect, as_of, (), flat_too)
        ],
    }


def balances(dialect: Dialect, as_of: float) -> list[Json]:
    margin = exchange_of(dialect).funds
    slots, wallet, free = margin.open_slots(), margin.wallet(), max(ZERO, margin.free())
    unrealized, initial, maintenance = (
        sum(map(each, slots), ZERO)
        for each in (margin.unrealized, margin.initial, margin.maintenance)
    )
    for_orders = sum(margin.for_orders().values(), ZERO)
    amounts = {
        **dict.fromkeys(("balance", "walletBalance"), wallet),
        "unrealizedProfit": unrealized,
        "marginBalance": wallet + unrealized,
        "maintMargin": maintenance,
        "initialMargin": initial + for_orders,
        "positionInitialMargin": initial,
        "openOrderInitialMargin": for_orders,
        "crossWalletBalance": margin.cross_wallet(),
        "crossUnPnl": sum(map(margin.unrealized, margin.open_slots(isolated=False)), ZERO),
        "availableBalance": free,
        "maxWithdrawAmount": min(free, margin.cross_wallet()),
    }
    labels = {"accountAlias": dialect.account_id, "asset": ASSET, "updateTime": ms(as_of)}
    return [labels | {name: eight_places(each) for name, each in amounts.items()}]


def update_event(dialect: Dialect, reason: str, slots: list[Slot], change: Decimal = ZERO) -> Json:
    margin = exchange_of(dialect).funds
    wallets = map(eight_places, (margin.wallet(), margin.cross_wallet(), change))
    names = {"s": "symbol", "pa": "positionAmt", "ep": "entryPrice", "up": "unRealizedProfit"}
    names |= {"mt": "marginType", "iw": "isolatedWallet", "ps": "positionSide"}
    rows = (_position(dialect, slot, margin.held(slot), ZERO, is_v2=True) for slot in slots)
    news = {
        "m": reason,
        "B": [{"a": ASSET} | dict(zip(("wb", "cw", "bc"), wallets, strict=True))],
        "P": [{letters: row[name] for letters, name in names.items()} for row in rows],
    }
    return event("ACCOUNT_UPDATE", dialect.clock.now(), a=news)


def income(
    dialect: Dialect, as_of: float, symbols: tuple[str, ...], kind: str | None, paging: Paging
) -> list[Json]:
    rows = [
        {"symbol": symbol, "incomeType": name, "income": eight_places(amount), "asset": ASSET}
        | {"info": name, "time": ms(at), "tranId": number, "tradeId": trade_id}
        for at, number, name, symbol, amount, trade_id in sorted(_moves(exchange_of(dialect)))
        if amount and at <= as_of and kind in (None, name) and paging.covers(0, at)
        if not symbols or symbol in symbols
    ]
    return rows[-paging.size :] if paging.start_ms is None else rows[: paging.size]


def brackets(dialect: Dialect, as_of: float, symbols: tuple[str, ...]) -> list[Json]:
    only = {"bracket": 1, "initialLeverage": MOST_LEVERAGE, "maintMarginRatio": MAINTENANCE_RATE}
    only |= {"notionalFloor": 0, "notionalCap": _LARGEST_VALUE, "cum": 0}
    return [{"symbol": symbol, "brackets": [only]} for symbol in symbols or dialect.instruments]


def symbol_settings(dialect: Dialect, as_of: float, symbols: tuple[str, ...]) -> list[Json]:
    settings = exchange_of(dialect).funds.settings
    return [
        {"symbol": symbol, "marginType": "ISOLATED" if settings[symbol].is_isolated else "CROSSED"}
        | {"leverage": settings[symbol].leverage, "maxNotionalValue": str(_LARGEST_VALUE)}
        for symbol in symbols or dialect.instruments
    ]


def modes(dialect: Dialect, as_of: float) -> Json:
    is_hedged = exchange_of(dialect).funds.is_hedged
    return {"dualSidePosition": is_hedged, "multiAssetsMargin": False, "canTrade": True}


def commission(dialect: Dialect, as_of: float, symbol: str) -> Json:
    rules = dialect.instruments[symbol]
    rates = {"maker": rules.maker_fee_rate or rules.fee_rate, "taker": rules.fee_rate}
    return {"symbol": symbol} | {
        f"{name}CommissionRate": text(each) for name, each in rates.items()
    }


def set_leverage(dialect: Dialect, as_of: float, symbol: str, leverage: int) -> object:
    margin = exchange_of(dialect).funds
    settings = margin.settings[symbol]
    is_lowered = (before := settings.leverage) > leverage
    if not 1 <= leverage <= MOST_LEVERAGE:
        return Answer("refused", detail="leverage")
    if is_lowered and settings.is_isolated and _has_position(margin, symbol):
        return Answer("refused", detail="isolated_leverage")
    settings.leverage = leverage
    if is_lowered and dialect.market and margin.free() < 0:
        settings.leverage = before
        return Answer("refused", detail="leverage_margin")
    return {"symbol": symbol, "leverage": leverage, "maxNotionalValue": str(_LARGEST_VALUE)}


def set_margin_type(dialect: Dialect, as_of: float, symbol: str, is_isolated: bool) -> object:
    margin = exchange_of(dialect).funds
    if margin.settings[symbol].is_isolated == is_isolated:
        return Answer("refused", detail="same_margin_type")
    if dialect.exchange.working_count(symbol):
        return Answer("refused", detail="margin_type_orders")
    if _has_position(margin, symbol):
        return Answer("refused", detail="margin_type_position")
    margin.settings[symbol].is_isolated = is_isolated
    return DONE


def set_hedged(dialect: Dialect, as_of: float, is_hedged: bool) -> object:
    margin = exchange_of(dialect).funds
    if margin.is_hedged == is_hedged:
        return Answer("refused", detail="same_mode")
    if dialect.exchange.working or margin.open_slots():
        return Answer(
            "refused", detail="mode_orders" if dialect.exchange.working else "mode_position"
        )
    margin.is_hedged = is_hedged
    return DONE


def _has_position(margin: Margin, symbol: str) -> bool:
    return any(slot[0] == symbol for slot in margin.open_slots())


def _moves(exchange: FuturesExchange) -> Iterator[tuple[float, int, str, str, Decimal, str]]:
    for trade in (each for each in exchange.trades if not each.void):
        at, symbol, name = trade.report.at, trade.report.terms.symbol, str(trade.number_in_symbol)
        yield at, 3 * trade.number, "REALIZED_PNL", symbol, exchange.funds.profit_of(trade), name
        yield at, 3 * trade.number + 1, "COMMISSION", symbol, -trade.fee, name
    for number, each in enumerate(exchange.account.transfers):
        kind = TRANSFER_NAMES.get(each.kind, "TRANSFER")
        yield each.at, 3 * number + 2, kind, each.symbol or "", each.amount, ""


def _position(
    dialect: Dialect, slot: Slot, held: Held, for_orders: Decimal, *, is_v2: bool
) -> Json:
    margin, price = exchange_of(dialect).funds, dialect.exchange.price(slot[0])
    settings, unrealized = margin.settings[slot[0]], held.amount * price - held.cost
    initial, isolated = margin.initial(slot), settings.is_isolated
    amounts = {
        "positionAmt": held.amount,
        **dict.fromkeys(("entryPrice", "breakEvenPrice"), held.entry_price),
        "markPrice": price,
        "unRealizedProfit": unrealized,
        "liquidationPrice": margin.liquidation_price(slot),
        "notional": held.amount * price,
        "isolatedWallet": initial * isolated,
        "isolatedMargin": (initial + unrealized) * isolated,
        "initialMargin": initial + for_orders,
        "positionInitialMargin": initial,
        "openOrderInitialMargin": for_orders,
        "maintMargin": margin.maintenance(slot),
    }
    row = {"symbol": slot[0], "positionSide": slot[1].upper(), "updateTime": ms(held.changed_at)}
    row |= {name: text(each) if each else "0" for name, each in amounts.items()}
    if not is_v2:
        return row | {"marginAsset": ASSET}
    kind = "isolated" if isolated else "cross"
    return row | {"leverage": str(settings.leverage), "marginType": kind, "isolated": isolated}
