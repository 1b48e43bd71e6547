"""How much an exit may be for, and open or enlarge a position in no state that may be true.

Take a sale. Its room is the least that we may hold, less all that may yet be sold:

    the lesser of  the journal's position, and all that the account holds
    less           each unfinished sale, whether it works, is in doubt or is being canceled
    less           each orphan, and each order as a report that contradicts us has shown it
    less           what a buy may turn out not to have brought: a fee in the coin, a busted fill

A buy in doubt can only add, so it takes no room. With 10 held, a sale of 4 in doubt and a buy of 50
in doubt, the room is 6. Exits with one claim count once, as the venue lets only one of them trade.

Where the venue keeps exits from going past flat, and all that the account holds is ours, nothing
is taken off: a stop and a target may each be for the whole position.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal

from orderproof.gateway.store.book import Book
from orderproof.gateway.values.account import Account, within
from orderproof.gateway.values.amounts import EXACT, ZERO, other_side, signed, total
from orderproof.gateway.values.holdings import MOST_COIN_FEE
from orderproof.gateway.values.order import Order
from orderproof.gateway.values.states import State

_ANY_AMOUNT = Decimal("Infinity")


def room(book: Book, symbol: str, side: str, freed: Collection[str | None] = ()) -> Decimal:
    """Negative if what works could already take the position past zero. Hold the lock.

    The exits with the `freed` claims are left out.
    """
    if is_kept_by_the_venue(book, symbol, side):
        return least(possible_holdings(book, symbol), side)
    account, taken = book.account, [exits_exposure(book, symbol, side, freed)]
    taken.append(entries_exposure(book, symbol, side))
    for order in book.unusual.values():
        taken += (_as_shown(*terms, symbol, side) for terms in order.shown_terms)
        if order.symbol == symbol and order.side != side:
            taken.append(_not_brought(order, account))
        elif order.symbol == symbol and not order.reduce_only:
            taken.append(EXACT.subtract(_may_add(order), order.exposure))
    for orphan in account.orphans.values():
        shown, booked = orphan.order, book.find(orphan.client_order_id)
        if shown is None and booked is not None and booked.is_adopted:
            continue  # it is counted above, as any order is
        terms = (shown.side, max(shown.quantity, shown.filled)) if shown else ("", ZERO)
        taken.append(_as_shown(orphan.symbol, *terms, symbol, side))
    return EXACT.subtract(least(possible_holdings(book, symbol), side), total(taken))


def is_kept_by_the_venue(book: Book, symbol: str, side: str) -> bool:
    assets = book.account.assets.get(symbol)
    if assets is None or not assets.keeps_reduce_only:
        return False
    holding = book.account.holding(symbol)
    expected = holding.gap(ZERO).copy_negate()
    ours, *totals = (least([each], side) for each in (*possible_holdings(book, symbol), expected))
    return holding.baseline is not None and holding.unconfirmed is None and max(totals) <= ours


def possible_holdings(book: Book, symbol: str) -> tuple[Decimal, Decimal, Decimal]:
    """The position, the account's total, and that total by the venue's last figure.

    One read that our own fills cannot explain is too little for an alert, and enough here.
    """
    account, assets = book.account, book.account.assets.get(symbol)
    gap = book.suspected.get(assets.held_as, ZERO) if assets else ZERO
    return account.position(symbol), account.total(symbol), EXACT.add(account.total(symbol), gap)


def disputes(account: Account, suspected: Mapping[str, Decimal]) -> list[str]:
    """Why entries must wait for a position to be settled, a sentence each."""
    found = []
    for symbol, assets in account.assets.items():
        holding, gap = account.holdings[assets.held_as], suspected.get(assets.held_as)
        if holding.unconfirmed is not None:
            found.append(f"the position in {symbol} was recovered, and is not yet confirmed")
        elif holding.is_disputed:
            found.append(f"the account no longer holds our position in {symbol}")
        elif gap and holding.settled is not None and not 0 < -gap <= holding.fee_allowance:
            shown = within(account.position(symbol), EXACT.add(holding.settled, gap))
            if shown.copy_abs() < account.held(symbol).copy_abs():
                found.append(f"the account seems to hold less than our position in {symbol}")
    return found


def entries_exposure(book: Book, symbol: str, side: str) -> Decimal:
    exits = (each for each in book.exits.values() if (each.symbol, each.side) == (symbol, side))
    return EXACT.subtract(book.exposure(symbol, side), total(each.exposure for each in exits))


def exits_exposure(book: Book, symbol: str, side: str, freed: Collection[str | None]) -> Decimal:
    return total(
        beyond_entry(book, orders[0], max(map(_may_add, orders)))
        for claim, orders in claims(book, symbol, side).items()
        if claim not in freed
    )


def counted_twice(book: Book, symbol: str, side: str) -> Decimal:
    """What the book's plain sum of exposures has too much."""
    return total(
        EXACT.subtract(
            total(order.exposure for order in orders),
            beyond_entry(book, orders[0], max(order.exposure for order in orders)),
        )
        for orders in claims(book, symbol, side).values()
    )


def claims(book: Book, symbol: str, side: str) -> dict[str, list[Order]]:
    found = defaultdict(list)
    for order in book.exits.values():
        if (order.symbol, order.side) == (symbol, side):
            found[order.claim].append(order)
    return found


def beyond_entry(book: Book, leg: Order, amount: Decimal) -> Decimal:
    return max(EXACT.subtract(amount, entry_to_come(book, leg)), ZERO)


def entry_to_come(book: Book, leg: Order) -> Decimal:
    """A bracket's exits start once its entry has filled, so the entry's rest comes before them."""
    entry = book.find(leg.group) if leg.group else None
    if entry is None or entry.reduce_only or (entry.final and entry.state is State.FILLED):
        return ZERO
    return max(EXACT.subtract(entry.quantity, entry.filled), ZERO)


def least(positions: Iterable[Decimal], side: str) -> Decimal:
    """Of what an order on that side would reduce."""
    return min(signed(other_side(side), position) for position in positions)


def _may_add(order: Order) -> Decimal:
    if order.amended and not order.amended.quantity and not order.has_ended:  # now it is by value
        return _ANY_AMOUNT
    shown = max(order.shown_filled, order.corrected_to or ZERO)
    return max(order.exposure, EXACT.subtract(shown, order.filled))


def _not_brought(order: Order, account: Account) -> Decimal:
    kept = order.filled if order.corrected_to is None else min(order.corrected_to, order.filled)
    assets = account.assets.get(order.symbol)
    has_fee = order.side == "buy" and assets is not None and assets.coin is not None
    unread = max(EXACT.subtract(kept, order.traded), ZERO) if has_fee else ZERO
    return EXACT.fma(unread, MOST_COIN_FEE, EXACT.subtract(order.filled, kept))


def _as_shown(in_symbol: str, on_side: str, size: Decimal, symbol: str, side: str) -> Decimal:
    """What a report leaves out could be anything."""
    if in_symbol not in ("", symbol) or on_side not in ("", side):
        return ZERO
    return size or _ANY_AMOUNT
