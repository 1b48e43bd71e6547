"""`orderproof serve`"""

from contextlib import suppress

from orderproof.cli.status import HELD
from orderproof.mockex import DIALECTS, Request, Response
from orderproof.mockex.server import HOST, ExchangeServer, url_of
from orderproof.models import CannotJudge
from orderproof.models.story import printable


def run(venue: str, port: int) -> int:
    if venue not in DIALECTS:
        raise CannotJudge(f"there is no venue {venue!r}; choose from {', '.join(DIALECTS)}")
    try:
        server = ExchangeServer(DIALECTS[venue], port, _print_call)
    except OSError as error:
        raise CannotJudge(f"cannot listen on {HOST}:{port}: {error.strerror}") from None
    with server, suppress(KeyboardInterrupt):
        print(f"Serving {venue} at {url_of(server)}; Ctrl-C stops it.", flush=True)
        server.serve_forever()
    return HELD


def _print_call(request: Request, response: Response) -> None:
    path = request.target.partition("?")[0]
    print(printable(f"{request.method} {path} -> {response[0]}"), flush=True)
