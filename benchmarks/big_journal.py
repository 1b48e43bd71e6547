"""What a million ended orders in the journal cost, against a hundred thousand."""

import multiprocessing
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from statistics import median

from msgspec.structs import replace
from speed_of_submit import serving
from yardstick import Row, peak_megabytes

from orderproof.gateway import Gateway, Limits, Order, OrderRequest, State, Trade
from orderproof.gateway.store.folder import Folder
from orderproof.gateway.store.journal import Journal
from orderproof.gateway.values.identity import Identity
from orderproof.gateway.venues import Reference

SIZES = {"small": 100_000, "large": 1_000_000}
ROUNDS = 5
LIMITS = Limits(symbols={"DEMO-USD"}, max_quantity=9, max_notional=999, max_position=10**6)
_PER_COMMIT = 50_000


def _open(folder: Path, url: str) -> Gateway:
    return Gateway.open(folder, venue=Reference(url), limits=LIMITS, prefix=folder.name)


def fill(folder: Path, url: str, size: int) -> None:
    _open(folder, url).close()
    identity = Identity("reference", folder.name, Reference.max_client_id_length)
    two, price = Decimal(2), Decimal("187.25")
    ended = Order(
        request_id="", client_order_id="", symbol="DEMO-USD", side="buy", quantity=two,
        time_in_force="day", limit_price=price, state=State.FILLED, filled=two,
        average_price=price, trades=(Trade("123456", two, price),), venue_order_id="123456",
        sends=1, sent_at=time.time(), acknowledged=True, final=True,
    )  # fmt: skip
    with closing(Journal(Folder(folder).connect, {})) as journal:
        for first in range(0, size, _PER_COMMIT):
            names = (f"signal-{number}" for number in range(first, first + _PER_COMMIT))
            orders = [
                replace(ended, request_id=name, client_order_id=identity.client_order_id(name))
                for name in names
            ]
            journal.write(orders, journal.account)


def measure(folder: Path, url: str, round_number: int) -> dict[str, list[float]]:
    samples = defaultdict(list)

    def timed(name: str, action: Callable[..., object], *arguments: object) -> object:
        began = time.perf_counter()
        result = action(*arguments)
        samples[name].append((time.perf_counter() - began) * 1000)
        return result

    for _ in range(10):
        timed("Opening", _open, folder, url).close()
    with _open(folder, url) as gateway:
        assert gateway.reconcile().clean and gateway.order("signal-99999").filled == 2
        terms = {"symbol": "DEMO-USD", "side": "buy", "quantity": 2, "limit_price": 9}
        for number in range(100):
            name = f"signal-{number * 997}-{round_number}"  # all over the index
            assert timed("submit", gateway.submit, OrderRequest(request_id=name, **terms)).sends
            assert timed("poll", gateway.poll)
            gateway.cancel(name)
    return samples | {"Peak memory": [peak_megabytes()]}


def main() -> None:
    samples: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in SIZES}
    # A fresh process for each task, so that one's memory is not another's.
    pool = multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1)
    with serving("reference") as url, tempfile.TemporaryDirectory(dir=".") as root, pool:
        folders = {name: Path(root, f"{name}x") for name in SIZES}  # which is a prefix too
        for name, size in SIZES.items():
            pool.apply(fill, (folders[name], url, size))
        for number in range(ROUNDS):
            for name, folder in folders.items():
                for what, more in pool.apply(measure, (folder, url, number)).items():
                    samples[name][what] += more
    for what in samples["small"]:
        small, large = (median(samples[name][what]) for name in SIZES)
        unit = "MB" if "memory" in what else "ms"
        detail = f"{large:.2f} {unit} and {small:.2f} {unit}"
        print(Row(what, large / small, at_most=1.5, detail=detail))


if __name__ == "__main__":
    main()
