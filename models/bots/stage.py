"""What the steps do when the subject is a bot."""

from collections.abc import Sequence
from decimal import Decimal
from typing import TypeVar

from orderproof import mockex
from orderproof.models import steps
from orderproof.models.bots.adapter import Request, has
from orderproof.models.knowledge import RequestRecord
from orderproof.models.stage import Stage

_Choice = TypeVar("_Choice")


class BotStage(Stage):
    first_turn = 0  # among the adapter's declared symbols, prices and quantities

    def submit(self, step: steps.Submit) -> None:
        """Each request gets a price of its own, by which an order without a client ID is known."""
        adapter, number = self._world.subject.adapter, self.first_turn + len(self.submitted)

        def in_turn(declared: Sequence[_Choice], usual: _Choice) -> _Choice:
            return list(declared)[number % len(declared)] if declared else usual

        terms = mockex.Terms(
            in_turn(adapter.symbols, self.symbol("main")),
            step.side if step.side in adapter.sides else in_turn(adapter.sides, step.side),
            Decimal(in_turn(adapter.quantities, step.quantity)),
            Decimal(in_turn(adapter.prices, Decimal(step.price) + number)),
        )
        self.send_request(step, step.name, self.submitted.setdefault(step.name, terms))

    def poll(self, step: steps.Poll) -> None:
        if has(self._world.subject.adapter, "poll"):
            super().poll(step)
        else:
            self._world.process.run(step, lambda: None)  # it is started, at least

    def restart(self, step: steps.Restart) -> None:
        self._faults["restart_after_kill"] += 1
        self._world.process.kill()
        self._world.process.start(step)

    def pass_time(self, until: float) -> None:
        """A bot with threads or tasks of its own lives through the last minute of the wait."""
        process = self._world.process
        if process.life is not None and process.host.invoke("is_busy"):
            super().pass_time(until - 60)
            process.run(
                None, lambda: process.act("idle", None, lambda: process.host.invoke("idle", until))
            )
        super().pass_time(until)

    def symbol(self, role: steps.SymbolRole) -> str:
        return next(iter(self._world.subject.adapter.symbols), super().symbol(role))

    def _request(self, name: str, terms: mockex.Terms) -> Request:
        return request_of(name, terms)

    def _handle(self, record: RequestRecord) -> Request:
        return request_of(record.id, record.offered[0])


def request_of(name: str, terms: mockex.Terms) -> Request:
    # Bots put the ID into client order IDs, which take letters and digits.
    return Request(name.replace(" ", ""), terms.symbol, terms.side, terms.quantity, terms.price)
