"""A gateway's status, for people and for programs."""

import msgspec

from orderproof.gateway import Order, Profit, Status
from orderproof.printing import printable


def as_json(status: Status) -> str:
    lists = {name: _in_full(getattr(status, name)) for name in ("doubtful", "working", "corrected")}
    return _indented(msgspec.to_builtins(status) | lists)


def orders_as_json(orders: list[Order]) -> str:
    return _indented(_in_full(orders))


def orders_as_text(orders: list[Order]) -> str:
    return "\n".join(printable(_order(order)) for order in orders) or "No orders."


def as_text(status: Status) -> str:
    lines = ["OPEN" if status.open else "CLOSED"]
    lines += [f"  {name}: {each}" for name, why in status.closed_because.items() for each in why]
    lines += _section("Doubtful", [_order(order) for order in status.doubtful])
    lines += _section("Working", [_order(order) for order in status.working])
    lines += _section("Orphans", _orphans(status))
    if status.corrected:
        lines += _section("Corrected", [_order(order) for order in status.corrected])
    lines += _section("Positions", [_position(status, symbol) for symbol in status.positions])
    if status.protections:
        lines += _section("Protected", _protections(status))
    if status.profits:
        lines += _section("Profit", [_profit(*each) for each in status.profits.items()])
    if status.flattening:
        lines.append("Flattening: not yet done")
    seconds = status.cooldown_seconds
    lines.append(f"Cooldown: {f'{seconds:,.0f} s left' if seconds else 'none'}")
    if status.placement_wait_seconds:
        lines.append(f"New orders wait: {status.placement_wait_seconds:,.0f} s left")
    return "\n".join(map(printable, lines))


def after_a_halt(status: Status) -> str:
    live = status.doubtful + status.working
    spared = [order for order in live if order.reduce_only and not order.cancel_wanted]
    orders = [*(_order(order) for order in live if order not in spared), *_orphans(status)]
    lines = _section("Exits that stay", list(map(_order, spared))) if spared else []
    lines += _section("May still work", orders)
    if orders and "not_running" in status.closed_because:
        lines.append("No gateway is running, so nothing cancels them: start it, or use the venue.")
    elif orders:
        lines.append("The gateway cancels them at its next poll.")
    return "\n".join(map(printable, lines))


def _in_full(orders: list[Order]) -> list[dict[str, object]]:
    """Orders leave their defaults out when stored, but a script must find every field."""
    return [msgspec.structs.asdict(order) for order in orders]


def _indented(content: object) -> str:
    return msgspec.json.format(msgspec.json.encode(content), indent=2).decode()


def _section(title: str, rows: list[str]) -> list[str]:
    return [f"{title}:", *(f"  {row}" for row in rows)] if rows else [f"{title}: none"]


def _position(status: Status, symbol: str) -> str:
    shown = status.venue_positions.get(symbol)
    by_venue = "" if shown is None else f", but {shown:f} by the venue"
    return f"{symbol}  {status.positions[symbol]:f}{by_venue}"


def _protections(status: Status) -> list[str]:
    return [
        f"{symbol}  stop {each.stop:f}" + (f", target {each.target:f}" if each.target else "")
        for symbol, each in status.protections.items()
    ]


def _profit(symbol: str, profit: Profit) -> str:
    average = f", average price {profit.average_price:f}" if profit.average_price else ""
    fees = "".join(f", fees {amount:f} {asset}" for asset, amount in profit.fees.items())
    return (
        f"{symbol}  {profit.realized:.2f} realized, {profit.unrealized:.2f} unrealized, "
        f"{profit.today:.2f} today{average}{fees}"
    )


def _orphans(status: Status) -> list[str]:
    return [
        _order(each.order) if each.order else f"{each.client_order_id}  {each.symbol}"
        for each in status.orphans
    ]


def _order(order: Order) -> str:
    price = f" at {order.limit_price:f}" if order.limit_price else ""
    price += f" on a stop at {order.stop_price:f}" if order.stop_price else ""
    price += ", reduce-only" * order.reduce_only
    note = order.dispute or ("unreadable" if order.unreadable else order.reason)
    why = f" ({note})" if note else ""
    shown = order.shown_filled if order.corrected_to is None else order.corrected_to
    return (
        f"{order.request_id}  {order.side} {order.quantity:f} {order.symbol}{price}  "
        f"{order.state}{why}, {order.filled:f} filled"
        + (f", but shown with {shown:f}" if shown != order.filled else "")
        + f"  [{order.venue_order_id or order.client_order_id}]"
    )
