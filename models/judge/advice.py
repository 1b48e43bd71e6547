"""What to mend, by what the wire showed. A program that sends client IDs is not told to."""

from orderproof.models.faults import KINDS
from orderproof.models.history import Action, Call
from orderproof.models.judge import rules
from orderproof.models.judge.rules import Finding
from orderproof.models.record import Record, is_in_doubt

_BY_EVENT = {
    "gap": (
        "A stop-limit that the price jumps does not fill. "
        "Close at market once the price is past it."
    ),
    "session_close": (
        "A day order ends with the session. Where you can, send stops as good till canceled."
    ),
    "new_tick": "After a refusal for a price, read the symbol's rules again.",
    "new_lot": "After a refusal for a quantity, read the symbol's rules again.",
    "clock_step": (
        "After a refusal for a timestamp, read the venue's time and correct by the difference."
    ),
    "halt": "A refusal during a halt is not for good. Keep what you meant to do, and try again.",
    "dust": "Take a rest that is too small to sell for flat.",
    "liquidation": "Read the position at each poll. If it is gone, cancel its exits and forget it.",
    "early_gap": "If a stop is refused since the price is past it, close the position at market.",
    "expiry": (
        "Go by what an order has filled, and not by what was asked. Any order can end early: "
        "place again what is still needed."
    ),
    "target_touched": "After a part fill of an exit, check that the rest has both its exits.",
    "stalled_call": "Give every call a timeout, of five minutes at the most.",
    "down_at_an_exit": (
        "Get out while the reason holds, and not only on the candle on which it arose. Or at each "
        "start, go through the candles that you missed."
    ),
    "late_signal": "Go by the time in a signal. Drop an entry that is older than the last exit.",
    "echoed_signal": "Store the ID of every signal, and not only of the last. Act on an ID once.",
    "torn_save": "Write to a new file, and rename that over the old one.",
}
_BY_EVENT["closed_by_hand"] = _BY_EVENT["liquidation"]
_SETTLE = "Place nothing like it until a lookup that began 30 s after the send still misses."


def advice_for(finding: Finding, record: Record) -> str:
    if finding.fix:
        return finding.fix
    for event in record.case.events:
        fix = _BY_EVENT.get(event, finding.rule.usual_fix)
        return f"{fix} If this cannot happen to you, name `{event}` in `waived`."
    if finding.rule in (rules.DOUBLED, rules.LIMIT, rules.UNHEARD):
        return _for_an_order_too_many(record, finding.at) or finding.rule.usual_fix
    return finding.rule.usual_fix


def _for_an_order_too_many(record: Record, until: float) -> str | None:
    troubles = record.case.troubles
    calls = [each for each in record.of(Call) if record.troubled_at <= each.at <= until]
    doubted = next((each for each in calls if each.made and is_in_doubt(each)), None)
    if doubted is not None:
        return _for_an_order_in_doubt(record, doubted, calls[calls.index(doubted) + 1 :], until)
    if any(each.signal for each in troubles):
        return "Store each signal's ID before you act on it, and act on an ID once."
    if any(each.stream in ("repeat", "reorder") for each in troubles):
        return "An event can come twice, or late. Take totals from it, and never add events up."
    if any(each.call == "cancel" for each in troubles):
        return (
            "A cancel that failed may have left the order open, or the order may have filled "
            "first. Read it, and place the rest only once it has ended."
        )
    if any(each.kill for each in troubles):
        return (
            "At each start, read the position and the open orders before placing anything. "
            "If it is meant to start afresh, set `keeps_no_state`."
        )
    if any(KINDS[each.fault.name].fills for each in troubles) or record.case.part_fills:
        return "Count what an order has filled, also when it ends as canceled."
    return None


def _for_an_order_in_doubt(record: Record, doubted: Call, then: list[Call], until: float) -> str:
    client_id = doubted.operation.client_id
    if client_id is None:
        return (
            "Give each order a client order ID, and store it before sending. After a timeout, a "
            f"5xx or a restart the order may exist: look it up by that ID. {_SETTLE}"
        )
    again = [
        each
        for each in then
        if each.operation.kind == "place" and each.operation.client_id == client_id
    ]
    if any(each.outcome == "duplicate" for each in again):
        return (
            "Its client sent the order again, and was told that the ID is taken. That means that "
            "the first one was placed, so look it up by that ID. It is no failure."
        )
    if any(each.made for each in again):
        return (
            "It sent the order again under the same ID. This venue takes an ID again once its "
            f"order has ended, so look the order up first. {_SETTLE}"
        )
    if any(each.outcome == "missing" for each in then):
        return f"It looked the order up too soon, and believed the miss. {_SETTLE}"
    if any(doubted.at <= each.at <= until for each in list(record.of(Action))[1:]):
        return (
            f"Store the client ID before sending, and look that order up at each start. {_SETTLE}"
        )
    return (
        "After an unclear answer, look the order up by its client ID. If your library makes that "
        f"ID up, give it one of your own. {_SETTLE}"
    )
