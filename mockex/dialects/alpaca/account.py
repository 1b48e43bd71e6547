"""Alpaca's word on the account, its assets and its hours."""

import math
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from decimal import Decimal

from orderproof.mockex.dialects.alpaca import wording as words
from orderproof.mockex.dialects.alpaca.times import as_text
from orderproof.mockex.dialects.base import Dialect
from orderproof.mockex.dialects.wording import Json, text
from orderproof.mockex.market.accounts import Position
from orderproof.mockex.market.operations import Answer
from orderproof.mockex.market.orders import AVERAGES, EXACT, ZERO
from orderproof.mockex.prices.hours import Hours

_MOST_CALENDAR_DAYS = 4000
_ALWAYS_ZERO = (
    *("accrued_fees", "pending_transfer_in", "pending_transfer_out", "pending_reg_taf_fees"),
    *("daytrading_buying_power", "sma", "intraday_adjustments"),
)
_ALWAYS_FALSE = (
    *("trading_blocked", "transfers_blocked", "account_blocked"),
    *("trade_suspended_by_user", "pattern_day_trader"),
)


def symbol_named(dialect: Dialect, name: str) -> str | None:
    """A pair may be spelled without its slash, and any asset by its ID."""
    for symbol in dialect.instruments:
        if name in (symbol, symbol.replace("/", ""), words.asset_id(symbol)):
            return symbol
    return None


def account(dialect: Dialect, as_of: float) -> Json:
    exchange = dialect.exchange
    cash, long, short = exchange.account.balances(as_of)[dialect.cash_asset], ZERO, ZERO
    for symbol, held in exchange.positions(as_of).items():
        value = EXACT.multiply(held, exchange.price(symbol))
        long, short = EXACT.add(long, max(value, ZERO)), EXACT.add(short, min(value, ZERO))
    equity = text(EXACT.add(cash, EXACT.add(long, short)))
    free = exchange.funds.free(dialect.cash_asset) if exchange.matches else cash
    loan = exchange.funds.loan(dialect.cash_asset) if exchange.matches else ZERO
    with_loan = text(max(ZERO, EXACT.add(free, loan)))
    margin = EXACT.subtract(long, short) / 2
    return {
        "id": dialect.account_id,
        "created_at": as_text(exchange.began_at),
        "balance_asof": as_text(as_of)[:10],
        "account_number": "MOCK00000001",
        **dict.fromkeys(("status", "crypto_status"), "ACTIVE"),
        "currency": dialect.cash_asset,
        "cash": text(cash),
        **dict.fromkeys(("buying_power", "regt_buying_power", "effective_buying_power"), with_loan),
        **dict.fromkeys(
            ("non_marginable_buying_power", "options_buying_power"), text(max(ZERO, free))
        ),
        "initial_margin": text(margin),
        **dict.fromkeys(("maintenance_margin", "last_maintenance_margin"), text(margin * 3 / 5)),
        **dict.fromkeys(_ALWAYS_ZERO, "0"),
        **dict.fromkeys(("daytrade_count", "options_approved_level", "options_trading_level"), 0),
        **dict.fromkeys(("equity", "last_equity", "portfolio_value"), equity),
        "long_market_value": text(long),
        "short_market_value": text(short),
        "position_market_value": text(EXACT.subtract(long, short)),
        "multiplier": "2" if loan else "1",
        "shorting_enabled": True,
        **dict.fromkeys(_ALWAYS_FALSE, False),
    }


def positions(dialect: Dialect, as_of: float, name: str | None = None) -> object:
    held = {
        symbol: each
        for symbol, each in dialect.exchange.account.positions(as_of).items()
        if each.quantity
    }
    if name is None:
        return [_position(dialect, symbol, each, as_of) for symbol, each in held.items()]
    if (symbol := symbol_named(dialect, name)) in held:
        return _position(dialect, symbol, held[symbol], as_of)
    return Answer("not_found", message="position does not exist")


def assets(dialect: Dialect, as_of: float, wanted: tuple[tuple[str, str], ...]) -> list[Json]:
    rows = (_asset(dialect, symbol) for symbol in dialect.instruments)
    return [row for row in rows if dict(wanted).items() <= row.items()]


def one_asset(dialect: Dialect, as_of: float, name: str) -> object:
    if symbol := symbol_named(dialect, name):
        return _asset(dialect, symbol)
    dialect.unlisted.add(name[:40])
    return Answer("not_found", message=f"asset not found for {name}"[:200])


def clock(dialect: Dialect, as_of: float) -> Json:
    """A market that never closes has sessions that end at midnight UTC, as the next begins."""
    hours, now = _hours(dialect), dialect.clock.now()
    moments = {
        "timestamp": now,
        "next_open": hours.next_open(now),
        "next_close": hours.next_close(now),
    }
    return {"is_open": hours.is_open(now)} | {name: as_text(at) for name, at in moments.items()}


def calendar(dialect: Dialect, as_of: float, first: date | None, last: date | None) -> list[Json]:
    hours = _hours(dialect)
    today, days = datetime.fromtimestamp(as_of, hours.zone).date(), []
    for opens in _sessions(hours, first or today - timedelta(365), last or today + timedelta(365)):
        closes = opens + timedelta(seconds=min(hours.session_seconds, 86_340))
        days.append(
            {"date": opens.date().isoformat(), "open": f"{opens:%H:%M}", "close": f"{closes:%H:%M}"}
        )
    return days


def _sessions(hours: Hours, first: date, last: date) -> Iterator[datetime]:
    midnight = datetime.combine(max(first, date(1971, 1, 1)), datetime.min.time(), hours.zone)
    at = midnight.timestamp() - 1
    for _ in range(_MOST_CALENDAR_DAYS if first.year < 9000 else 0):
        at = hours.next_open(at)
        if (opens := datetime.fromtimestamp(at, hours.zone)).date() > last:
            return
        yield opens


def _hours(dialect: Dialect) -> Hours:
    return next(iter(dialect.instruments.values())).hours


def _position(dialect: Dialect, symbol: str, held: Position, as_of: float) -> Json:
    price, quantity = dialect.exchange.price(symbol), held.quantity
    entry_price = held.entry_price or dialect.exchange.instrument(symbol).mark
    cost, value = EXACT.multiply(quantity, entry_price), EXACT.multiply(quantity, price)
    locked = dialect.exchange.funds.locked(math.inf).get(dialect.assets(symbol)[0], ZERO)
    profit = EXACT.subtract(value, cost)
    return words.listing(symbol) | {
        "symbol": symbol.replace("/", ""),  # a pair's position drops the slash
        "exchange": words.exchange_of(symbol),
        "avg_entry_price": text(entry_price),
        "qty": text(quantity),
        "qty_available": text(EXACT.subtract(quantity, locked)),
        "side": "long" if quantity > 0 else "short",
        "cost_basis": text(cost),
        "market_value": text(value),
        "current_price": text(price),
        "lastday_price": text(price),
        "change_today": "0",
        **dict.fromkeys(("unrealized_pl", "unrealized_intraday_pl"), text(profit)),
        **dict.fromkeys(
            ("unrealized_plpc", "unrealized_intraday_plpc"),
            text(AVERAGES.divide(profit, abs(cost))),
        ),
    }


def _asset(dialect: Dialect, symbol: str) -> Json:
    instrument, kind = dialect.instruments[symbol], words.listing(symbol)["asset_class"]
    tradable, crypto = bool(instrument.offers), kind == "crypto"
    body = {
        "id": words.asset_id(symbol),
        "class": kind,
        "exchange": words.exchange_of(symbol),
        "symbol": symbol,
        "name": symbol,
        "status": "active" if tradable else "inactive",
        "tradable": tradable,
        **dict.fromkeys(("marginable", "shortable", "easy_to_borrow"), tradable and not crypto),
        "fractionable": crypto or bool(instrument.fraction),
    }
    if crypto:  # a stock's increments follow from the venue's rules, and are not listed
        body["min_order_size"] = body["min_trade_increment"] = text(instrument.lot or Decimal(1))
        body["price_increment"] = text(instrument.tick or Decimal(1))
    return body
