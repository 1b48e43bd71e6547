"""The exchange over HTTP, on loopback only."""

import threading
import time
from collections.abc import Callable, Collection
from http.server import BaseHTTPRequestHandler, HTTPServer, ThreadingHTTPServer
from typing import Any

from orderproof.mockex.calls import Request, Response
from orderproof.mockex.dialects import Dialect

HOST = "127.0.0.1"
MAX_BODY_BYTES = 64 * 1024
IDLE_SECONDS = 60

Responder = Callable[[Request], Response | None]  # None hangs up without a reply


class RealClock:
    def __init__(self) -> None:
        self.lock = threading.RLock()

    def now(self) -> float:
        return time.time()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def call_later(self, seconds: float, callback: Callable[[], object]) -> None:
        def run() -> None:
            self.sleep(seconds)
            with self.lock:
                callback()

        threading.Thread(target=run, daemon=True).start()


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


def url_of(server: HTTPServer) -> str:
    return f"http://{HOST}:{server.server_port}"


def handler_for(respond: Responder) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        timeout = IDLE_SECONDS
        disable_nagle_algorithm = True

        def answer(self) -> None:
            length = self.headers.get("content-length", "0")
            if "transfer-encoding" in self.headers or not length.isdecimal():
                self.send_error(411, "send a Content-Length")
            elif len(length) > 9 or int(length) > MAX_BODY_BYTES:
                self.send_error(413, f"a body may have {MAX_BODY_BYTES} bytes")
            else:
                headers = {name.lower(): value for name, value in self.headers.items()}
                body = self.rfile.read(int(length))
                self.reply(respond(Request(self.command, self.path, headers, body)))

        do_GET = do_POST = do_DELETE = do_PUT = do_PATCH = answer

        def reply(self, response: Response | None) -> None:
            if response is None:
                self.close_connection = True
                return
            status, headers, body = response
            self.send_response_only(status)
            standard = {"date": self.date_time_string(), "content-length": str(len(body))}
            for name, value in (standard | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def handle(self) -> None:
            try:
                super().handle()
            except ConnectionError:  # clients get killed here all day
                self.close_connection = True

        def log_message(self, format: str, *args: Any) -> None:
            pass

    return Handler
