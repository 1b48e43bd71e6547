import socket
import threading
import time
from contextlib import contextmanager, suppress

import pytest

from orderproof.gateway import ConfigurationError
from orderproof.gateway.calls.transport import HttpTransport
from orderproof.gateway.ports import HttpRequest, NoReply, NotConnected
from orderproof.gateway.venues import Reference

SIGNED = HttpRequest("POST", "/orders?signature=hunter2", {"x-key": "hunter2"}, b"{}")


@contextmanager
def answering(talk):
    """A server that answers each connection with `talk`. Yields a transport and the requests."""
    requests = []

    def serve():
        with suppress(OSError):
            while True:
                with listener.accept()[0] as connection:
                    request = b""  # to its end, as closing on unread bytes resets the connection
                    while not request.endswith(SIGNED.body) and (more := connection.recv(65536)):
                        request += more
                    requests.append(request)
                    talk(connection)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        transport = HttpTransport(f"http://127.0.0.1:{listener.getsockname()[1]}")
        yield transport, requests
        transport.close()


def drip(start):
    def talk(connection):
        connection.sendall(start)
        for _ in range(600):
            connection.sendall(b"x")
            time.sleep(0.05)

    return talk


def flood(connection):
    connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
    for _ in range(200):
        connection.sendall(b"x" * 2**20)


def test_a_refused_connection_provably_never_left():
    with socket.socket() as closed, pytest.raises(NotConnected) as error:
        closed.bind(("127.0.0.1", 0))
        HttpTransport(f"http://127.0.0.1:{closed.getsockname()[1]}").send(SIGNED, 5)
    assert "hunter2" not in str(error.value) + repr(SIGNED)


@pytest.mark.parametrize(
    "talk",
    [
        lambda connection: None,
        lambda connection: connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{"),
        lambda connection: connection.sendall(b"not http at all\r\n\r\n"),
        drip(b"HTTP/1.1 200 OK\r\n\r\n"),
        drip(b"HTTP/1.1 200 OK\r\nX-Slow: "),
    ],
    ids=["hung up", "cut off", "not http", "dripping body", "dripping headers"],
)
def test_a_request_that_arrived_is_unclear_and_is_not_retried(talk):
    with answering(talk) as (transport, requests), pytest.raises(NoReply):
        transport.send(SIGNED, 1)
    assert len(requests) == 1


def test_no_signature_reaches_urllib3s_log(caplog):
    odd = b"HTTP/1.1 200 OK\r\nno colon here\r\nContent-Length: 0\r\n\r\n"
    with caplog.at_level("DEBUG"), answering(lambda line: line.sendall(odd)) as (transport, _):
        transport.send(SIGNED, 5)
    assert "signature=hidden" in caplog.text and "hunter2" not in caplog.text


def test_a_huge_reply_is_refused():
    with answering(flood) as (transport, _), pytest.raises(NoReply, match="too large"):
        transport.send(SIGNED, 60)


def test_a_redirect_is_not_followed():
    moved = b"HTTP/1.1 307 Moved\r\nLocation: /elsewhere\r\nContent-Length: 0\r\n\r\n"
    with answering(lambda connection: connection.sendall(moved)) as (transport, requests):
        reply = transport.send(SIGNED, 5)
    assert (reply.status, reply.headers["location"], len(requests)) == (307, "/elsewhere", 1)


@pytest.mark.parametrize(
    ("url", "allow_remote", "cause"),
    [
        ("https://venue.example", False, "allow_remote"),
        ("http://127.0.0.1.venue.example", False, "allow_remote"),
        ("http://venue.example", True, "https"),
        ("http://user:hunter2@127.0.0.1", False, "scheme, host and port"),
        ("127.0.0.1:8400", False, "scheme, host and port"),
        ("http://127.0.0.1:8400/v2", False, "no path"),
    ],
)
def test_only_loopback_is_allowed_unless_told_and_then_only_https(url, allow_remote, cause):
    with pytest.raises(ConfigurationError, match=cause) as error:
        Reference(url, allow_remote=allow_remote)
    assert "hunter2" not in str(error.value)
