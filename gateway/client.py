"""Makes one call to the venue, and turns whatever comes back into an answer."""

from collections.abc import Callable

from orderproof.gateway.cooldown import Cooldown, longer
from orderproof.gateway.ports import HttpReply, HttpRequest, NoReply, NotConnected, Ports
from orderproof.gateway.retry_after import retry_after_seconds
from orderproof.gateway.venues.base import UNREADABLE, Answer, Outcome

RATE_LIMIT_STATUSES = (418, 429)
HINT_STATUSES = (*RATE_LIMIT_STATUSES, 503)

Reader = Callable[[HttpReply], Answer]


class Client:
    def __init__(self, ports: Ports, cooldown: Cooldown, timeout_seconds: float) -> None:
        self._clock = ports.clock
        self._transport = ports.transport
        self._cooldown = cooldown
        self._timeout_seconds = timeout_seconds
        self._backoff_seconds = 0.0  # the last wait that we chose ourselves, while limited

    def call(self, request: HttpRequest, read: Reader, give_up_at: float) -> Answer:
        """Call once the cooldown is over."""
        if not self._cooldown.wait_out(give_up_at):
            return Answer(Outcome.RATE_LIMITED, detail="cooldown")
        return self.call_now(request, read)

    def call_now(self, request: HttpRequest, read: Reader) -> Answer:
        begun = self._clock.monotonic()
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
        answer.begun = begun
        return answer

    def _heed(self, reply: HttpReply) -> None:
        seconds = None
        if reply.status in HINT_STATUSES:
            seconds = retry_after_seconds(reply.headers, self._clock.time())
        if reply.status not in RATE_LIMIT_STATUSES:
            self._backoff_seconds = 0.0
        elif seconds is None:
            seconds = self._backoff_seconds = longer(self._backoff_seconds)
        if seconds is not None:
            self._cooldown.extend(seconds)
