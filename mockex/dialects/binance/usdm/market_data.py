"""What the futures publish beyond Spot's prices: contracts, mark prices and funding rates."""

from decimal import Decimal

from orderproof.mockex.dialects.base import Dialect
from orderproof.mockex.dialects.binance import account as spot
from orderproof.mockex.dialects.binance import market_data as prices
from orderproof.mockex.dialects.binance.signing import Paging
from orderproof.mockex.dialects.binance.usdm.account import exchange_of
from orderproof.mockex.dialects.binance.usdm.orders import STOP_TYPES, TIMES, TYPES
from orderproof.mockex.dialects.binance.wording import NOTHING, eight_places, ms
from orderproof.mockex.dialects.wording import Json
from orderproof.mockex.market.futures import FUNDING_SECONDS

_NEVER_MS = 4_133_404_800_000  # a perpetual's delivery date
_LISTED_MS = 1_569_398_400_000


def exchange_info(dialect: Dialect, as_of: float) -> Json:
    return {
        "timezone": "UTC",
        "serverTime": ms(dialect.clock.now()),
        "rateLimits": spot.rate_limits(dialect),
        "exchangeFilters": [],
        "assets": [{"asset": dialect.cash_asset, "marginAvailable": True}],
        "symbols": [_contract(dialect, symbol) for symbol in dialect.instruments],
    }


def last_day(dialect: Dialect, symbol: str) -> Json:
    day = prices.last_day(dialect, symbol)
    return {name: value for name, value in day.items() if not name.startswith(("bid", "ask"))}


def best_prices(dialect: Dialect, symbol: str) -> Json:
    return prices.best_prices(dialect, symbol) | {"time": ms(dialect.clock.now())}


def mark(dialect: Dialect, symbol: str) -> Json:
    exchange, names = exchange_of(dialect), ("markPrice", "indexPrice", "estimatedSettlePrice")
    return {
        **dict.fromkeys(names, eight_places(exchange.price(symbol))),
        **dict.fromkeys(("lastFundingRate", "interestRate"), eight_places(exchange.funding_rate)),
        "nextFundingTime": ms(exchange.next_funding()),
        "time": ms(dialect.clock.now()),
    }


def funding_rates(dialect: Dialect, as_of: float, symbol: str, paging: Paging) -> list[Json]:
    exchange, each_ms = exchange_of(dialect), FUNDING_SECONDS * 1000
    tape = (feed := exchange.feed(symbol)).tape
    first = max(paging.start_ms or 0, ms(tape.moment_of(0)))
    times = range(first + -first % each_ms, min(paging.end_ms or _NEVER_MS, ms(as_of)) + 1, each_ms)
    return [
        {"symbol": symbol, "fundingTime": at, "fundingRate": eight_places(exchange.funding_rate)}
        | {"markPrice": eight_places(tape.candle(at / 1000, at / 1000 + 1, feed.latest_id).close)}
        for at in (times[-paging.size :] if paging.start_ms is None else times[: paging.size])
    ]


def _contract(dialect: Dialect, symbol: str) -> Json:
    instrument, (base, quote) = dialect.instruments[symbol], dialect.assets(symbol)
    filters = spot.filters(instrument)
    filters.setdefault("MARKET_LOT_SIZE", filters["LOT_SIZE"])
    filters["MIN_NOTIONAL"] = {"notional": filters.pop("NOTIONAL", {}).get("minNotional", NOTHING)}
    if reach := instrument.reach:
        multipliers = {"multiplierUp": f"{1 + reach:.4f}", "multiplierDown": f"{1 - reach:.4f}"}
        filters["PERCENT_PRICE"] = multipliers | {"multiplierDecimal": "4"}
    filters.pop("TRAILING_DELTA", None)
    if most := filters.get("MAX_NUM_ORDERS"):
        most["limit"] = most.pop("maxNumOrders")
    return {
        **dict.fromkeys(("symbol", "pair"), symbol),
        "contractType": "PERPETUAL",
        "deliveryDate": _NEVER_MS,
        "onboardDate": _LISTED_MS,
        "status": "TRADING"
        if instrument.offers and dialect.exchange.is_open(symbol)
        else "SETTLING",
        "baseAsset": base,
        **dict.fromkeys(("quoteAsset", "marginAsset"), quote),
        "pricePrecision": _places(instrument.tick),
        "quantityPrecision": _places(instrument.lot),
        **dict.fromkeys(("baseAssetPrecision", "quotePrecision"), 8),
        "underlyingType": "COIN",
        "orderTypes": [*TYPES, *STOP_TYPES],
        "timeInForce": list(TIMES),
        "filters": [{"filterType": name, **fields} for name, fields in filters.items()],
    }


def _places(step: Decimal | None) -> int:
    return max(0, -int(step.normalize().as_tuple().exponent)) if step else 8
