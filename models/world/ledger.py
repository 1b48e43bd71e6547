"""Whose each order is: the requests of a run, and the orders that they have become."""

from orderproof import mockex
from orderproof.models.history import Call, RequestRecord


class Ledger:
    def __init__(self) -> None:
        self.records: dict[str, RequestRecord] = {}
        self.requests: dict[str, RequestRecord] = {}  # those of them that a caller asked for
        self.by_client_id: dict[str, RequestRecord] = {}
        self.by_order_id: dict[str, RequestRecord] = {}
        self.in_transit: list[Call] = []
        self.beyond_recall: set[RequestRecord] = set()  # in the history, by their client IDs
        self._last_to_create: Call | None = None

    def record(self, name: str) -> RequestRecord:
        if name not in self.records:
            self.records[name] = self.requests[name] = RequestRecord(name)
        return self.records[name]

    def unasked(self, record: RequestRecord) -> RequestRecord:
        """Follow an orphan, or an order of the subject's own."""
        self.records[record.id] = record
        if record.client_id is not None:
            self.by_client_id[record.client_id] = record
        return record

    def own_order(self, terms: mockex.Terms) -> RequestRecord:
        number = len(self.records) - len(self.requests) + 1
        return self.unasked(RequestRecord(f"own-{number}", "own", [terms], terms))

    def order_named(self, name: str) -> mockex.Order | None:
        """The latest order of a request or an orphan, as steps name them."""
        record = self.records.get(name) or self.records.get(f"orphan {name}")
        return (record.working_order or record.orders[-1]) if record and record.orders else None

    def sent(self, call: Call) -> None:
        operation, first = call.operation, call.request
        for record in (*call.also_ends, *[first] * (operation.kind == "cancel")):
            if record is not None:
                record.cancels_sent += 1
        if first is None or operation.terms is None:
            return
        legs = [(leg.client_id, leg.terms) for leg in operation.legs if first.legs]
        for client_id, terms in [(operation.client_id, operation.terms), *legs]:
            record = first.leg_for(terms)
            record.terms = record.terms or record.offered[0]
            record.placements, record.last_send, record.was_shown = (
                record.placements + 1,
                call,
                False,
            )
            if client_id is not None:
                record.client_id, self.by_client_id[client_id] = client_id, record

    def shown(self, report: mockex.Report) -> None:
        if record := self.by_order_id.get(report.order_id):
            record.was_shown = True

    def created(self, order: mockex.Order, cause: Call | None) -> None:
        record = cause.request if cause else self.by_client_id.get(order.client_id)
        if cause is None and (old_id := order.versions[0].replaces) in self.by_order_id:
            record = self.by_order_id[old_id]  # someone else has replaced it
        elif record is not None and record.legs:
            record = record.leg_for(order.terms)
        elif (
            cause is not None and cause is self._last_to_create
        ):  # a leg, or one more closing order
            named = self.by_client_id.get(order.client_id)
            record = named if named and not named.orders else self.own_order(order.terms)
        self._last_to_create = cause
        if record is not None:
            record.orders.append(order)
            self.by_order_id[order.id] = self.by_client_id[order.client_id] = record
