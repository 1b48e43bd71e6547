"""The run with no fault, which shows that a program starts and trades, or else why not."""

import re
from collections.abc import Collection

from orderproof.mockex import DIALECTS
from orderproof.models.cases import Case
from orderproof.models.errors import CannotJudge
from orderproof.models.history import Call, Printed
from orderproof.models.record import Record, is_a_write, refusal_of
from orderproof.models.subjects.program.confirming import MARKETS, lacking_in
from orderproof.models.subjects.program.runs import Runs
from orderproof.models.subjects.program.setting import Setting
from orderproof.printing import printable

_LAST_LINES = 15


def markets_for(runs: Runs) -> tuple[str, ...]:
    chosen = runs.program.settings.market
    if runs.setting.candles:
        return ("file",)
    return (chosen.lower(),) if chosen else MARKETS


def first_run(runs: Runs, seed: int, markets: tuple[str, ...]) -> Record:
    tried = []
    for market in markets:
        record = runs.one(Case(market, seed))
        tried.append(market)
        status = record.exits[0].action.result if record.exits else None
        if record.has_traded:
            traded = {order.terms.symbol for each in record.placements for order in each.made}
            runs.learn(traded=tuple(sorted(traded)), ends_by_itself=status == 0)
            runs.setting.prepare_prices(record)
            return record
        if status or not any(record.of(Call)) or record.unlisted:
            break  # another market would not help
    raise CannotJudge("\n".join(_why_it_never_traded(record, tried, runs.setting)))


def _why_it_never_traded(record: Record, markets: list[str], setting: Setting) -> list[str]:
    minutes = setting.program.settings.minutes
    calls, exits = list(record.of(Call)), record.exits
    lines = ["the program placed no order, so there is nothing to judge."]
    if exits:
        lines.append(
            f"It ended with exit status {exits[0].action.result} after {exits[0].at:.0f} s and "
            f"{len(calls):,} calls."
        )
    elif not calls:
        lines.append(f"It made no call to the venue in {minutes:g} minutes.")
    else:
        lines.append(
            f"It made {len(calls):,} calls in {minutes:g} minutes. "
            f"Markets tried: {', '.join(markets)}. "
            "For a slower strategy, raise --minutes or give --market."
        )
    refusals = [said for each in calls if is_a_write(each) and (said := refusal_of(each))]
    notes: dict[str, Collection[str]] = {
        "The venue refused its orders": refusals[-1:],
        "It asked for symbols that the mock does not list; add them with --symbol": record.unlisted,
        "It asked for hosts that the box does not have": record.other_hosts,
        "It tried addresses that the box does not have, perhaps of a proxy or a database": (
            record.other_addresses
        ),
        "The box refused its writes to": record.refused_writes,
        "Those hosts go with another --venue": [
            venue
            for venue, dialect in DIALECTS.items()
            if any(host.endswith(dialect.hosts) for host in record.other_hosts)
        ],
        "It waits on timers that stay real; try --real-time": record.real_timers,
    }
    for what, some in notes.items():
        if some:
            lines.append(printable(f"{what}: {', '.join(sorted(some))}"))
    lines += [f"{each[0].upper()}{each[1:]}." for each in list(lacking_in(record))[:10]]
    if (seconds := setting.candles_last_seconds) < record.seconds:
        lines.append(f"Your candles ran out after {seconds / 60:g} minutes.")
    if record.waits_for_input:
        lines.append("It waits for input. Give it that in the command: sh -c 'echo yes | ...'")
    if exits and not setting.program.settings.terminal and _speaks_of_a_terminal(record):
        lines.append("If it needs a terminal, add --terminal.")
    if record.distrusted:
        lines.append(
            "It refused the box's certificate. "
            "A program with built-in roots cannot be judged over TLS."
        )
    if printed := list(record.of(Printed))[-_LAST_LINES:]:
        lines += "Its last output:", *(f"  | {printable(each.line)}" for each in printed)
    return lines


def _speaks_of_a_terminal(record: Record) -> bool:
    words = re.compile(r"(?i)\btty|terminal|curses|termios|ioctl|cbreak")
    return any(words.search(each.line) for each in record.of(Printed))
