"""A program's calls, into the history that any subject has. It is also what an invariant reads."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import chain

from orderproof import mockex
from orderproof.fault_injection.simulated.network import Timer
from orderproof.models import faults
from orderproof.models.config import Config
from orderproof.models.faults import KINDS
from orderproof.models.history import Action, Call, Event, Happened, RequestRecord
from orderproof.models.record import Record, is_a_write
from orderproof.models.subjects.children.secrecy import Secrets
from orderproof.models.world.wire import Wire

_IDS_IN_A_PATH = re.compile(r"/[0-9a-f-]{36}$|/\d+$")


class ProgramWire(Wire):
    def __init__(self, record: Record, dialect: mockex.Dialect, clock: Timer) -> None:
        super().__init__(clock, dialect, record.history.append)
        self.record, self.dialect = record, dialect
        self.secrets = Secrets()
        self.secrets.keep_readable(
            chain(dialect.instruments, *map(dialect.assets, dialect.instruments))
        )
        self.requests: dict[str, RequestRecord] = {}  # by client ID, where it gave one
        self.life = Action(0, "start", 0)
        self.on_order: Callable[[mockex.Order], object] = id  # when a call has made one
        self._by_order_id: dict[str, RequestRecord] = {}
        self._counts: Counter[str] = Counter()
        record.cash_asset, record.trades = dialect.cash_asset, dialect.exchange.trades
        dialect.lines.on_lacking = record.lacking.add

    def note(self, event: Event) -> None:
        self.record.history.append(event)

    def begin_a_life(self) -> None:
        self.life = Action(self._clock.now, "start", len(self.record.history))
        self.note(self.life)

    def call_for(self, request: mockex.Request) -> Call:
        """It has no fault yet, and is not sent."""
        self.secrets.learn_from_headers(request.headers)
        operation, now = self.dialect.parse(request), self._clock.now
        path = _IDS_IN_A_PATH.sub("/{id}", request.target.partition("?")[0])[:200]
        call = Call(now, 0, self.life, operation, request, faults.ok, now)
        call.name = path if operation.kind in ("info", "invalid") else operation.kind
        call.nth = self.count(call.name)
        is_named = operation.kind != "place" and (operation.order_id or operation.client_id)
        order = self.dialect.exchange.find(operation) if is_named else None
        if is_named and not order and not self._counts["place"]:
            self.record.unknown_orders.add(str(is_named)[:64])
        call.about = (order.id, *operation.ends) if order else operation.ends
        call.request = self._by_order_id.get(call.about[0]) if call.about else None
        if operation.terms is not None:
            call.request = self._request_for(operation.client_id, operation.terms)
            call.request.placements += 1
        return call

    def count(self, name: str) -> int:
        self._counts[name] += 1
        return self._counts[name]

    def send(self, call: Call) -> None:
        call.index = len(self.record.history)
        super().send(call)

    def _serve(self, call: Call) -> mockex.Response:
        response = super()._serve(call)
        is_late = KINDS[call.fault.name].route.request == "delayed" and is_a_write(call)
        if is_late and call.answer and call.answer.verdict not in ("order", "accepted", "page"):
            said = response[2][:200].decode(errors="replace")
            self.note(
                Happened(
                    self._clock.now, f"the call that was held up arrives, and is refused: {said}"
                )
            )
        return response

    def _request_for(self, client_id: str | None, terms: mockex.Terms) -> RequestRecord:
        name = client_id or f"order {len(self.requests) + 1}"
        request = self.requests.setdefault(name, RequestRecord(name, "own", client_id=client_id))
        request.offered.append(terms)
        request.terms = request.terms or terms
        return request

    def _request_of(self, order: mockex.Order) -> RequestRecord | None:
        if len(order.versions) == 1 and (call := self._serving) is not None:
            is_its_first = call.request is not None and call.operation.terms and not call.made
            client_id = order.client_id if order.tagged else None
            request = call.request if is_its_first else self._request_for(client_id, order.terms)
            assert request is not None
            request.orders.append(order)
            self._by_order_id[order.id], call.made = request, (*call.made, order.versions[0])
            self.on_order(order)
        return self._by_order_id.get(order.id)

    def _request_named(self, order_id: str) -> RequestRecord | None:
        return self._by_order_id.get(order_id)


class ProgramWorld:
    """What a user's invariant is given. A program is asked for no beliefs."""

    def __init__(self, wire: ProgramWire, clock: Timer) -> None:
        self.exchange, self.requests = wire.dialect.exchange, wire.requests
        self.history, self.config = wire.record.history, Config(quirks=wire.record.case.quirks)
        self._clock = clock

    @property
    def now(self) -> float:
        return self._clock.now

    def belief(self, request_id: str) -> None:
        return None

    def order(self, request_id: str) -> None:
        return None
