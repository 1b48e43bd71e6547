"""Chooses the cheapest way to read some working orders: lookups, or listings of them."""

from collections import defaultdict
from collections.abc import Sequence

from orderproof.gateway.ports import HttpRequest
from orderproof.gateway.values.order import Order
from orderproof.gateway.venues.base import Venue


def cheapest_listings(venue: Venue, working: Sequence[Order]) -> list[HttpRequest] | None:
    """The listings by symbol to make, with the rest looked up. None: list everything."""
    if len(working) < 2:
        return []
    by_symbol: dict[str, list[Order]] = defaultdict(list)
    for order in working:
        by_symbol[order.symbol].append(order)
    listings, weight = [], 0
    for symbol, orders in by_symbol.items():
        lookups = len(orders) * venue.lookup(orders[0]).weight
        listing = venue.listing_of(symbol)
        if listing is not None and listing.weight < lookups:
            listings.append(listing)
        weight += min(lookups, listing.weight if listing else lookups)
    return None if venue.listing(None).weight < weight else listings
