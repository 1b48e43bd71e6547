"""What FYERS allows for each symbol. No call tells it, so the caller gives the symbol master."""

import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from itertools import product

from orderproof.gateway.values.errors import ConfigurationError
from orderproof.gateway.values.holdings import Assets
from orderproof.gateway.values.instruments import NOT_TRADABLE, UNKNOWN_SYMBOL, Instrument, Rules

_DAY_ONLY = frozenset(product(("limit", "market", "stop", "stop_limit"), ["day"]))
_OFFERS = _DAY_ONLY | {("limit", "ioc"), ("market", "ioc")}
_SHARE = re.compile(r"[NB]SE:(.+)-[A-Z]{1,2}")

Instruments = Mapping[str, Instrument]


class Symbols:
    def __init__(self, given: Instruments | Callable[[], Instruments] | None) -> None:
        self._ask = given if callable(given) else None
        self._rows = _checked({} if callable(given) else given or {})

    def refresh(self) -> None:
        if self._ask is None:
            return
        try:
            rows = self._ask()
        except ConfigurationError:
            raise
        except Exception as error:
            raise ConfigurationError(f"instruments: raised {type(error).__name__}") from error
        self._rows = _checked(rows)

    def rules(self, symbol: str) -> Rules:
        if symbol.endswith("-INDEX"):
            return NOT_TRADABLE
        assets = Assets(held_as(symbol))
        if row := self._rows.get(symbol):
            offers = _DAY_ONLY if symbol.startswith("MCX:") else _OFFERS
            return Rules(
                offers=offers, assets=assets, tick=row.tick, lot=row.lot, expires_at=row.expires_at
            )
        if symbol.endswith("-EQ"):  # a share's tick goes by a price band that no order shows
            return Rules(offers=_OFFERS, assets=assets, lot=Decimal(1))
        return UNKNOWN_SYMBOL

    def units(self, symbol: str) -> Decimal | int:
        """MCX counts in lots, and callers in units."""
        row = self._rows.get(symbol)
        return row.lot if row and symbol.startswith("MCX:") else 1


def usual_hours(symbol: str) -> tuple[int, int]:
    """When its session opens and closes, in seconds into the Indian day."""
    if symbol.startswith("MCX:"):
        return 9 * 3600, 23 * 3600 + 55 * 60
    return (9 * 3600, 17 * 3600) if "INR" in symbol else (9 * 3600 + 15 * 60, 15 * 3600 + 30 * 60)


def held_as(symbol: str) -> str:
    """A share that was bought on one exchange may be held under the other's symbol."""
    share = _SHARE.fullmatch(symbol)
    return share[1] if share else symbol


def _checked(rows: object) -> dict[str, Instrument]:
    if not isinstance(rows, Mapping) or not all(isinstance(r, Instrument) for r in rows.values()):
        raise ConfigurationError("instruments: must map symbols to Instrument(...)")
    return dict(rows)
