"""`orderproof serve`"""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from orderproof.cli.exits import HELD
from orderproof.mockex import DIALECTS, KEY, SECRET, BadMarket, Dialect, market_named
from orderproof.mockex.server import HOST
from orderproof.models import CannotJudge
from orderproof.models.subjects.program.session import findings_of_a_session
from orderproof.printing import printable
from orderproof.serving import control
from orderproof.serving.schedule import MAX_SCRIPT_BYTES, Schedule, parse_script
from orderproof.serving.server import FaultyServer

_say = partial(print, flush=True)


def run(
    venue: str,
    port: int,
    rate: float,
    seed: int | None,
    script: Path | None,
    quirks: list[str],
    market: str | None = None,
    market_from: str | None = None,
    symbols: Sequence[str] = (),
    balances: Sequence[str] = (),
    always_open: bool = False,
) -> int:
    if venue not in DIALECTS:
        raise CannotJudge(f"there is no venue {venue!r}; choose from {', '.join(DIALECTS)}")
    dialect = DIALECTS[venue]
    if unknown := set(quirks) - dialect.known_quirks.keys():
        known = ", ".join(dialect.known_quirks) or "none"
        raise CannotJudge(f"{venue} has no quirk {min(unknown)!r}; it has {known}")
    seed = secrets.randbelow(2**32) if seed is None else seed
    schedule = Schedule(rate, seed)
    if script is not None:
        _arm(schedule, script)
    if market is None and (market_from or balances or always_open):
        raise CannotJudge("--market-from, --balance and --always-open need --market")
    try:
        chosen = None
        if market is not None:
            chosen = market_named(market, seed, market_from, balances, always_open)
        server = FaultyServer(dialect, port, quirks, schedule, _say, market=chosen)
    except BadMarket as error:
        raise CannotJudge(str(error)) from None
    except OSError as error:
        raise CannotJudge(f"cannot listen on {HOST}:{port}: {error.strerror}") from None
    with server, suppress(KeyboardInterrupt):
        try:
            server.dialect.list_too(symbols)
            server.dialect.check_balances()
        except BadMarket as error:
            raise CannotJudge(str(error)) from None
        _say(f"Serving {venue} at {server.url}; Ctrl-C stops it.")
        _say(f"Key {KEY}, secret {SECRET}. Symbols: {', '.join(server.dialect.instruments)}")
        if market is not None:
            _say(printable(f"Prices follow {market}.{_when_closed(server.dialect)}"))
        _say(f"Faults on {rate:.0%} of order calls, seed {seed}. Control API:\n{control.HELP}")
        server.serve_forever()
    with server.lock:
        pairs = control.likely_duplicates(server.exchange)
        _say(f"\n{len(server.exchange.orders)} orders, {len(pairs)} likely duplicates.")
    for first, then in pairs:
        _say(printable(f"  orders {first.id} and {then.id}: {then.terms}"))
    record = server.wire.record
    record.seconds = server.session_clock.now
    findings = findings_of_a_session(record)
    for each in findings:
        _say(printable(server.wire.secrets.hide(f"VIOLATION {each.rule.name}: {each.message}")))
    if not findings:
        _say("No harm was seen. `orderproof run` searches for it, and can compare runs.")
    return HELD


def _when_closed(dialect: Dialect) -> str:
    now = dialect.clock.now()
    closed = [name for name, each in dialect.instruments.items() if not each.hours.is_open(now)]
    return f" Closed now, unless you pass --always-open: {', '.join(closed)}" if closed else ""


def _arm(schedule: Schedule, script: Path) -> None:
    try:
        with script.open("rb") as file:
            schedule.arm(parse_script(file.read(MAX_SCRIPT_BYTES + 1)))
    except ValueError as error:
        raise CannotJudge(f"{script} is not a usable fault script: {error}") from None
