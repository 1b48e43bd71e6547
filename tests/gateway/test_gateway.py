"""The gateway as users meet it: real files, real threads, real HTTP."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from orderproof import gateway as package
from orderproof.gateway import State


def test_an_order_is_placed_filled_and_canceled(gateway, server, buy):
    assert gateway.submit(buy("a")).state is State.OPEN
    server.exchange.fill(server.exchange.orders[0], Decimal("0.5"))
    assert gateway.poll()
    assert gateway.order("a").state is State.PARTIALLY_FILLED
    order = gateway.cancel("a")
    assert (order.state, order.filled) == (State.CANCELED, Decimal("0.5"))
    assert gateway.position("DEMO-USD") == Decimal("0.5")
    assert gateway.order("never") is None


def test_it_starts_closed_and_a_refusal_is_for_ever(opened, buy):
    with opened() as gateway:
        assert gateway.submit(buy("a")).reason == "not_reconciled"
        gateway.reconcile()
        assert gateway.submit(buy("a")).reason == "not_reconciled"


def test_a_request_id_with_other_content_raises_and_names_the_field(gateway, buy):
    gateway.submit(buy("a"))
    with pytest.raises(package.InvalidRequest, match="quantity"):
        gateway.submit(buy("a", "3"))


def test_threads_that_race_make_one_order_each_and_keep_the_limit(gateway, server, buy):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(gateway.submit, [buy(f"r{number % 8}") for number in range(64)]))
    assert len(server.exchange.orders) == 5


def test_a_switch_file_made_from_outside_blocks_and_cancels(gateway, folder, buy):
    gateway.submit(buy("a"))
    (folder / "KILL_SWITCH").touch()
    assert gateway.submit(buy("b")).reason == "kill_switch"
    gateway.poll()
    assert gateway.order("a").state is State.CANCELED
    gateway.resume()
    assert gateway.submit(buy("c")).state is State.OPEN


def test_every_log_line_is_json_with_a_time_a_number_and_an_event(gateway, folder, buy):
    gateway.submit(buy('a "quoted" name'))
    lines = [json.loads(line) for line in (folder / "events.jsonl").read_text().splitlines()]
    assert [line["seq"] for line in lines] == list(range(1, len(lines) + 1))
    assert all(line["ts"] > 0 for line in lines)
    assert "send" in [line["event"] for line in lines]


def test_an_alert_callback_that_raises_is_logged_and_stops_nothing(opened, server, caplog, buy):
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


def test_importing_the_gateway_loads_no_test_machinery():
    code = "import sys, orderproof.gateway, orderproof.gateway.venues; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"hypothesis", "pytest", "greenlet", "orderproof.models"} & set(loaded)
