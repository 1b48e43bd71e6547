"""Writes down what passes between a program and the venue."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import chain

from orderproof import mockex
from orderproof.mockex import EXACT
from orderproof.models.faults import KINDS, Fault
from orderproof.models.subjects.children.secrecy import Secrets
from orderproof.models.subjects.program.record import Called, Changed, Record, Streamed, TurnedAway
from orderproof.models.world.faulty_venue import FaultyVenue, Served
from orderproof.models.world.wire import OUTCOMES

_MOST_QUOTED_BYTES = 1500
_IDS_IN_A_PATH = re.compile(r"/[0-9a-f-]{36}$|/\d+$")


class Recorder:
    def __init__(self, record: Record, dialect: mockex.Dialect, now: Callable[[], float]) -> None:
        self.record = record
        self.secrets = Secrets()
        self.secrets.keep_readable(dialect.instruments)
        self.secrets.keep_readable(chain(*map(dialect.assets, dialect.instruments)))
        self.foreign: set[str] = set()
        self._venue = FaultyVenue(dialect)
        self._dialect = dialect
        self.now = now
        self._counts: Counter[str] = Counter()
        self._serving: Called | None = None
        self._served: dict[Called, Served] = {}
        dialect.exchange.on_change = self._changed
        dialect.lines.on_report = lambda report: record.entries.append(Streamed(now(), report))
        dialect.lines.on_lacking = record.lacking.add

    def begin(self, request: mockex.Request, operation: mockex.Operation) -> Called:
        self.secrets.learn_from_headers(request.headers)
        path = _IDS_IN_A_PATH.sub("/{id}", request.target.partition("?")[0])[:200]
        name = path if operation.kind in ("info", "invalid") else operation.kind
        self._counts[name] += 1
        is_named = operation.kind != "place" and (operation.order_id or operation.client_id)
        order = self._dialect.exchange.find(operation) if is_named else None
        if is_named and not order and not self._counts["place"]:
            self.record.unknown_orders.add(str(is_named)[:64])
        about = (order.id, *operation.ends) if order else operation.ends
        call = Called(
            at=self.now(),
            kind=operation.kind,
            endpoint=f"{request.method} {path}",
            name=name,
            nth=self._counts[name],
            terms=operation.terms,
            about=about,
            is_limited=operation.weight > 0,
            lacking=operation.lacking,
        )
        if operation.kind != "info":
            call.request = f"{request.method} {request.target}\n{_quoted(request.body)}".strip()
        self.record.entries.append(call)
        return call

    def serve(self, call: Called, operation: mockex.Operation, fault: Fault) -> mockex.Response:
        self._serving = call
        served = self._venue.serve(operation, fault)
        self._serving = None
        is_late = KINDS[fault.name].route.request == "delayed"
        if is_late and call.writes and served.answer.verdict not in ("order", "accepted", "page"):
            reply = _quoted(served.response[2])[:200]
            self.record.entries.append(TurnedAway(self.now(), call, reply))
        if call.outcome == "pending":
            self._served[call] = served
        return served.response

    def finish(self, call: Called, reply: mockex.Response | None) -> None:
        """The program gets the reply, or stops waiting for one."""
        served = self._served.pop(call, None)
        if call.outcome != "pending":
            return
        call.outcome, call.told_at, call.status = "unclear", self.now(), reply and reply[0]
        if reply and call.request:
            call.reply = _quoted(reply[2])
        if reply is None or served is None or served.spoiled or KINDS[call.fault].route.spoil:
            return
        answer = served.answer
        is_missing = answer.verdict == "not_found" and not call.writes
        call.outcome = "missing" if is_missing else OUTCOMES.get(answer.verdict, "unclear")
        call.shown = tuple(answer.reports)
        call.trades_of = tuple({each.report.order_id for each in answer.trades})
        if answer.verdict in ("not_found", "not_open") and call.writes:
            call.outcome = "refused"
        if call.outcome in ("refused", "duplicate", "expired") and not KINDS[call.fault].verdict:
            call.refusal = _quoted(reply[2])[:200]
        if served.wait_seconds and call.outcome == "rate_limited":
            call.wait_until = call.at + served.wait_seconds
        call.limits_orders_only = answer.limits_orders_only
        call.is_over_the_limit = answer.wait_seconds > 0

    def _changed(self, order: mockex.Order) -> None:
        exchange, symbol = self._dialect.exchange, order.terms.symbol
        is_new = len(order.versions) == 1
        if is_new and self._serving is not None:
            self._serving.made.append(order.id)
        held = exchange.account.position(symbol)
        change = Changed(
            at=self.now(),
            report=order.versions[-1],
            is_new=is_new,
            is_foreign=order.client_id in self.foreign,
            is_by_a_call=bool(self._serving),
            position=EXACT.subtract(held.quantity, exchange.holdings.get(symbol, 0)),
            cash=held.cash_flow,
        )
        self.record.entries.append(change)


def _quoted(body: bytes) -> str:
    """A cut could leave half a key, which nothing would know to hide."""
    text = body[:_MOST_QUOTED_BYTES].decode(errors="backslashreplace")
    return text if len(body) <= _MOST_QUOTED_BYTES else re.sub(r"[\w%+/=-]*$", "...", text, count=1)
