"""The gateway as users meet it: real files, real threads, real HTTP."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import apsw
import pytest

from orderproof import gateway as package
from orderproof.gateway import Gateway, Limits, OrderRequest, State
from orderproof.gateway.venues import Reference
from orderproof.mockex.server import url_of

LIMITS = Limits(symbols={"DEMO-USD"}, max_quantity=10, max_notional=1000, max_position=10)


def buy(name, quantity="2"):
    return OrderRequest(
        request_id=name, symbol="DEMO-USD", side="buy", quantity=quantity, limit_price="100"
    )


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "deep" / "state"


@pytest.fixture
def opened(server, folder):
    def opened(**options):
        return Gateway.open(folder, venue=Reference(url_of(server)), limits=LIMITS, **options)

    return opened


@pytest.fixture
def gateway(opened):
    with opened() as gateway:
        assert gateway.reconcile().clean
        yield gateway


def test_an_order_is_placed_filled_and_canceled(gateway, server):
    assert gateway.submit(buy("a")).state is State.OPEN
    server.exchange.fill(server.exchange.orders[0], Decimal("0.5"))
    assert gateway.poll()
    assert gateway.order("a").state is State.PARTIALLY_FILLED
    order = gateway.cancel("a")
    assert (order.state, order.filled) == (State.CANCELED, Decimal("0.5"))
    assert gateway.position("DEMO-USD") == Decimal("0.5")
    assert gateway.order("never") is None


def test_it_starts_closed_and_a_refusal_is_for_ever(opened):
    with opened() as gateway:
        assert gateway.submit(buy("a")).reason == "not_reconciled"
        gateway.reconcile()
        assert gateway.submit(buy("a")).reason == "not_reconciled"


def test_a_request_id_with_other_content_raises_and_names_the_field(gateway):
    gateway.submit(buy("a"))
    with pytest.raises(package.InvalidRequest, match="quantity"):
        gateway.submit(buy("a", "3"))


def test_threads_that_race_make_one_order_each_and_keep_the_limit(gateway, server):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(gateway.submit, [buy(f"r{number % 8}") for number in range(64)]))
    assert len(server.exchange.orders) == 5


def test_a_switch_file_made_from_outside_blocks_and_cancels(gateway, folder):
    gateway.submit(buy("a"))
    (folder / "KILL_SWITCH").touch()
    assert gateway.submit(buy("b")).reason == "kill_switch"
    gateway.poll()
    assert gateway.order("a").state is State.CANCELED
    gateway.resume()
    assert gateway.submit(buy("c")).state is State.OPEN


def test_every_log_line_is_json_with_a_time_a_number_and_an_event(gateway, folder):
    gateway.submit(buy('a "quoted" name'))
    lines = [json.loads(line) for line in (folder / "events.jsonl").read_text().splitlines()]
    assert [line["seq"] for line in lines] == list(range(1, len(lines) + 1))
    assert all(line["ts"] > 0 for line in lines)
    assert "send" in [line["event"] for line in lines]


def test_an_alert_callback_that_raises_is_logged_and_stops_nothing(opened, server, caplog):
    with opened(on_alert=lambda alert: 1 / 0) as gateway:
        gateway.reconcile()
        gateway.submit(buy("a"))
        server.exchange.fill(server.exchange.orders[0], Decimal(3))
        gateway.poll()
        assert gateway.order("a").filled == 3
    assert "3 filled, of 2" in caplog.text


def test_a_second_gateway_is_refused_until_the_first_closes(opened):
    with opened() as first, pytest.raises(package.FolderInUse):
        opened()
    opened().close()
    with pytest.raises(package.GatewayClosed):
        first.poll()


@pytest.mark.parametrize("other", [{"namespace": "other"}, {"prefix": "xyz"}])
def test_a_journal_does_not_open_under_another_identity(opened, other):
    opened().close()
    with pytest.raises(package.ConfigurationError, match=next(iter(other))):
        opened(**other)


def run_sql(sql):
    def damage(path):
        connection = apsw.Connection(str(path))
        connection.execute(sql)
        connection.close()

    return damage


def rewrite(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (rewrite(lambda data: b""), "missing or empty"),
        (lambda path: path.unlink(), "missing or empty"),
        (rewrite(lambda data: data[: len(data) // 2]), "malformed|damaged"),
        (rewrite(lambda data: b"not a database" * 500), "not a database"),
        (rewrite(lambda data: data.replace(b'"quantity":"2"', b'"quantity":"9"')), "checksum"),
        (run_sql("PRAGMA user_version = 99"), "format 99"),
        (run_sql("PRAGMA application_id = 7"), "other program"),
    ],
)
def test_a_journal_that_cannot_be_trusted_is_refused_and_left_alone(opened, folder, damage, cause):
    with opened() as gateway:
        gateway.reconcile()
        gateway.submit(buy("a"))
    journal = folder / "journal.sqlite"
    damage(journal)
    before = journal.read_bytes() if journal.exists() else b""
    with pytest.raises(package.JournalError, match=cause):
        opened()
    assert journal.read_bytes() == before


def test_importing_the_gateway_loads_no_test_machinery():
    code = "import sys, orderproof.gateway, orderproof.gateway.venues; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"hypothesis", "pytest", "greenlet", "orderproof.models"} & set(loaded)
