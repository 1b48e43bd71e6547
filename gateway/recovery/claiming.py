"""A repeat claims the orders that a lost journal sent, and tells what the venue cannot.

No venue says that an order is an exit. Left as a plain order, a stop would be canceled by a halt.
"""

from msgspec.structs import replace

from orderproof.gateway.store.book import Book
from orderproof.gateway.values.order import Order


def claim(book: Book, first: Order, asked: list[Order]) -> None:
    """`asked` is the request's first order and its legs. Call with the lock held."""
    found = [(_filed(book, first.client_order_id), asked[0])]
    found += [(_filed(book, leg.client_order_id), leg) for leg in asked[1:]]
    legs = tuple(order.request_id for order, _ in found[1:] if order)
    for order, terms in found:
        if order is None:
            continue
        order = replace(order, time_in_force=terms.time_in_force, post_only=terms.post_only)
        order = replace(order, reduce_only=order.reduce_only or terms.reduce_only)
        if legs:
            order = replace(order, group=first.request_id)
        if legs and order.request_id == first.request_id:
            order = replace(order, legs=legs, exit_prices=terms.exit_prices)
        book.learn(order)


def _filed(book: Book, client_order_id: str) -> Order | None:
    orphan = book.account.orphans.get(client_order_id)
    if book.find(client_order_id) is None and orphan and orphan.order:
        book.adopt_with_fills(orphan.order)
    return book.find(client_order_id)
