"""A state folder knows its account and its age, and has one writer."""

import shutil
import subprocess
import sys

import pytest

from orderproof.gateway import State
from orderproof.mockex import Credentials

DAY_SECONDS = 86_400

FORKS_AND_OPENS_AGAIN = """
import os, sys
from orderproof.gateway import FolderInUse, Gateway, Limits
from orderproof.gateway.venues import Reference

def opened():
    limits = Limits(symbols={"DEMO-USD"}, max_quantity=1, max_notional=1, max_position=1)
    return Gateway.open(sys.argv[1], venue=Reference("http://127.0.0.1:1"), limits=limits)

first = opened()
if not os.fork():
    sys.exit(0)  # which runs finalizers, as os._exit would not
os.wait()
try:
    opened()
except FolderInUse:
    print("in use")
"""


def test_a_folder_restored_from_a_backup_doubles_no_order_and_counts_the_fills(desk, tmp_path):
    with desk.open() as gateway:
        desk.trade(gateway, "yesterday", 3)
    shutil.copytree(desk.folder, tmp_path / "backup")
    desk.clock.sleep(DAY_SECONDS)
    with desk.open() as gateway:
        desk.trade(gateway, "today", 10)
    desk.clock.sleep(600)

    restored = desk.open(tmp_path / "backup")
    assert restored.position(desk.symbol) == 13
    restored.submit(desk.request("today", 10))
    desk.settle(restored)
    assert desk.wire.count("place") == 2 and restored.position(desk.symbol) == 13
    assert "position_differs" not in desk.alerts


@pytest.mark.parametrize("loss", ["folder", "journal"])
def test_a_new_journal_never_resends_an_order_that_the_venues_history_shows(desk, loss):
    with desk.open() as gateway:
        desk.trade(gateway, "a")
    if loss == "folder":
        shutil.rmtree(desk.folder)
    else:
        (desk.folder / "events.jsonl").unlink()  # rotated away
        (desk.folder / "journal.sqlite").write_bytes(b"")
    desk.clock.sleep(600)

    gateway = desk.open()
    repeat = gateway.submit(desk.request("a"))
    assert desk.wire.count("place") == 1 and repeat.state == State.FILLED
    desk.settle(gateway)
    assert "position_differs" not in desk.alerts


def test_a_folder_refuses_another_account_and_takes_its_own_under_a_new_key(desk):
    with desk.open() as gateway:
        desk.trade(gateway, "a")
    own_id, desk.dialect.account_id = desk.dialect.account_id, "777"
    with desk.open() as gateway:
        sale = gateway.submit(desk.request("b", side="sell"))
        assert (sale.state, sale.reason) == (State.BLOCKED, "wrong_account")
    assert "wrong_account" in desk.alerts and len(desk.exchange.orders) == 1

    desk.dialect.account_id = own_id
    desk.dialect.credentials = Credentials("new-key", "new-secret")
    assert desk.open().submit(desk.request("c", side="sell")).state == State.OPEN


@pytest.mark.parametrize("has_filled", [False, True], ids=["working", "filled"])
def test_a_second_folder_with_our_prefix_raises_an_alert(desk, tmp_path, has_filled):
    first, second = desk.open(), desk.open(tmp_path / "second")
    desk.clock.sleep(60)
    first.submit(desk.request("a"))
    if has_filled:
        desk.fill()
    desk.clock.sleep(60)
    second.submit(desk.request("a"))
    desk.settle(first)
    desk.settle(second)
    assert "other_writer" in desk.alerts


def test_a_forked_child_that_exits_leaves_the_folder_locked(tmp_path):
    command = [sys.executable, "-c", FORKS_AND_OPENS_AGAIN, tmp_path / "state"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout == "in use\n", done.stderr
