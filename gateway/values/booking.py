"""What a change in an order's fills does to the account: position, fees, holdings and profit."""

from decimal import Decimal

from msgspec.structs import replace

from orderproof.gateway.values.account import Account, added
from orderproof.gateway.values.amounts import EXACT, ZERO, signed, total
from orderproof.gateway.values.holdings import Assets
from orderproof.gateway.values.order import Order, Trade
from orderproof.gateway.values.profit import MONEY, Tally, day_of


def booked(account: Account, old: Order, new: Order, now: float, settle_seconds: float) -> Account:
    symbol, assets = new.symbol, account.assets.get(new.symbol)
    gained = signed(new.side, EXACT.subtract(new.filled, old.filled))
    before = account.tallies.get(symbol, Tally())
    tally = _tallied(account, old, new, now).dated(before, new.filled_by, now)
    if day_of(new.filled_by or now) >= day_of(now):
        earlier = _of_earlier_days(account, old, new, day_of(now))
        tally = tally.backdated(earlier.quantity, earlier.cash)
    account = account.with_tally(symbol, tally)
    account = _guarding(account, new, gained)
    if gained:
        account = replace(account, positions=added(account.positions, symbol, gained))
    if assets is None:
        return account
    moves = [(assets.held_as, gained)]
    for trade, sign in _changed_trades(old, new):
        fee = EXACT.multiply(trade.fee, sign)
        if fee and trade.fee_asset in (assets.coin, assets.held_as):
            account = replace(account, fees=added(account.fees, symbol, fee))
            account = account if new.reduce_only else _guarding(account, new, fee.copy_negate())
            moves.append((assets.held_as, fee.copy_negate()))
        elif fee and trade.fee_asset:
            moves.append((trade.fee_asset, fee.copy_negate()))
        if assets.quote:
            cost = trade.cost or EXACT.multiply(trade.quantity, trade.price)
            moves.append((assets.quote, signed(new.side, EXACT.multiply(cost, -sign))))
    for name, amount in moves:
        if amount and name in account.holdings:
            holding = account.holdings[name].moved(amount, now, settle_seconds)
            if name != assets.held_as:
                holding = replace(holding, pays_for_others=True)
            account = account.with_holding(name, holding)
    return _allowing_late_fee(account, assets, gained)


def _guarding(account: Account, order: Order, gained: Decimal) -> Account:
    """An entry adds to what its guard is for, and an exit takes from it."""
    guard = account.guards.get(order.guard or "")
    if guard is None or guard.quantity is None:
        return account
    more = signed(guard.side or "", gained).copy_negate()
    return account.with_guard(replace(guard, quantity=EXACT.add(guard.quantity, more)))


def _tallied(account: Account, old: Order, new: Order, now: float) -> Tally:
    (was_priced, old_value), (is_priced, value) = _valued(old), _valued(new)
    gained = signed(new.side, EXACT.subtract(is_priced, was_priced))
    paid = signed(new.side, MONEY.subtract(value, old_value))
    tally = account.tallies.get(new.symbol, Tally()).on_the_day(now)
    price = MONEY.divide(paid, gained) if gained else ZERO
    if (price := price if price > 0 else tally.last_price) or gained:
        tally = account.priced(new.symbol, price, now)
    tally = tally.traded(gained, paid) if gained else tally.repriced(paid, new.side)
    more = EXACT.subtract(signed(new.side, EXACT.subtract(new.filled, old.filled)), gained)
    tally = replace(tally, unpriced=EXACT.add(tally.unpriced, more))
    return _charged(tally, account, new.symbol, _changed_trades(old, new))


def _of_earlier_days(account: Account, old: Order, new: Order, day: int) -> Tally:
    """A total counts on the day of its last fill, until its trades show that some came before."""

    def is_earlier(trade: Trade) -> bool:
        return trade.at is not None and day_of(trade.at) < day

    def counted_earlier(order: Order) -> Decimal:
        priced = _valued(order)[0]
        if day_of(order.filled_by or 0) < day:
            return priced
        traded = total(each.quantity for each in order.trades if is_earlier(each))
        return min(max(traded, order.filled_earlier), priced)

    changed = [(trade, sign) for trade, sign in _changed_trades(old, new) if is_earlier(trade)]
    tally = _charged(Tally(), account, new.symbol, changed)
    trades = [each for each in new.trades if is_earlier(each)]
    if trades and (more := EXACT.subtract(counted_earlier(new), counted_earlier(old))) > 0:
        value = total(MONEY.multiply(each.quantity, each.price) for each in trades)
        price = MONEY.divide(value, total(each.quantity for each in trades))
        tally = tally.traded(signed(new.side, more), signed(new.side, MONEY.multiply(more, price)))
    return tally


def _charged(tally: Tally, account: Account, symbol: str, trades: list[tuple[Trade, int]]) -> Tally:
    assets = account.assets.get(symbol, Assets(symbol))
    for trade, sign in trades:
        if trade.fee and trade.fee_asset:
            is_coin = trade.fee_asset in (assets.coin, assets.held_as)
            is_cash = not is_coin and (assets.currency or assets.quote) in (None, trade.fee_asset)
            fee = EXACT.multiply(trade.fee, sign)
            tally = tally.charged(fee, trade.fee_asset, is_coin=is_coin, is_cash=is_cash)
    return tally


def _valued(order: Order) -> tuple[Decimal, Decimal]:
    """How much of its total has a price, and the value: by its trades, or else by its average."""
    value = ZERO
    for trade in order.trades:
        if not trade.stand_in:
            value = MONEY.fma(trade.quantity, trade.price, value)
    if (traded := order.traded) == order.filled:
        return order.filled, value
    price = order.average_price or (traded and MONEY.divide(value, traded))
    if not price and order.trades:  # stand-ins, so no better word is to be expected
        price = order.limit_price or order.stop_price or order.reference_price or ZERO
    return (order.filled, MONEY.multiply(order.filled, price)) if price else (ZERO, ZERO)


def _changed_trades(old: Order, new: Order) -> list[tuple[Trade, int]]:
    """Each real trade that came, with 1, and each that went, with -1."""
    if old.trades is new.trades:
        return []
    before, after = set(old.trades), set(new.trades)
    came = [(trade, 1) for trade in new.trades if trade not in before]
    went = [(trade, -1) for trade in old.trades if trade not in after]
    return [(trade, sign) for trade, sign in came + went if not trade.stand_in]


def _allowing_late_fee(account: Account, assets: Assets, gained: Decimal) -> Account:
    if not assets.late_fee_rate or gained <= ZERO:
        return account
    holding = account.holdings[assets.held_as]
    allowance = EXACT.fma(gained, assets.late_fee_rate, holding.fee_allowance)
    return account.with_holding(assets.held_as, replace(holding, fee_allowance=allowance))
