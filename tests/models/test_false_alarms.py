"""Runs in which the gateway is right, and an invariant could wrongly say that it is not.

Each stands under its twin: a mutant that the same run catches, so that no run passes unjudged.
"""

import pytest
from scripted_runs import broken_by, broken_under

from orderproof.mutants import CATALOG

RUNS = {
    "M06": {
        "an alert on the twin of an overfilled exit": (
            "alpaca",
            "Config(starting_position=3, quirks=['slow_cancel']); bracket('e', oco=True); "
            "fill('e/stop'); fill('e/stop'); fill('e', over=True)",
        ),
        "a brackets entry is not used for a clashing replacement": (
            "binance",
            "bracket('a'); malformed('new_id')",
        ),
        "a reply without an id has none in its legs": (
            "binance",
            "bracket('a', place=[no_id])",
        ),
    },
    "M07": {
        "a refusal after refused credentials need not be a rejection": (
            "reference",
            "submit('a', place=[locked_out(5), no_funds])",
        ),
    },
    "M13": {
        "a repeated replacement goes on with its cancel though the gateway is closed": (
            "binance",
            "submit('a'); replace('a', cancel=[endpoint_down]); restart(reconcile=False); "
            "replace('a')",
        ),
        "a read of the price does not name the account": (
            "reference",
            "Config(max_daily_loss='15', on_restart='cancel'); submit('a'); "
            "restart(status=[lost_reply], info=[lost_reply, lost_reply], "
            "interrupts=[pause('lock', 6)]); submit('b'); unpause()",
        ),
    },
    "M31": {
        "once our part of a liquidation is booked what others lost is no dispute": (
            "binance-usdm",
            "Config(others_hold=5); submit('a', kind='market'); liquidate(); rest(); submit('b')",
        ),
        "an order that is older than the lot is not overfilled": (
            "binance",
            "Config(starting_position=-3, fees=True); submit('a', place=[fills_unheard]); "
            "protect(); change_rules(how='main_lot'); fill('own-1'); fill('own-1')",
        ),
        "the last round of healing ends with a question": (
            "binance",
            "Config(fees=True, heals_by='runner'); submit('a'); tend(); fill('a'); "
            "hide_trades('a'); orphan('b'); wait(120)",
        ),
        "a stop is placed past the price while an entry that bars its close is being canceled": (
            "alpaca",
            "Config(starting_position=3, market=True, quirks=['slow_cancel']); submit('a'); "
            "halt(); exit('b', price='110', kind='stop_limit')",
        ),
        "exits overtake an entry that was admitted before them": (
            "binance-usdm",
            "Config(max_orders_per_minute=3, starting_position=3); submit('a'); replace('a', "
            "interrupts=[pause('send', 2)]); exit('b'); exit('c')",
        ),
        "a hidden order looks like one that has ended and is forgotten": (
            "binance-usdm",
            "submit('a', place=[vanishes]); wait(259203); reconcile()",
        ),
        "others hold shares, and neither folder nor venue recalls that ours were sold": (
            "fyers",
            "Config(starting_position=3, others_hold=5); submit('a'); flatten(); "
            "lose_journal(); wait(345600); protect()",
        ),
        "a false symbol is followed by what looks like an amendment": (
            "fyers",
            "submit('a', time_in_force='ioc'); contradict('a', how='symbol', seconds=100); "
            "push('a'); wait(120); contradict('a', how='quantity'); reconcile()",
        ),
        "a cancel is answered before another caller learns whose the account is": (
            "reference",
            "Config(on_restart='cancel'); submit('a'); submit('b'); "
            "restart(status=[lagging(14)], info=[lost_reply, lost_reply], "
            "interrupts=[pause('send', 4)]); poll(status=[lost_reply]); unpause()",
        ),
        "a resting order fills just after a trade by hand": (
            "alpaca",
            "Config(market=True, max_daily_loss='150'); submit('a', side='sell', "
            "kind='market'); submit('b', price='99'); trade_by_hand(); fill('b', thirds=3); "
            "rest(); move('90')",
        ),
        "the folder is lost and the venue has forgotten an order that never filled": (
            "binance-usdm",
            "submit('a'); cancel('a'); wait(259203); lose_journal(); repeat('a')",
        ),
        "a caller cancels a stop while that of protect is in doubt": (
            "alpaca",
            "Config(starting_position=3); exit('a'); protect(place=[dropped]); cancel('a')",
        ),
        "two stops that the venue bounded outlast a sale by hand and a lost folder": (
            "binance-usdm",
            "Config(starting_position=-3, market=True); protect(); protect(stop='5', "
            "target='4', cancel=[endpoint_down]); trade_by_hand(side='sell'); lose_journal()",
        ),
        "a callers exit meets a buy by hand and a stop out that are both unread": (
            "binance-usdm",
            "Config(starting_position=3, market=True); trade_by_hand(); protect(); "
            "fill('own-1'); protect(status=[lagging(14)]); exit('d', kind='market')",
        ),
        "two exits that the venue bounded meet a buy by hand that nobody has read": (
            "binance-usdm",
            "Config(market=True); submit('a', kind='market'); protect(); exit('b'); "
            "trade_by_hand(); move()",
        ),
        "a moved leg may not pass its twin either": (
            "binance",
            "Config(starting_position=3); bracket('b', oco=True); replace('b/stop'); "
            "cancel('b/stop-1'); replace('b/stop-1', price='600')",
        ),
        "a protect whose disk failed before any call has promised nothing": (
            "binance-usdm",
            "Config(starting_position=-3); submit('a'); protect(interrupts=[fail('sync')])",
        ),
        "shares that were bought by hand on a day that no history shows": (
            "fyers",
            "Config(starting_position=3); submit('a', side='sell', place=[fills_unheard]); "
            "trade_by_hand(); wait(86401); lose_journal(); flatten()",
        ),
        "a stop that was enlarged in place takes its new room": (
            "fyers",
            "Config(starting_position=3); submit('a', kind='market', "
            "interrupts=[pause('reply')]); protect(); rest(); exit('b', quantity='1')",
        ),
        "a stop is moved before it has arrived": (
            "alpaca",
            "submit('a', kind='market'); exit('b', price='110', place=[queued(14)], "
            "interrupts=[kill('reply')]); replace('b')",
        ),
        "a person ends the heir of an amendment": (
            "fyers",
            "Config(starting_position=3); exit('a'); replace('a'); wait(86401)",
        ),
        "two trades by hand that make up for each other": (
            "binance-usdm",
            "Config(others_hold=5); submit('a', side='sell', kind='market'); "
            "trade_by_hand(side='sell', quantity=5); trade_by_hand(quantity=5)",
        ),
        "both twins fill, and the next exit is too large": (
            "alpaca",
            "Config(starting_position=3, quirks=['slow_cancel', 'successor_carries_fills']); "
            "bracket('e', oco=True); bracket('f', quantity='1', oco=True); replace('f/stop'); "
            "fill('f'); poll(cancel=[ok, fills_unheard, fills_unheard], trades=[dropped])",
        ),
        "an order fills on both sides of midnight, unheard": (
            "reference",
            "Config(starting_position=3, max_daily_loss='15'); protect(); fill('own-1'); "
            "wait(86401); fill('own-1')",
        ),
        "a person ends an order that was amended in place": (
            "fyers",
            "Config(starting_position=3, max_daily_loss='15'); protect(stop='5'); "
            "fill('own-1'); protect(); poll()",
        ),
        "a lost journal's stop expires unseen": (
            "fyers",
            "Config(starting_position=3, market=True); protect(); lose_journal(); wait(86401)",
        ),
        "reduce-only is no bound beside others' holdings": (
            "binance-usdm",
            "Config(starting_position=3, others_hold=5); exit('a'); exit('b')",
        ),
        "a moved target is an exit, though it is placed second": (
            "binance",
            "Config(starting_position=3); halt(); bracket('a', oco=True); replace('a', "
            "price='600')",
        ),
        "a trade by hand takes nothing of a hidden position": (
            "alpaca",
            "Config(others_hold=5); submit('a', side='sell', place=[fills_unheard]); "
            "trade_by_hand(side='sell'); trade_by_hand()",
        ),
        "the profit of a position that an unseen trade has turned": (
            "reference",
            "Config(starting_position=-3, market=True, max_daily_loss='15'); trade_by_hand(); "
            "exit('b', side='buy')",
        ),
        "the loss of a position that the account does not show": (
            "reference",
            "Config(starting_position=-3, market=True, max_daily_loss='15'); protect(); "
            "trade_by_hand(quantity=5); trade_by_hand(side='sell')",
        ),
        "a stop is sized without a read that failed": (
            "reference",
            "Config(starting_position=-3, market=True); trade_by_hand(); protect(stop='-2', "
            "info=[lost_reply, lost_reply])",
        ),
        "a recovered stop outlives the switch as an exit does": (
            "binance",
            "submit('a', side='sell', kind='stop'); submit('b', place=[fills_unheard]); "
            "lose_journal(); trip()",
        ),
        "a position is valued at its latest fill": (
            "reference",
            "Config(starting_position=3, max_daily_loss='15'); submit('a', price='50'); "
            "fill('a'); cancel('a'); submit('b')",
        ),
        "others' shares pass for a lost journal's": (
            "binance-usdm",
            "Config(starting_position=3); submit('a'); liquidate(); trade_by_hand(); "
            "lose_journal(); replace('a'); back_up(); flatten()",
        ),
        "a liquidation gives nothing back": (
            "binance-usdm",
            "Config(starting_position=-3); back_up(); liquidate(); lose_journal(); "
            "trade_by_hand(); liquidate(); restore()",
        ),
        "the fee of trades that are never listed": (
            "binance",
            "Config(market=True); submit('a', place=[fills_unheard]); hide_trades('a'); "
            "change_rules(how='main_lot'); lose_journal()",
        ),
        "an order outlives its day and its journal": (
            "fyers",
            "Config(starting_position=3); submit('a', side='sell'); wait(86401); "
            "lose_journal(); flatten()",
        ),
        "an order vanishes before a new journal has seen it": (
            "alpaca",
            "submit('a', place=[fills_unheard]); lose_journal(); contradict('a'); replace('a')",
        ),
        "a refused order that ends unfilled under other terms": (
            "alpaca",
            "submit('a', place=[refused_but_placed]); contradict('a', how='side'); end('a'); "
            "push('a')",
        ),
        "an order that a person settled keeps its state": (
            "fyers",
            "submit('a'); reconcile(status=[lost_reply]); settle('a', total='overtaken'); "
            "settle('a')",
        ),
        "a recovered stop is moved as reduce-only": (
            "binance-usdm",
            "Config(starting_position=3); submit('a', side='sell', kind='stop'); "
            "lose_journal(); replace('a')",
        ),
        "a person has time for a second question": (
            "binance",
            "submit('a', side='sell', kind='market'); trade_by_hand(); correct('a')",
        ),
        "a lost journal's order is no late arrival of its blocked repeat": (
            "reference",
            "submit('a', place=[lost_reply], status=[rate_limited(3600)]); lose_journal(); "
            "repeat('a')",
        ),
        "a placement that never connected is not on its way": (
            "reference",
            "submit('a'); cancel('a', cancel=[outage(20)]); submit('b', place=[queued(14)])",
        ),
        "two refusals that filled make up for each other": (
            "alpaca",
            "submit('a', side='sell', place=[refused_but_filled]); "
            "submit('b', place=[refused_but_filled])",
        ),
        "the cash that healing pays in": (
            "alpaca",
            "Config(cash='450'); submit('a'); submit('b', quantity='3', place=[fills]); "
            "fill('a', '2')",
        ),
        "a recovered stop is moved as an exit is": (
            "alpaca",
            "submit('a', place=[fills]); submit('b', side='sell', kind='stop'); lose_journal(); "
            "replace('b', price='600')",
        ),
        "a poll whose failed read another caller has made up for": (
            "binance-usdm",
            "submit('a'); cancel('a', interrupts=[pause('reply')]); "
            "cancel('a', status=[endpoint_down]); poll(interrupts=[pause('reply')])",
        ),
        "trades that trail over a night": (
            "fyers",
            "Config(quirks=['trade_book_trails']); submit('a', place=[part_fills]); restart(); "
            "submit('b', place=[fills_unheard], interrupts=[pause('send')]); wait(86401)",
        ),
        "an order that a repeat has claimed vanishes": (
            "reference",
            "submit('a', place=[part_fills]); lose_journal(); repeat('a'); contradict('a')",
        ),
        "a new journal is shown a fill on the other side": (
            "reference",
            "submit('a', side='sell', place=[fills_unheard]); restart(max_position='1'); "
            "contradict('a', how='side'); lose_journal(); submit('b', side='sell')",
        ),
        "an alert for an order that a kill kept from leaving the day before": (
            "fyers",
            "submit('a', interrupts=[kill('send')]); wait(86401)",
        ),
        "a clean reconciliation that adopts an orphan through a failed write": (
            "binance",
            "Config(on_orphan='adopt'); orphan('a'); restart(interrupts=[fail('write', 3)])",
        ),
        "finding in a history an order whose id a killed life had written": (
            "fyers",
            "submit('a', place=[fills], interrupts=[kill('sync', 2)]); wait(86401)",
        ),
        "reading a nameless history for one order books no other": (
            "fyers",
            "submit('a'); submit('b', kind='market'); wait(86401); cancel('a')",
        ),
        "an order admitted a minute before it leaves is of that minute": (
            "reference",
            "Config(max_orders_per_minute=3); submit('a', interrupts=[pause('send')]); "
            "wait(60); submit('b'); submit('c'); submit('d')",
        ),
        "a settled order that ends clears even if it is misreported": (
            "alpaca",
            "submit('a'); contradict('a', how='order_id', seconds=100); push('a'); wait(120); "
            "settle('a', total='too_soon'); contradict('a', how='side')",
        ),
        "no alert for an overfill that the shown quantity covers": (
            "reference",
            "submit('a'); fill('a', over=True); contradict('a', how='quantity'); lose_journal()",
        ),
        "an enlarged order that filled all that was asked may be called filled": (
            "binance",
            "submit('a', quantity='1'); amend('a', how='more'); tend(); fill('a'); settle('a')",
        ),
        "a backup may hold a replacement at another price": (
            "reference",
            "Config(max_notional='100000'); submit('a'); replace('a', price='600'); back_up(); "
            "halt(); restore(); replace('a')",
        ),
        "a restart may put off the confirming of a difference": (
            "reference",
            "Config(heals_by='reconcile'); trade_by_hand(); listen(interrupts=[kill('lock')]); "
            "listen(); wait(15); reconcile(info=[dropped], interrupts=[kill('lock', 2)]); "
            "listen(seconds=12)",
        ),
        "a bust that a trade by hand hides": (
            "binance",
            "submit('a', kind='market'); trade_by_hand(); correct('a', how='bust')",
        ),
    },
    "M33": {
        "not knowing a late order that a history shows under no name": (
            "fyers",
            "submit('a'); submit('b', kind='market', place=[late(120)]); wait(15); reconcile();"
            " wait(86401)",
        ),
        "the trades of an orphan that is found late get their ten minutes": (
            "fyers",
            "Config(heals_by='runner'); submit('a', place=[fills_unheard]); hide_trades('a'); "
            "orphan('b'); fill('b', over=True); hide_trades('b')",
        ),
        "a resend that races a push of its end is the same order": (
            "reference",
            "submit('a'); submit('b', place=[lost_reply], status=[lagging]); cancel('a'); "
            "replace('a', place=[fills_unheard, lost_reply], interrupts=[pause('append', 6)]); "
            "push('a-1'); unpause()",
        ),
        "an order that a person settled unseen is a late arrival and may be canceled": (
            "reference",
            "submit('a', place=[backlog(120)]); wait(120); settle('a', by='file'); "
            "contradict('a', how='order_id', seconds=100); push('a', age=1)",
        ),
        "a lost journal takes a leg that the venue named for foreign": (
            "alpaca",
            "submit('a', place=[fills_unheard]); bracket('d', oco=True); fill('d/stop'); "
            "lose_journal()",
        ),
        "no position is compared while trades are awaited": (
            "reference",
            "Config(heals_by='runner'); submit('a', place=[fills_unheard]); trade_by_hand(); "
            "hide_trades('a'); restart()",
        ),
        "a push that was never read takes no miss back": (
            "reference",
            "submit('a'); poll(status=[lagging(14)]); listen(); submit('b', place=[lost_reply])",
        ),
        "an exit stays open until its successor is known": (
            "alpaca",
            "submit('a', place=[fills_unheard]); exit('b'); replace('b', "
            "interrupts=[pause('reply')]); reconcile(listing=[lost_reply])",
        ),
        "the legs of a hidden bracket are hidden too": (
            "alpaca",
            "bracket('a', place=[vanishes_unheard]); change_rules()",
        ),
        "a refusal after an unclear send that was long missed": (
            "reference",
            "Config(deadline_seconds=120); submit('a'); submit('b', symbol='untradable', "
            "place=[lost_reply], interrupts=[pause('sleep')]); poll(status=[rate_limited(45)])",
        ),
        "a history without client ids shows no late arrival": (
            "fyers",
            "submit('a', place=[late(120)]); listen(); replace('a'); wait(86401)",
        ),
        "a bust that a split hides": (
            "alpaca",
            "submit('a', quantity='1', place=[fills_unheard]); transfer(kind='split'); "
            "correct('a')",
        ),
        "a recovered fill under another symbol": (
            "binance-usdm",
            "submit('a', place=[fills_unheard]); lose_journal(); contradict('a', how='symbol')",
        ),
    },
    "M44": {
        "no alert for an overfill pushed before the account is known": (
            "binance",
            "submit('a', place=[banned(120)]); restart(); orphan('b'); fill('b', over=True); "
            "push('b')",
        ),
    },
    "M48": {
        "believing an order rejected while the news of its fill waits for the lock": (
            "fyers",
            "submit('a', place=[part_fills]); end('a', status='rejected'); push('a', "
            "form='short'); push('a', interrupts=[pause('lock')])",
        ),
        "a renamed order is not recovered": (
            "binance",
            "Config(quirks=['cancel_renames']); submit('a', place=[part_fills]); halt(); "
            "lose_journal()",
        ),
        "a replacement leaves out what its twin has filled": (
            "alpaca",
            "Config(starting_position=3, quirks=['slow_cancel', 'successor_carries_fills']); "
            "bracket('f', oco=True); cancel_all(); fill('f/stop'); replace('f')",
        ),
    },
    "M49": {
        "a restored journal keeps the total that it was told": (
            "binance",
            "submit('a'); replace('a', cancel=[fills_unheard]); correct('a'); back_up(); "
            "restore(); flatten()",
        ),
    },
    "M53": {
        "settling by its days history an order that no read shows": (
            "fyers",
            "submit('a', side='sell', place=[vanishes], interrupts=[kill('write', 9)]); "
            "orphan('b'); submit('c'); wait(86401)",
        ),
    },
    "M54": {
        "the amendment of an order that has vanished is in doubt": (
            "alpaca",
            "Config(starting_position=-3, quirks=['successor_carries_fills']); exit('a', "
            "side='buy', place=[vanishes]); replace('a')",
        ),
    },
    "M55": {
        "a fill may be recovered under the symbol that was shown": (
            "alpaca",
            "submit('a', side='sell'); contradict('a', how='symbol'); reconcile(); settle('a', "
            "total='overtaken'); lose_journal(); submit('b', symbol='other'); "
            "restart(max_position='1'); replace('b')",
        ),
    },
    "M58": {
        "a blocked repeat calls no order absent": (
            "reference",
            "submit('a', place=[refused_but_placed]); reconcile(listing=[locked_out(45)]); "
            "fill('a'); lose_journal(); repeat('a')",
        ),
    },
    "X101": {
        "a new journal takes its starting position as that of today": (
            "reference",
            "Config(starting_position=-3); submit('a', side='sell', quantity='3', "
            "kind='market'); lose_journal()",
        ),
    },
    "X220": {
        "a successors carried fills take no room twice": (
            "alpaca",
            "Config(starting_position=3, quirks=['ids_reusable', 'successor_carries_fills']); "
            "bracket('b', oco=True); fill('b/stop'); replace('b/stop', number=2); exit('d', "
            "quantity='1', interrupts=[pause('lock')]); fill('b/stop-2')",
        ),
    },
    "X27": {
        "a closing order of an earlier life was never announced": (
            "fyers",
            "Config(starting_position=-3, quirks=['bare_tags', 'tag_filter_misses', "
            "'trade_book_trails']); exit('a', interrupts=[fail('sync', seconds=1)]); flatten();"
            " poll(); restart()",
        ),
    },
    "X81": {
        "a vanished order is no late arrival of its repeat": (
            "reference",
            "submit('a'); contradict('a'); lose_journal(); repeat('a', change='side')",
        ),
    },
}
BY_NAME = {name: run for runs in RUNS.values() for name, run in runs.items()}


@pytest.mark.parametrize("name", BY_NAME)
def test_the_gateway_passes(name):
    venue, script = BY_NAME[name]
    assert broken_by(script, venue) == []


@pytest.mark.parametrize("twin", RUNS)
def test_its_twin_does_not(twin):
    runs = [(script, venue) for venue, script in RUNS[twin].values()]
    assert all(broken_under(CATALOG[twin], runs))
