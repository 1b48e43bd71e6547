"""HTTP with one attempt, no redirects, and a bound on the reply's size and total time."""

import http.client
import io
import logging
import re
import socket
import time
from contextvars import ContextVar
from typing import Any

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import ConnectTimeoutError, HTTPError

from orderproof.gateway.calls import stopping
from orderproof.gateway.ports import HttpReply, HttpRequest, NoReply, NotConnected
from orderproof.gateway.values.bounds import MAX_REPLY_BYTES

_KEPT_CONNECTIONS = 16

_deadline: ContextVar[float] = ContextVar("deadline")


def _without_signatures(record: logging.LogRecord) -> bool:
    """urllib3 logs URLs, and Binance's are signed."""
    message = record.getMessage()
    if "signature=" in message:
        record.msg, record.args = re.sub(r"signature=\w+", "signature=hidden", message), None
    return True


for _name in ("urllib3.connection", "urllib3.connectionpool"):
    logging.getLogger(_name).addFilter(_without_signatures)


class HttpTransport:
    def __init__(self, url: str) -> None:
        self._pool = urllib3.connection_from_url(url, maxsize=_KEPT_CONNECTIONS)
        self._pool.ConnectionCls = _Secure if self._pool.scheme == "https" else _Plain

    def send(self, request: HttpRequest, timeout_seconds: float) -> HttpReply:
        if stopping.is_asked():
            raise NotConnected("stopping")
        _deadline.set(time.monotonic() + timeout_seconds)
        # `from None`, and the type's name alone: urllib3's messages quote the signed query.
        try:
            return self._exchange(request, timeout_seconds)
        except ConnectTimeoutError as error:  # refused and unresolved are subclasses
            raise NotConnected(type(error).__name__) from None
        except (HTTPError, OSError, ValueError, http.client.HTTPException) as error:
            raise NoReply(type(error).__name__) from None

    def close(self) -> None:
        self._pool.close()

    def _exchange(self, request: HttpRequest, timeout_seconds: float) -> HttpReply:
        response = self._pool.urlopen(
            request.method,
            request.target,
            body=request.body or None,
            headers=request.headers,
            retries=False,
            redirect=False,
            timeout=urllib3.Timeout(total=timeout_seconds),
            preload_content=False,
            decode_content=False,
        )
        body = bytearray()
        for chunk in response.stream(decode_content=False):
            body += chunk
            if len(body) > MAX_REPLY_BYTES:
                response.close()
                response.release_conn()
                raise NoReply("the reply is too large")
        response.release_conn()
        headers = {name.lower(): value for name, value in response.headers.itermerged()}
        return HttpReply(response.status, headers, bytes(body))


class _DeadlineReader(io.RawIOBase):
    """A socket's timeout restarts with every byte; this one counts down across them."""

    def __init__(self, sock: socket.socket, raw: io.RawIOBase) -> None:
        self._sock = sock
        self._raw = raw

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        remaining = _deadline.get() - time.monotonic()
        if remaining <= 0:
            raise TimeoutError
        self._sock.settimeout(remaining)
        return self._raw.readinto(buffer)

    def close(self) -> None:
        self._raw.close()
        super().close()


class _Response(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(sock, *args, **kwargs)
        self.fp = io.BufferedReader(_DeadlineReader(sock, self.fp.detach()))


class _Plain(HTTPConnection):
    response_class = _Response


class _Secure(HTTPSConnection):
    response_class = _Response
