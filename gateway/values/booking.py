"""What a change in an order's fills does to the account: its position, its fees, its holdings."""

from decimal import Decimal

from msgspec.structs import replace

from orderproof.gateway.values.account import Account, added
from orderproof.gateway.values.amounts import EXACT, ZERO, signed
from orderproof.gateway.values.holdings import Assets
from orderproof.gateway.values.order import Order, Trade


def booked(account: Account, old: Order, new: Order, now: float, settle_seconds: float) -> Account:
    symbol, assets = new.symbol, account.assets.get(new.symbol)
    gained = signed(new.side, EXACT.subtract(new.filled, old.filled))
    if gained:
        account = replace(account, positions=added(account.positions, symbol, gained))
    if assets is None:
        return account
    moves = [(assets.held_as, gained)]
    for trade, sign in _changed_trades(old, new):
        fee = EXACT.multiply(trade.fee, sign)
        if fee and trade.fee_asset in (assets.coin, assets.held_as):
            account = replace(account, fees=added(account.fees, symbol, fee))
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
