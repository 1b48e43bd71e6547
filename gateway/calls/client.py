"""Makes one call to the venue, and turns whatever comes back into an answer."""

from collections.abc import Callable

from orderproof.gateway.calls.cooldown import Cooldown, longer
from orderproof.gateway.calls.pacing import Pacer
from orderproof.gateway.ports import HttpReply, HttpRequest, NoReply, NotConnected, Ports
from orderproof.gateway.values.bounds import LONGEST_HINT_SECONDS, MAX_CLOCK_ERROR_SECONDS
from orderproof.gateway.venues.base import UNREADABLE, Answer, Outcome, Venue
from orderproof.gateway.venues.retry_after import http_timestamp

RATE_LIMIT_STATUSES = (418, 429)
HINT_STATUSES = (*RATE_LIMIT_STATUSES, 503)
CLOCK_SAMPLE_SECONDS = 2  # a slower reply says too little about the venue's clock

HELD_BACK = "cooldown"  # the detail of an answer to a call that was never made

Reader = Callable[[HttpReply], Answer]


class Client:
    def __init__(self, venue: Venue, ports: Ports, cooldown: Cooldown, timeout_seconds: float):
        self._venue = venue
        self._clock = ports.clock
        self._transport = ports.transport
        self._cooldown = cooldown
        self._timeout_seconds = timeout_seconds
        self._backoff_seconds = 0.0  # the last wait that we chose ourselves, while limited
        self._venue_ahead_seconds = 0.0
        self.pacer = Pacer(venue.rates)

    def venue_time(self) -> float:
        """Never ahead of the venue's clock, once that has been seen."""
        return self._clock.time() + self._venue_ahead_seconds

    def call(self, request: HttpRequest, read: Reader, give_up_at: float) -> Answer:
        """Call once the cooldown and the pace allow. A refused timestamp gets one more try."""
        answer = self._call_in_turn(request, read, give_up_at)
        if answer.outcome is Outcome.EXPIRED:
            answer = self._call_in_turn(request, read, give_up_at)
        return answer

    def call_now(self, request: HttpRequest, read: Reader) -> Answer:
        begun = self._clock.monotonic()
        request = self._venue.authorize(request, self.venue_time())
        try:
            reply = self._transport.send(request, self._timeout_seconds)
        except NotConnected:
            return Answer(Outcome.NOT_CONNECTED, detail="not_connected")
        except NoReply:
            return Answer(Outcome.UNCLEAR, detail="no_reply")
        self._heed(reply)
        if reply.status in RATE_LIMIT_STATUSES:
            return Answer(Outcome.RATE_LIMITED, detail="rate_limited")
        try:
            answer = read(reply)
        except UNREADABLE:
            return Answer(Outcome.UNCLEAR, detail=f"unreadable_{reply.status}")
        if self._venue.follows_its_clock:
            self._read_the_clock(reply, answer, self._clock.monotonic() - begun)
        answer.begun, answer.size_bytes = begun, len(reply.body)
        return answer

    def _call_in_turn(self, request: HttpRequest, read: Reader, give_up_at: float) -> Answer:
        while self._cooldown.wait_out(give_up_at):
            wait = self.pacer.take(request.weight, self._clock.monotonic())
            if not wait:
                return self.call_now(request, read)
            self._clock.sleep(wait)
        return Answer(Outcome.RATE_LIMITED, detail=HELD_BACK)

    def _heed(self, reply: HttpReply) -> None:
        seconds = None
        if reply.status in HINT_STATUSES:
            seconds = self._venue.wait_seconds(reply, self.venue_time())
        if seconds is not None and seconds > LONGEST_HINT_SECONDS:
            seconds = None  # such as a timestamp in place of a length, which would bind for years
        if reply.status not in RATE_LIMIT_STATUSES:
            self._backoff_seconds = 0.0
        elif seconds is None:
            seconds = self._backoff_seconds = longer(self._backoff_seconds)
        if seconds is not None:
            self._cooldown.extend(seconds)

    def _read_the_clock(self, reply: HttpReply, answer: Answer, took_seconds: float) -> None:
        dated = http_timestamp(reply.headers.get("date", ""))
        if dated is None or abs(dated - self._clock.time()) > MAX_CLOCK_ERROR_SECONDS:
            return
        answer.dated = dated
        if took_seconds <= CLOCK_SAMPLE_SECONDS or answer.outcome is Outcome.EXPIRED:
            self._venue_ahead_seconds = dated - self._clock.time()
