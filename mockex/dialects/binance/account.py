"""Binance's word on the account and on what can be traded."""

from collections.abc import Mapping
from decimal import Decimal

from orderproof.mockex.dialects.base import Dialect
from orderproof.mockex.dialects.binance.market_data import AVERAGE_MINUTES
from orderproof.mockex.dialects.binance.placements import TYPES
from orderproof.mockex.dialects.binance.wording import NOTHING, eight_places, ms, number_or_text
from orderproof.mockex.dialects.wording import Json, Usage
from orderproof.mockex.market.instruments import Instrument, Range
from orderproof.mockex.market.orders import EXACT, ZERO

_UNITS = {86_400: "DAY", 3600: "HOUR", 60: "MINUTE", 1: "SECOND"}
_LARGEST = "9" * 20  # what a request can spell
_FEATURES = (
    "ocoAllowed",
    "otoAllowed",
    "opoAllowed",
    "quoteOrderQtyMarketAllowed",
    "allowTrailingStop",
)


def balances(dialect: Dialect, as_of: float) -> dict[str, tuple[Decimal, Decimal]]:
    """Free and locked. With no market a coin's balance is the position, and can be below zero."""
    totals = {asset: ZERO for symbol in dialect.instruments for asset in dialect.assets(symbol)}
    totals |= dialect.exchange.account.balances(as_of)
    locked = dialect.exchange.funds.locked(as_of)
    return {
        asset: (EXACT.subtract(total, locked.get(asset, ZERO)), locked.get(asset, ZERO))
        for asset, total in totals.items()
    }


def account(dialect: Dialect, as_of: float, omits_zeros: bool) -> Json:
    rate = next(iter(dialect.instruments.values())).fee_rate
    return {
        "uid": number_or_text(dialect.account_id),
        "accountType": "SPOT",
        "makerCommission": int(rate * 10_000),
        "takerCommission": int(rate * 10_000),
        "commissionRates": _rates(rate),
        "buyerCommission": 0,
        "sellerCommission": 0,
        "canTrade": True,
        "canWithdraw": True,
        "canDeposit": True,
        "permissions": ["SPOT"],
        "updateTime": ms(as_of),
        "balances": [
            {"asset": asset, "free": eight_places(free), "locked": eight_places(locked)}
            for asset, (free, locked) in balances(dialect, as_of).items()
            if free or locked or not omits_zeros
        ],
    }


def commission(dialect: Dialect, as_of: float, symbol: str) -> Json:
    standard = _rates(dialect.instruments[symbol].fee_rate)
    discount = {"enabledForAccount": False, "enabledForSymbol": False, "discountAsset": "BNB"}
    return {"symbol": symbol, "standardCommission": standard, "taxCommission": _rates(ZERO)} | {
        "discount": discount | {"discount": NOTHING}
    }


def trade_fees(dialect: Dialect, as_of: float, symbols: tuple[str, ...]) -> list[Json]:
    rates = {
        name: f"{dialect.instruments[name].fee_rate:f}" for name in symbols or dialect.instruments
    }
    return [
        {"symbol": name, "makerCommission": rate, "takerCommission": rate}
        for name, rate in rates.items()
    ]


def order_counts(dialect: Dialect, as_of: float) -> list[Json]:
    return [
        _rate_limit("ORDERS", each) | {"count": each.spent(as_of)} for each in dialect.order_usage
    ]


def rate_limits(dialect: Dialect) -> list[Json]:
    weights = [_rate_limit("REQUEST_WEIGHT", each) for each in dialect.usage]
    return weights + [_rate_limit("ORDERS", each) for each in dialect.order_usage]


def usage_headers(dialect: Dialect, *, with_orders: bool) -> dict[str, str]:
    counted = [("used-weight", each) for each in dialect.usage]
    counted += [("order-count", each) for each in dialect.order_usage if with_orders]
    now, headers = dialect.clock.now(), {}
    for name, usage in counted:
        count, unit = _window(usage)
        headers[f"x-mbx-{name}-{count}{unit[0].lower()}"] = str(usage.spent(now))
    return headers


def exchange_info(dialect: Dialect, as_of: float, symbols: tuple[str, ...]) -> Json:
    return {
        "timezone": "UTC",
        "serverTime": ms(dialect.clock.now()),
        "rateLimits": rate_limits(dialect),
        "exchangeFilters": [],
        "symbols": [_symbol(dialect, each) for each in symbols or dialect.instruments],
    }


def filters(instrument: Instrument) -> dict[str, Json]:
    tick, lot = instrument.tick or ZERO, instrument.lot or ZERO
    found = {
        "PRICE_FILTER": _ends("Price", instrument.prices, tick) | {"tickSize": eight_places(tick)},
        "LOT_SIZE": _ends("Qty", instrument.quantities, lot) | {"stepSize": eight_places(lot)},
    }
    if sizes := instrument.market_quantities:  # a step of zero is no step
        found["MARKET_LOT_SIZE"] = _ends("Qty", sizes, ZERO) | {"stepSize": NOTHING}
    if notionals := instrument.notionals:
        found["NOTIONAL"] = _ends("Notional", notionals, ZERO) | {
            "applyMinToMarket": True,
            "applyMaxToMarket": True,
            "avgPriceMins": AVERAGE_MINUTES,
        }
    if band := instrument.band:
        down, up = _ends("", band, ZERO).values()
        found["PERCENT_PRICE_BY_SIDE"] = {
            "bidMultiplierUp": up,
            "bidMultiplierDown": down,
            "askMultiplierUp": up,
            "askMultiplierDown": down,
            "avgPriceMins": AVERAGE_MINUTES,
        }
    if trails := instrument.trails:
        ends = {"min": trails.least or ZERO, "max": trails.most or ZERO}
        found["TRAILING_DELTA"] = {
            f"{end}Trailing{side}Delta": int(share * 10_000)
            for end, share in ends.items()
            for side in ("Above", "Below")
        }
    if instrument.most_orders:
        found["MAX_NUM_ORDERS"] = {"maxNumOrders": instrument.most_orders}
    if instrument.most_stops:
        found["MAX_NUM_ALGO_ORDERS"] = {"maxNumAlgoOrders": instrument.most_stops}
    return found


def _symbol(dialect: Dialect, symbol: str) -> Json:
    instrument, (base, quote) = dialect.instruments[symbol], dialect.assets(symbol)
    return {
        "symbol": symbol,
        "status": "TRADING" if instrument.offers and dialect.exchange.is_open(symbol) else "BREAK",
        "baseAsset": base,
        "baseAssetPrecision": 8,
        "quoteAsset": quote,
        "quotePrecision": 8,
        "quoteAssetPrecision": 8,
        "orderTypes": list(TYPES),
        **dict.fromkeys((*_FEATURES, "cancelReplaceAllowed", "amendAllowed"), True),
        "icebergAllowed": False,
        "isSpotTradingAllowed": True,
        "isMarginTradingAllowed": False,
        "permissions": [],
        "permissionSets": [["SPOT"]],
        "filters": [{"filterType": name, **fields} for name, fields in filters(instrument).items()],
    }


def _rates(rate: Decimal) -> Mapping[str, str]:
    return {
        "maker": eight_places(rate),
        "taker": eight_places(rate),
        "buyer": NOTHING,
        "seller": NOTHING,
    }


def _window(usage: Usage) -> tuple[int, str]:
    unit = next(unit for unit in _UNITS if usage.window_seconds % unit == 0)
    return usage.window_seconds // unit, _UNITS[unit]


def _rate_limit(kind: str, usage: Usage) -> Json:
    count, unit = _window(usage)
    return {"rateLimitType": kind, "interval": unit, "intervalNum": count, "limit": usage.most}


def _ends(name: str, allowed: Range | None, smallest: Decimal) -> Json:
    allowed = allowed or Range()
    return {
        f"min{name}": eight_places(allowed.least or smallest),
        f"max{name}": eight_places(allowed.most) if allowed.most else _LARGEST,
    }
