"""A dialect behind a port."""

from collections.abc import Collection
from http.server import ThreadingHTTPServer

from orderproof.mockex.calls import Request, Response
from orderproof.mockex.dialects import Dialect
from orderproof.mockex.server.http import HOST, handler_for
from orderproof.mockex.server.real_clock import RealClock


class ExchangeServer(ThreadingHTTPServer):
    """A well-behaved venue on the real clock. Hold `lock` to touch `exchange` while it serves."""

    request_queue_size = 128

    def __init__(
        self,
        dialect: type[Dialect],
        port: int = 0,
        quirks: Collection[str] = (),
        clock: RealClock | None = None,
    ) -> None:
        self.clock = clock or RealClock()
        self.lock = self.clock.lock
        self.dialect = dialect(self.clock, quirks)
        self.exchange = self.dialect.exchange
        super().__init__((HOST, port), handler_for(lambda request: self.respond(request)))

    def respond(self, request: Request) -> Response | None:
        with self.lock:
            operation = self.dialect.parse(request)
            return self.dialect.render(operation, self.dialect.answer(operation))
