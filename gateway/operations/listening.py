"""Keeps the venue's stream of our orders open, and says when it can be trusted.

No venue replays what a stream has missed. So it counts as healthy only from the moment that the
venue accepts it, and polls slow down only once they have read every order since. It is opened anew

    when it is cut or closed;
    when the key with which it was opened has expired;
    when a ping gets no answer, as behind a dead router;
    when a call has shown a change and no event follows, though pings are answered.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from orderproof.gateway.calls import stopping
from orderproof.gateway.calls.client import Client
from orderproof.gateway.calls.cooldown import Cooldown
from orderproof.gateway.calls.websocket import StreamEnded, WebSocket
from orderproof.gateway.orders.reconciliation import Reconciler
from orderproof.gateway.ports import Clock, Socket
from orderproof.gateway.store.log import Log
from orderproof.gateway.values.errors import JournalError
from orderproof.gateway.venues.base import UNREADABLE, NoCredential, Venue

PING_SECONDS = 15  # of quiet before one is sent
ANSWER_SECONDS = 10  # for a ping, for the opening, and for the event that a call's news should have
LONGEST_WAIT_SECONDS = 30  # between two openings
KEY_SECONDS = 600  # between two renewals of a key, which lasts an hour
DOWN_SECONDS = 60  # after which a person is told


@dataclass
class Listener:
    """For one thread, which calls `listen` again and again."""

    venue: Venue
    client: Client
    cooldown: Cooldown
    reconciler: Reconciler
    log: Log
    clock: Clock
    connect: Callable[[str, float], Socket]
    receive: Callable[[bytes], None]
    on_healthy: Callable[[], None] = lambda: None
    _socket: WebSocket | None = None
    _greetings: list[bytes] = field(default_factory=list)  # that the venue has yet to accept
    _is_greeting: bool = False
    _key: str | None = field(default=None, repr=False)
    _keyed_at: float = 0.0
    _opened_at: float = 0.0
    _heard_at: float = 0.0
    _pinged_at: float | None = None
    _next_opening_at: float = -math.inf
    _wait_seconds: float = 0.0
    _down_since: float | None = None
    _has_alerted: bool = False

    def listen(self, seconds: float) -> None:
        """Do what is due, and wait for at most that long."""
        try:
            if self._socket is not None:
                self._hear(self._socket, seconds)
            elif (wait := self._wait_to_open()) > 0:
                self.clock.sleep(min(wait, seconds))
            else:
                self._open()
        except (StreamEnded, NoCredential) as error:
            self.lose(str(error))
        except OSError as error:
            self.lose(f"the socket failed ({type(error).__name__})")

    def interrupt(self) -> None:
        """From another thread, so that a `listen` that is to be the last need not be waited out."""
        if socket := self._socket:
            socket.interrupt()

    def close(self) -> None:
        self.reconciler.streaming_since = None
        if self._socket is not None:
            self._socket.close()
            self._socket = None

    def lose(self, why: str) -> None:
        now, since = self.clock.monotonic(), self.reconciler.streaming_since
        self.close()
        if stopping.is_asked():
            return
        if since is not None and now > since + LONGEST_WAIT_SECONDS:
            self._wait_seconds = 0.0  # it had lasted, so this is no quarrel with the venue
        self._next_opening_at = now + self._wait_seconds
        self._wait_seconds = min(2 * self._wait_seconds or 1, LONGEST_WAIT_SECONDS)
        if self._down_since is None:
            self._down_since = now
            self.log.write("stream_lost", why=why)
        elif now >= self._down_since + DOWN_SECONDS and not self._has_alerted:
            self._has_alerted = True
            self.log.alert("stream_down", f"no stream for a minute, so polls do its work: {why}")
        self.log.deliver()

    def _wait_to_open(self) -> float:
        waits = self._next_opening_at, self.cooldown.until, self.cooldown.firewall_until
        return max(waits) - self.clock.monotonic()

    def _open(self) -> None:
        self._key = self._ask_for_a_key()
        if self._key is None:
            opening = self.venue.stream(self.client.venue_time())
        else:
            opening = self.venue.keyed_stream(self._key)
        if opening is None:
            self._next_opening_at = math.inf
            return
        self._socket = WebSocket(self.connect(opening.url, ANSWER_SECONDS))
        self._greetings, self._is_greeting = list(opening.greetings), False
        self._opened_at, self._pinged_at = self.clock.monotonic(), None
        self._socket.open(opening.url, opening.headers)

    def _ask_for_a_key(self) -> str | None:
        if (request := self.venue.stream_key()) is None:
            return None
        self._keyed_at = now = self.clock.monotonic()
        answer = self.client.call(request, self.venue.read_stream_key, now)
        if answer.stream_key is None:
            raise StreamEnded(f"the venue gave no key for it ({answer.detail})")
        return answer.stream_key

    def _hear(self, socket: WebSocket, seconds: float) -> None:
        messages = socket.receive(seconds)
        if messages is not None:
            self._heard_at, self._pinged_at = self.clock.monotonic(), None
        for message in messages or ():
            if not (self._greetings and self._answers_greeting(message)):
                self._hand_on(message)
        if self.reconciler.streaming_since is not None:
            self._check_health(socket, is_quiet=messages is None)
        elif socket.is_open and not self._greetings:
            self._become_healthy()
        elif self.clock.monotonic() > self._opened_at + ANSWER_SECONDS:
            raise StreamEnded("the venue did not accept it in time")
        elif socket.is_open and not self._is_greeting:
            self._is_greeting = True
            socket.send(self._greetings[0])

    def _hand_on(self, message: bytes) -> None:
        with suppress(JournalError):  # what it told is kept, and the runner alerts on the disk
            self.receive(message)

    def _answers_greeting(self, message: bytes) -> bool:
        try:
            is_accepted = self.venue.read_greeting(message)
        except UNREADABLE:
            return False
        if is_accepted is False:
            raise StreamEnded("the venue refused the subscription")
        if is_accepted:
            self._greetings, self._is_greeting = self._greetings[1:], False
        return bool(is_accepted)

    def _become_healthy(self) -> None:
        self.reconciler.streaming_since = self.clock.monotonic()
        self._down_since, self._has_alerted = None, False
        self.log.write("stream_opened")
        self.on_healthy()

    def _check_health(self, socket: WebSocket, *, is_quiet: bool) -> None:
        now, untold_since = self.clock.monotonic(), self.reconciler.reader.untold_since
        is_checked = self.reconciler.has_read_since_gap
        if is_quiet and is_checked and untold_since and now > untold_since + ANSWER_SECONDS:
            raise StreamEnded("it did not tell of a change that a call has shown")
        if self._key and now > self._keyed_at + KEY_SECONDS and self._ask_for_a_key() != self._key:
            raise StreamEnded("its key has expired")
        if self._pinged_at is not None and now > self._pinged_at + ANSWER_SECONDS:
            raise StreamEnded("a ping got no answer")
        if self._pinged_at is None and now >= self._heard_at + PING_SECONDS:
            self._pinged_at = now
            socket.ping()
