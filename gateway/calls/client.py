"""Makes one call to the venue, and turns whatever comes back into an answer."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from orderproof.gateway.calls.access import Access
from orderproof.gateway.calls.cooldown import Cooldown, longer
from orderproof.gateway.calls.pacing import Pacer
from orderproof.gateway.ports import HttpReply, HttpRequest, NoReply, NotConnected, Ports
from orderproof.gateway.values.bounds import (
    LONGEST_HINT_SECONDS,
    MAX_CLOCK_ERROR_SECONDS,
    MAX_MESSAGE_LENGTH,
)
from orderproof.gateway.venues.base import UNREADABLE, Answer, Denial, NoCredential, Outcome, Venue
from orderproof.gateway.venues.retry_after import http_timestamp

RATE_LIMIT_STATUSES = (418, 429)
HINT_STATUSES = (*RATE_LIMIT_STATUSES, 503)
CLOCK_SAMPLE_SECONDS = 2  # a slower reply says too little about the venue's clock

HELD_BACK = "cooldown"  # the detail of an answer to a call that was never made
_SUCCESSES = (Outcome.FOUND, Outcome.MISSING, Outcome.ACCEPTED)
_SHORTEST_SECRET = 6

Reader = Callable[[HttpReply], Answer]


class Client:
    def __init__(
        self, venue: Venue, ports: Ports, cooldown: Cooldown, access: Access, timeout_seconds: float
    ):
        self._venue = venue
        self._clock = ports.clock
        self._transport = ports.transport
        self._cooldown = cooldown
        self._access = access
        self._timeout_seconds = timeout_seconds
        self._backoff_seconds = 0.0  # the last wait that we chose ourselves, while limited
        self._venue_ahead_seconds = 0.0
        self.pacer = Pacer(venue.rates)
        self.order_pacer = Pacer(())  # the venue tells its rates with the rules
        self.used_share = 0.0  # of the venue's rate, by every program at this address

    def venue_time(self) -> float:
        """Never ahead of the venue's clock, once that has been seen."""
        return self._clock.time() + self._venue_ahead_seconds

    def wall_time(self, venue_time: float) -> float:
        return venue_time - self._venue_ahead_seconds

    def call(
        self,
        request: HttpRequest,
        read: Reader,
        give_up_at: float,
        *,
        despite_firewall: bool = False,
    ) -> Answer:
        """Call once the cooldown and the pace allow. A refused timestamp gets one more try."""
        if self._clock.monotonic() < self._cooldown.firewall_until and not despite_firewall:
            return Answer(Outcome.RATE_LIMITED, detail=HELD_BACK)
        answer = self._call_in_turn(request, read, give_up_at)
        if answer.outcome is Outcome.EXPIRED:
            answer = self._call_in_turn(request, read, give_up_at)
        return answer

    def call_now(self, request: HttpRequest, read: Reader) -> Answer:
        begun = self._clock.monotonic()
        try:
            request = self._venue.authorize(request, self.venue_time())
        except NoCredential as error:
            self._access.deny(Denial("unauthorized", str(error)), "GET")
            return Answer(Outcome.NOT_CONNECTED, detail="unauthorized")
        try:
            reply = self._transport.send(request, self._timeout_seconds)
        except NotConnected:
            return Answer(Outcome.NOT_CONNECTED, detail="not_connected")
        except NoReply:
            return Answer(Outcome.UNCLEAR, detail="no_reply")
        if request.origin is not None:
            return self._read_elsewhere(reply, read)
        self._heed(reply)
        if reply.status in RATE_LIMIT_STATUSES:
            return Answer(Outcome.RATE_LIMITED, detail="rate_limited")
        if denial := self._venue.denial(reply):
            denial = replace(denial, message=self._kept(denial.message, request))
            self._access.deny(denial, request.method)
        try:
            answer = read(reply)
        except UNREADABLE:
            return Answer(Outcome.UNCLEAR, detail=f"unreadable_{reply.status}")
        if answer.message:
            answer.message = self._kept(answer.message, request)
        if answer.outcome in _SUCCESSES and not (denial or answer.is_public):
            self._access.grant(request.method)
        if self._venue.follows_its_clock:
            self._read_the_clock(reply, answer, self._clock.monotonic() - begun)
        answer.begun, answer.size_bytes = begun, len(reply.body)
        return answer

    def _read_elsewhere(self, reply: HttpReply, read: Reader) -> Answer:
        """Another host's limits and refusals say nothing of the one that takes our cancels."""
        try:
            return replace(read(reply), message=None)
        except UNREADABLE:
            return Answer(Outcome.UNCLEAR, detail=f"unreadable_{reply.status}")

    def _call_in_turn(self, request: HttpRequest, read: Reader, give_up_at: float) -> Answer:
        while self._cooldown.wait_out(give_up_at):
            is_cancel = request.method == "DELETE"  # which goes ahead of any read
            wait = self.pacer.take(request.weight, self._clock.monotonic(), urgent=is_cancel)
            if not wait:
                return self.call_now(request, read)
            self._clock.sleep(wait)
        return Answer(Outcome.RATE_LIMITED, detail=HELD_BACK)

    def _heed(self, reply: HttpReply) -> None:
        if (share := self._venue.used_share(reply)) is not None:
            self.used_share = share
        seconds = None
        if reply.status in HINT_STATUSES:
            seconds = self._venue.wait_seconds(reply, self.venue_time())
        if seconds is not None and seconds > LONGEST_HINT_SECONDS:
            seconds = None  # such as a timestamp in place of a length, which would bind for years
        if reply.status not in RATE_LIMIT_STATUSES:
            self._backoff_seconds = 0.0
        elif seconds is None:
            seconds = self._backoff_seconds = longer(self._backoff_seconds)
        if seconds is not None and self._venue.limits_placements_only(reply):
            self._cooldown.hold_placements(seconds)
        elif seconds is not None:
            self._cooldown.extend(seconds)

    def _read_the_clock(self, reply: HttpReply, answer: Answer, took_seconds: float) -> None:
        dated = http_timestamp(reply.headers.get("date", ""))
        if dated is None or abs(dated - self._clock.time()) > MAX_CLOCK_ERROR_SECONDS:
            return
        answer.dated = dated
        if took_seconds <= CLOCK_SAMPLE_SECONDS or answer.outcome is Outcome.EXPIRED:
            self._venue_ahead_seconds = dated - self._clock.time()

    def _kept(self, message: str, request: HttpRequest) -> str:
        """A venue's words as they may be logged: short, printable, and with no key in them."""
        sent = [value for name, value in request.headers.items() if name != "content-type"]
        secrets = [part for value in sent for part in re.split("[: ]", value)]
        secrets += self._venue.unsent_secrets()
        secrets += re.findall(r"signature=(\w+)", request.target)
        for secret in sorted(secrets, key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                message = message.replace(secret, "[hidden]")
        message = message[:MAX_MESSAGE_LENGTH]
        return "".join(each if each.isprintable() else " " for each in message)
