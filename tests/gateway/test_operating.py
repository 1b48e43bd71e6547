"""`orderproof gateway`, beside a running gateway and on a stopped one."""

import json
import shutil
import threading
from contextlib import ExitStack
from decimal import Decimal
from functools import partial

import apsw
import pytest
from msgspec.structs import replace

from orderproof import mockex
from orderproof.gateway import CannotResolve, InvalidRequest, Operator, State

ORPHAN_ID = "gw" + "0" * 30
TERMS = mockex.Terms("DEMO-USD", "buy", Decimal(5), Decimal(9))


@pytest.fixture
def operate(run, folder):
    return lambda command, *options: run("orderproof", "gateway", command, folder, *options)


@pytest.fixture(params=["running", "stopped"])
def hand_over(request, gateway):
    """From here on the operator is on their own, or beside the runner."""
    return partial(gateway.start, 0.02) if request.param == "running" else gateway.close


@pytest.fixture
def stuck(gateway, server, buy):
    """1 is booked, and the venue then shows 2 filled on the other side."""
    gateway.submit(buy("a", "3"))
    order = server.exchange.orders[0]
    server.exchange.fill(order, Decimal(1))
    gateway.poll()
    server.exchange.fill(order, Decimal(1))
    order.shown_terms = replace(order.terms, side="sell")
    gateway.poll()
    assert gateway.order("a").dispute == "mismatch"
    return order


def test_status_shows_an_open_gateway_and_then_that_it_is_gone(gateway, server, buy, operate):
    gateway.submit(buy("a\N{SNOWMAN}"))
    server.exchange.fill(server.exchange.orders[0], Decimal("0.5"))
    gateway.poll()
    status = json.loads(operate("status", "--json").stdout)
    assert (status["open"], status["positions"]) == (True, {"DEMO-USD": "0.5"})
    assert [(each["state"], each["dispute"]) for each in status["working"]] == [
        ("PARTIALLY_FILLED", None)
    ]
    gateway.close()
    text = operate("status").stdout
    assert (
        text.startswith("CLOSED\n  not_running") and "a\N{SNOWMAN}  buy 2 DEMO-USD at 100" in text
    )


def test_halt_and_resume(gateway, buy, operate, hand_over, opened, eventually):
    gateway.submit(buy("a"))
    halted = operate("halt")
    assert halted.returncode == 0 and "May still work:\n  a  buy 2" in halted.stdout
    assert gateway.submit(buy("b")).reason == "kill_switch"
    hand_over()
    assert "kill_switch" in operate("status").stdout
    assert operate("resume").returncode == 0
    assert "kill_switch" not in operate("status").stdout


def test_a_halt_holds_though_the_journal_is_damaged(opened, folder, operate):
    opened().close()
    (folder / "journal.sqlite").write_bytes(b"rubbish" * 999)
    halted = operate("halt")
    assert halted.returncode == 0 and "Check the venue" in halted.stdout
    assert (folder / "KILL_SWITCH").exists()


def test_a_stuck_order_is_settled_but_never_below_a_known_fill(
    stuck, server, operate, hand_over, folder
):
    server.exchange.end(stuck, "canceled")
    hand_over()
    assert "1 filled, but shown with 2" in operate("status").stdout
    for too_low in ((), ("--filled=1",)):
        refused = operate("resolve", "--order=a", "--reason=a guess", *too_low)
        assert refused.returncode == 2 and "with 2 filled" in refused.stderr
    assert operate("resolve", "--order=a", "--filled=2", "--reason=ticket 7").returncode == 0
    status = Operator(folder).status()
    assert (status.doubtful, status.positions) == ((), {"DEMO-USD": 2})
    journal = apsw.Connection(str(folder / "journal.sqlite"), apsw.SQLITE_OPEN_READONLY)
    kept = [json.loads(body) for (body,) in journal.execute("SELECT body FROM resolutions")]
    assert [each["reason"] for each in kept if not each["refusal"]] == ["ticket 7"]
    assert not list(folder.glob("command-*"))


def test_an_order_that_was_settled_while_it_still_worked_is_not_lost_from_sight(
    stuck, gateway, server
):
    gateway.resolve(order="a", filled=2, reason="I thought that it had ended")
    gateway.poll()
    assert not gateway.status().open
    gateway.resolve(orphan=stuck.id, reason="keep it")
    gateway.poll()
    assert not gateway.status().open
    gateway.halt()
    assert stuck.status == "canceled"


def test_a_fill_after_a_wrong_resolution_is_booked_with_an_alert(stuck, gateway, server, caplog):
    gateway.resolve(order="a", filled=2, reason="I thought that it had ended")
    server.exchange.fill(stuck, Decimal(1))
    gateway.poll()
    assert gateway.position("DEMO-USD") == 3 and gateway.order("a").final
    assert "settled with 2 filled, and the venue shows 3" in caplog.text


def test_a_total_past_the_quantity_needs_a_second_word(stuck, gateway):
    with pytest.raises(CannotResolve, match="was for 3"):
        gateway.resolve(order="a", filled=300, reason="a slip")
    gateway.resolve(order="a", filled=4, overfilled=True, reason="it is on the statement")
    assert gateway.position("DEMO-USD") == 4


def test_an_orphan_is_accepted_though_its_request_was_blocked_since(opened, server, buy, folder):
    with opened() as gateway:
        gateway.reconcile()
        name = gateway.submit(buy("a")).client_order_id
    shutil.rmtree(folder)
    server.exchange.fill(server.exchange.orders[0], Decimal(1))
    with opened() as gateway:
        assert gateway.submit(buy("a")).state is State.BLOCKED
        gateway.reconcile()
        gateway.resolve(orphan=name, reason="the old folder's")
    server.exchange.fill(server.exchange.orders[0], Decimal(1))
    with opened() as gateway:
        assert gateway.reconcile().clean
        assert (gateway.position("DEMO-USD"), gateway.order(name).state) == (2, State.FILLED)


def test_an_accepted_orphan_counts_with_its_fills(gateway, server, operate, hand_over, folder):
    server.exchange.fill(server.exchange.create(ORPHAN_ID, TERMS), Decimal(2))
    gateway.reconcile()
    hand_over()
    assert operate("resolve", f"--orphan={ORPHAN_ID}", "--reason=mine").returncode == 0
    status = Operator(folder).status()
    assert (status.orphans, status.positions) == ((), {"DEMO-USD": 2})
    assert [order.state for order in status.working] == [State.PARTIALLY_FILLED]


def ask_for_a_wait(server, gateway):
    server.respond = lambda request: (429, {"retry-after": "5000"}, b"")
    gateway.reconcile()
    del server.respond


def test_a_cooldown_is_shown_and_lifted(gateway, server, operate, hand_over, folder):
    ask_for_a_wait(server, gateway)
    hand_over()
    assert 4000 < json.loads(operate("status", "--json").stdout)["cooldown_seconds"] <= 5000
    assert operate("resolve", "--cooldown", "--reason=support lifted it").returncode == 0
    assert Operator(folder).status().cooldown_seconds == 0


def test_a_command_waits_for_a_poll_and_lifts_no_later_cooldown(gateway, server, operate, buy):
    waiting = operate("resolve", "--cooldown", "--reason=too early", "--wait=0")
    assert waiting.returncode == 2 and "has not polled" in waiting.stdout
    server.respond = lambda request: (429, {"retry-after": "5000"}, b"")
    gateway.submit(buy("a"))
    gateway.poll()
    assert gateway.status().cooldown_seconds > 4000


def test_an_unreadable_command_is_kept_and_alerted_once(opened, folder):
    alerts = []
    with opened(on_alert=alerts.append) as gateway:
        (folder / "command-1.json").write_text("{")
        assert gateway.poll() and gateway.poll()
    assert [alert.kind for alert in alerts] == ["command_failed"]
    assert (folder / "command-1.json").exists()


def test_an_operator_is_never_taken_for_a_second_gateway(opened, folder):
    opened().close()
    done, errors = threading.Event(), []

    def meddle():
        while not done.is_set():
            try:
                Operator(folder).status()
                Operator(folder).resolve(cooldown=True, reason="again", wait_seconds=0)
            except CannotResolve:
                pass
            except Exception as error:
                errors.append(error)

    with ExitStack() as stack:
        meddler = threading.Thread(target=meddle)
        meddler.start()
        stack.callback(meddler.join)
        stack.callback(done.set)
        for _ in range(40):
            opened().close()
    assert errors == []


@pytest.mark.parametrize("command", ["status", "halt", "resume"])
def test_a_wrong_folder_is_one_line_and_is_not_created(operate, folder, command):
    done = operate(command)
    assert done.returncode == 2 and done.stderr.count("\n") == 1 and not folder.exists()


@pytest.mark.parametrize(
    ("what", "field"),
    [
        ({}, "order"),
        ({"order": "a", "cooldown": True}, "order"),
        ({"cooldown": True, "filled": 1}, "filled"),
        ({"order": "a", "filled": 0.5}, "filled"),
        ({"order": "a", "filled": "1e999999999"}, "filled"),
        ({"order": "a", "reason": " "}, "reason"),
    ],
)
def test_a_malformed_resolution_names_its_field(gateway, what, field):
    with pytest.raises(InvalidRequest) as error:
        gateway.resolve(**{"reason": "why"} | what)
    assert error.value.field == field


def test_a_position_is_set_from_the_command_line(gateway, hand_over, operate, folder):
    hand_over()
    assert operate("resolve", "--position", "DEMO-USD=-2.5", "--reason", "by hand").returncode == 0
    assert Operator(folder).status().positions == {"DEMO-USD": Decimal("-2.5")}


@pytest.mark.parametrize("given", ["DEMO-USD", "DEMO-USD=", "DEMO-USD=1,5", "demo-usd=1", "=1"])
def test_a_position_that_is_unclear_changes_nothing(gateway, operate, folder, given):
    gateway.close()
    done = operate("resolve", "--position", given, "--reason", "by hand")
    assert done.returncode == 2 and "Traceback" not in done.stderr
    assert Operator(folder).status().positions == {}


def test_an_operator_lists_cancels_and_flattens(gateway, server, buy, operate):
    gateway.submit(buy("held"))
    server.exchange.fill(server.exchange.orders[0], Decimal(2))
    gateway.submit(buy("bid"))
    gateway.start(0.02)
    assert operate("cancel", "bid").returncode == 0
    flattened = operate("flatten")
    assert (flattened.returncode, gateway.position("DEMO-USD")) == (0, 0), flattened.stdout
    listed = json.loads(operate("orders", "--all", "--json").stdout)
    assert sorted((row["state"], row["reduce_only"]) for row in listed) == [
        ("CANCELED", False),
        ("FILLED", False),
        ("FILLED", True),
    ]
    gateway.close()
    stopped = operate("cancel", "--everything")
    assert (stopped.returncode, "no gateway is running" in stopped.stdout) == (2, True)
