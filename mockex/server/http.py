"""HTTP over real sockets, on loopback only."""

from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from orderproof.mockex.calls import Request, Response

HOST = "127.0.0.1"
MAX_BODY_BYTES = 64 * 1024
IDLE_SECONDS = 60

Responder = Callable[[Request], Response | None]  # None hangs up without a reply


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
