"""What Alpaca allows for a stock and for a coin, of which its row for the asset tells a part."""

from decimal import Decimal
from itertools import product

from msgspec import Struct, field

from orderproof.gateway.values.amounts import parse_amount
from orderproof.gateway.values.holdings import Assets
from orderproof.gateway.values.instruments import NOT_TRADABLE, Range, Rules
from orderproof.gateway.venues.base import optional_amount

_MOST_CRYPTO_FEE = Decimal("0.0025")  # of what is bought; no fill tells of it
_MOST_CRYPTO_VALUE = Decimal(200_000)  # of one order
_RESTING = ("stop", "stop_limit", "oco", "bracket", "market bracket")
_STOCK = frozenset(
    [*product(("limit", "market"), ("day", "gtc", "ioc")), *product(_RESTING, ("day", "gtc"))]
)
_CRYPTO = frozenset([*product(("limit", "market"), ("gtc", "ioc")), ("stop_limit", "gtc")])


class Asset(Struct):
    asset_class: str = field(name="class")
    tradable: bool
    fractionable: bool
    symbol: str | None = None
    min_order_size: Decimal | None = None
    min_trade_increment: Decimal | None = None
    price_increment: Decimal | None = None


def rules_of(asset: Asset) -> Rules:
    # An option costs a hundred times its price, which no limit here would know.
    if not asset.tradable or asset.asset_class not in ("us_equity", "crypto"):
        return NOT_TRADABLE
    if asset.asset_class == "crypto":
        tick, lot = map(optional_amount, (asset.price_increment, asset.min_trade_increment))
        name = asset.symbol and held_as(asset.symbol)
        currency = (asset.symbol or "").partition("/")[2]
        return Rules(
            offers=_CRYPTO,
            symbol=asset.symbol,
            assets=Assets(name, late_fee_rate=_MOST_CRYPTO_FEE, currency=currency)
            if name
            else None,
            notionals=Range(None, _MOST_CRYPTO_VALUE if currency.startswith("USD") else None),
            refuses_opposites=True,
            tick=tick,
            lot=lot,
            quantities=Range(optional_amount(asset.min_order_size)),
        )
    return Rules(
        offers=_STOCK,
        symbol=asset.symbol,
        assets=Assets(asset.symbol, currency="USD") if asset.symbol else None,
        refuses_opposites=True,
        caps_buy_stops=True,
        tick=parse_amount("0.01"),
        tick_below_one=parse_amount("0.0001"),
        lot=parse_amount(1),
        day_lot=parse_amount("1e-9") if asset.fractionable else None,
    )


def held_as(symbol: str) -> str:
    """Orders say BTC/USD, and positions BTCUSD."""
    return symbol.replace("/", "")
