"""Gets one admitted order to the venue at most once.

Each send goes: commit, log, check the switch, the cooldown and the deadline, transport.

    the answer          did it act?   then
    found               yes           record it
    refused             no            REJECTED; after an unclear send, look up instead
    refused by a filter no            read the rules; if the tick has changed, send on the new one
    duplicate           earlier       journal the proof, look up, never send again
    rate limited        no            wait, then send the same ID
    not connected       no            back off, then send the same ID
    timestamp refused   no            take the venue's time, back off, then send the same ID
    anything else       maybe         UNKNOWN; look up; resend only where repeats are always refused
"""

from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from orderproof.gateway.calls.client import Client
from orderproof.gateway.calls.client import Reader as ReplyReader
from orderproof.gateway.calls.cooldown import Cooldown, longer
from orderproof.gateway.ports import Clock, HttpRequest, Lock
from orderproof.gateway.reads.evidence import MISSES_NEEDED, Evidence
from orderproof.gateway.reads.reading import Reader
from orderproof.gateway.reads.rule_book import RuleBook
from orderproof.gateway.store.book import Book
from orderproof.gateway.store.log import Log
from orderproof.gateway.store.switch import Switch
from orderproof.gateway.values.order import Order
from orderproof.gateway.values.policy import Policy
from orderproof.gateway.values.states import State
from orderproof.gateway.venues.base import Answer, Outcome, Repeats, Venue

LOOKUP_DELAYS_SECONDS = (0, 1, 2, 4, 8)


@dataclass
class Sender:
    venue: Venue
    policy: Policy
    client: Client
    cooldown: Cooldown
    reader: Reader
    rule_book: RuleBook
    book: Book
    evidence: Evidence
    switch: Switch
    log: Log
    clock: Clock
    lock: Lock

    def send(self, order: Order, deadline: float) -> None:
        try:
            reason = self._send_and_resend(order, deadline)
        except BaseException:
            with self.lock:
                self._doubt(order, "interrupted")
                self._stop_sending(order)
            raise
        with self.lock:
            order = self.book.current(order)
            if order.state is State.SUBMITTING:
                self._never_acted(order, State.NOT_PLACED, reason)
            elif order.state is State.UNKNOWN:
                self.evidence.judge_absence(order)
            self._stop_sending(order)
            unshown = self._unshown_relatives(order)
        self.reader.look_up(unshown, deadline)
        if order.amends and unshown and self.book.current(unshown[0]).filled:
            self.reader.look_up([order], deadline)  # the venue may have taken that off its size

    def _linked(self, order: Order) -> HttpRequest:
        with self.lock:
            if order.amends:
                return self.venue.amend(self._amended_by(order), order)
            return self.venue.place_group(order, self.book.legs(order))

    def _reader_for(self, order: Order) -> ReplyReader:
        if not order.amends:
            return partial(self.venue.read_placement, order=order)
        with self.lock:
            return partial(self.venue.read_amendment, old=self._amended_by(order), new=order)

    def _amended_by(self, heir: Order) -> Order:
        old = self.book.find(heir.replaces or "")
        assert old is not None
        return old

    def _unshown_relatives(self, order: Order) -> list[Order]:
        """Those that the send has changed, or may have, with no word of them."""
        if order.amends:
            old = self._amended_by(order)
            return [old] if old.needs_reading else []
        legs = self.book.legs(order) if order.acknowledged else []
        return [leg for leg in legs if leg.venue_order_id is None]

    def _send_and_resend(self, order: Order, deadline: float) -> str:
        """Returns why the sending ended."""
        backoff = 0.0
        while True:
            self.log.require(
                "send",
                request_id=order.request_id,
                client_order_id=order.client_order_id,
                attempt=order.sends,
            )
            request = self._linked(order) if order.is_linked else self.venue.place(order)
            if obstacle := self._wait_until_clear(order, request.weight, deadline):
                return obstacle
            answer = self.client.call_now(request, self._reader_for(order))
            is_mended = answer.outcome is Outcome.REFUSED and self._mend(order, answer, deadline)
            if not is_mended:
                with self.lock:
                    answer = self.reader.take("place", answer, order)
                    self._record(order, answer)
                backoff = longer(backoff)
                if not self._prepare_resend(order, answer.outcome, backoff, deadline):
                    return answer.detail
            with self.lock:
                order = self.book.current(order)
                order = replace(order, sends=order.sends + 1)
                for leg in self.book.legs(order):  # which that commit takes along
                    self.book.learn(replace(leg, sends=order.sends))
                self.book.commit([order])

    def _mend(self, order: Order, answer: Answer, deadline: float) -> bool:
        """A refusal may mean new rules. Returns whether those gave the order a price to try."""
        if not answer.broke_a_rule or answer.reports:
            return False
        self.rule_book.read(order.symbol, 0, deadline)
        rules = self.rule_book.known[order.symbol]
        with self.lock:
            order = self.book.current(order)
            if order.state is not State.SUBMITTING or order.sends >= self.policy.max_sends:
                return False
            group = [order, *self.book.legs(order)]
            mended = [rules.on_the_tick(each.as_asked) for each in group]
            if mended == group or any(rules.breach(e, self.client.venue_time()) for e in mended):
                return False
            for each in mended:
                self.book.learn(each)
            self.reader.take("place", answer, order)
        return True

    def _wait_until_clear(self, order: Order, weight: int, deadline: float) -> str | None:
        """What stops this send. The checks come last, so that nothing slow stands after them."""
        orders = 1 + len(order.legs)
        while True:
            if not order.reduce_only and self.switch.is_on():
                return "kill_switch"
            latest = self.book.unfinished.get(order.request_id)  # one atomic read needs no lock
            if latest is None or latest.acknowledged or latest.cancel_wanted:
                return "canceled"
            now = self.clock.monotonic()
            if now > deadline:
                return "deadline"
            if barred := self.book.account.barred:
                return next(iter(barred))
            turn_at = now + self.client.order_pacer.wait_for(orders, now)
            clear_at = max(self.cooldown.sends_from, turn_at)
            if clear_at > deadline:
                return "cooldown"
            if clear_at > now:
                self.clock.sleep(clear_at - now)
            elif wait := self.client.pacer.take(weight, now) or self.client.order_pacer.take(
                orders, now
            ):
                self.clock.sleep(wait)
            else:
                return None

    def _record(self, order: Order, answer: Answer) -> None:
        order = self.book.current(order)
        if answer.outcome is Outcome.REFUSED and order.state is State.SUBMITTING:
            self._never_acted(replace(order, message=answer.message), State.REJECTED, answer.detail)
        elif answer.outcome in (Outcome.UNCLEAR, Outcome.DUPLICATE):
            if answer.outcome is Outcome.DUPLICATE and order.state is State.SUBMITTING:
                sign = f"request {order.request_id!r} was at the venue before we sent it"
                self.evidence.strangers.other_writer(order.client_order_id, sign)
            self._doubt(order, answer.detail)
            if answer.outcome is Outcome.DUPLICATE and not order.acknowledged:
                self.evidence.acknowledge(self.book.current(order))
        self.book.try_save()

    def _prepare_resend(
        self, order: Order, outcome: Outcome, backoff: float, deadline: float
    ) -> bool:
        """Wait or look up, as the outcome demands. Returns whether another send is safe."""
        sends_left = order.sends < self.policy.max_sends
        if outcome in (Outcome.RATE_LIMITED, Outcome.NOT_CONNECTED, Outcome.EXPIRED):
            return sends_left and self._back_off(backoff, deadline)
        refuses_repeats = self.venue.refuses_repeats is Repeats.FOR_EVER
        may_resend = outcome is Outcome.UNCLEAR and refuses_repeats and sends_left
        return self._search(order, may_resend, deadline)

    def _back_off(self, seconds: float, deadline: float) -> bool:
        now = self.clock.monotonic()
        wake_at = max(now + seconds, self.cooldown.sends_from)
        if wake_at > deadline:
            return False
        self.clock.sleep(wake_at - now)
        return True

    def _search(self, order: Order, may_resend: bool, deadline: float) -> bool:
        for delay in LOOKUP_DELAYS_SECONDS:
            if not self._is_unfound(order):
                return False
            if delay:
                self.clock.sleep(delay)
            self.reader.look_up([order], deadline)
            with self.lock:
                if not self._is_unfound(order):
                    return False
                misses = self.book.watches[order.request_id].misses
                if may_resend and misses >= MISSES_NEEDED and self.clock.monotonic() <= deadline:
                    return True
                if self.evidence.is_absent(order):
                    return False
        return False

    def _is_unfound(self, order: Order) -> bool:
        latest = self.book.unfinished.get(order.request_id)
        return latest is not None and latest.venue_order_id is None and latest.dispute is None

    def _doubt(self, order: Order, reason: str) -> None:
        order = self.book.current(order)
        if not order.acknowledged and not order.final:
            self.book.learn(replace(order, state=State.UNKNOWN, reason=reason))
            self.book.watches[order.request_id].restart(self.clock.monotonic())

    def _never_acted(self, order: Order, state: State, reason: str) -> None:
        self.book.learn(replace(order, state=state, reason=reason, may_exist=False, final=True))

    def _stop_sending(self, order: Order) -> None:
        if watch := self.book.watches.get(order.request_id):
            watch.sending = False
        for leg in self.book.legs(order):  # they went in its call, and so share its fate
            if watch := self.book.watches.get(leg.request_id):
                watch.sending = False
            first = self.book.current(order)
            if leg.state is State.SUBMITTING and first.may_exist:
                self._doubt(leg, first.reason or "not_shown")
            elif leg.state is State.SUBMITTING:
                self._never_acted(leg, first.state, first.reason or "")
        self.book.try_save()
