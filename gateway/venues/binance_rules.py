"""Reads a symbol's rules out of Binance's `exchangeInfo`, on Spot and on USD-M."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from typing import Annotated

from msgspec import Meta, Struct

from orderproof.gateway.values.holdings import Assets
from orderproof.gateway.values.instruments import NOT_TRADABLE, UNKNOWN_SYMBOL, Range, Rules
from orderproof.gateway.venues.base import Id, optional_amount
from orderproof.gateway.venues.binance_rows import TYPES

_STANDARD_FEE = Decimal("0.001")
_SPOT_OFFERS = (("limit", "ioc"), *((kind, "gtc") for kind in TYPES))
_USDM_OFFERS = frozenset(_SPOT_OFFERS) - {("stop_limit", "gtc")}
_USDM_INTERVAL_SECONDS = {"SECOND": 1, "MINUTE": 60}
_SPOT_INTERVAL_SECONDS = _USDM_INTERVAL_SECONDS | {"HOUR": 3600, "DAY": 86_400}


class _Filter(Struct, kw_only=True):
    tickSize: str | None = None
    stepSize: str | None = None
    minPrice: str | None = None
    maxPrice: str | None = None
    minQty: str | None = None
    maxQty: str | None = None


class _SpotFilter(_Filter):
    filterType: str
    minNotional: str | None = None
    maxNotional: str | None = None
    multiplierDown: str | None = None
    multiplierUp: str | None = None
    bidMultiplierDown: str | None = None
    bidMultiplierUp: str | None = None
    askMultiplierDown: str | None = None
    askMultiplierUp: str | None = None


class _UsdmFilter(_Filter):
    filterType: str = ""
    notional: str | None = None


class _Symbol(Struct):
    status: str
    orderTypes: list[str]
    filters: list[_SpotFilter]
    baseAsset: Id
    quoteAsset: Id
    ocoAllowed: bool = False
    otoAllowed: bool = False
    opoAllowed: bool = False


class _Contract(Struct):
    symbol: str
    status: str
    filters: list[_UsdmFilter]
    marginAsset: Id = "USDT"


class _RateLimit(Struct):
    rateLimitType: str
    interval: str
    intervalNum: Annotated[int, Meta(ge=1, le=10**6)]
    limit: Annotated[int, Meta(ge=1, le=10**12)]


class SpotInfo(Struct):
    symbols: tuple[_Symbol]
    rateLimits: list[_RateLimit] = []


class UsdmInfo(Struct):
    symbols: list[_Contract]
    rateLimits: list[_RateLimit] = []


def spot_rules(info: SpotInfo) -> Rules:
    (symbol,) = info.symbols
    assets = Assets(
        symbol.baseAsset, coin=symbol.baseAsset, quote=symbol.quoteAsset, currency=symbol.quoteAsset
    )
    if symbol.status != "TRADING":
        return replace(NOT_TRADABLE, assets=assets)
    by_type = {each.filterType: each for each in symbol.filters}
    filters = defaultdict(lambda: _SpotFilter(""), by_type)
    notional = filters.get("NOTIONAL") or filters["MIN_NOTIONAL"]
    band, by_side = filters["PERCENT_PRICE"], filters["PERCENT_PRICE_BY_SIDE"]
    bands = (
        ("buy", _range(band.multiplierDown, band.multiplierUp)),
        ("sell", _range(band.multiplierDown, band.multiplierUp)),
        ("buy", _range(by_side.bidMultiplierDown, by_side.bidMultiplierUp)),
        ("sell", _range(by_side.askMultiplierDown, by_side.askMultiplierUp)),
    )
    offers = {offer for offer in _SPOT_OFFERS if TYPES[offer[0]] in symbol.orderTypes}
    if symbol.ocoAllowed:
        offers.add(("oco", "gtc"))
    if symbol.ocoAllowed and symbol.otoAllowed:
        offers.add(("bracket", "gtc"))
    return replace(
        _prices_and_lots(frozenset(offers), filters),
        coin_fee_rate=_STANDARD_FEE,
        sizes_legs=symbol.opoAllowed,
        assets=assets,
        notionals=_range(notional.minNotional, notional.maxNotional),
        bands=tuple((side, each) for side, each in bands if each != Range()),
        order_rates=_order_rates(info.rateLimits, _SPOT_INTERVAL_SECONDS),
    )


def usdm_rules(info: UsdmInfo, symbol: str) -> Rules:
    contract = next((each for each in info.symbols if each.symbol == symbol), None)
    if contract is None:
        return UNKNOWN_SYMBOL
    assets = Assets(symbol, currency=contract.marginAsset, keeps_reduce_only=True)
    if contract.status != "TRADING":
        return replace(NOT_TRADABLE, assets=assets)
    filters = defaultdict(_UsdmFilter, {each.filterType: each for each in contract.filters})
    return replace(
        _prices_and_lots(_USDM_OFFERS, filters),
        notionals=_range(filters["MIN_NOTIONAL"].notional, None),
        exits_may_be_small=True,
        assets=assets,
        order_rates=_order_rates(info.rateLimits, _USDM_INTERVAL_SECONDS),
    )


def _prices_and_lots(offers: frozenset[tuple[str, str]], filters: Mapping[str, _Filter]) -> Rules:
    price, lot, market = filters["PRICE_FILTER"], filters["LOT_SIZE"], filters["MARKET_LOT_SIZE"]
    return Rules(
        offers=offers,
        tick=optional_amount(price.tickSize),
        lot=optional_amount(lot.stepSize),
        market_lot=optional_amount(market.stepSize),
        prices=_range(price.minPrice, price.maxPrice),
        quantities=_range(lot.minQty, lot.maxQty),
        market_quantities=_range(market.minQty, market.maxQty),
    )


def _order_rates(
    limits: list[_RateLimit], interval_seconds: Mapping[str, int]
) -> tuple[tuple[int, int], ...]:
    return tuple(
        (row.limit, row.intervalNum * interval_seconds[row.interval])
        for row in limits
        if row.rateLimitType == "ORDERS" and row.interval in interval_seconds
    )


def _range(least: str | None, most: str | None) -> Range:
    return Range(optional_amount(least), optional_amount(most))
