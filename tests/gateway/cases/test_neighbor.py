"""The gateway is a quiet, private neighbor, whose cost does not grow with its book."""

import os
import sys

from orderproof.gateway import State


def lines_run_by(action):
    """The work of the gateway's own code, counted and not timed."""
    count = 0

    def trace(frame, event, argument):
        nonlocal count
        count += event == "line"
        return trace if frame.f_globals["__name__"].startswith("orderproof.gateway") else None

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        action()
    finally:
        sys.settrace(before)
    return count


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_submit_costs_the_same_with_ten_times_the_resting_orders(desk):
    gateway, costs = desk.open(), []
    for resting in 15, 150:
        while len(desk.exchange.orders) < resting:
            number = len(desk.exchange.orders)
            assert gateway.submit(desk.request(f"order {number}", 1)).state == State.OPEN
        desk.clock.sleep(120)  # so that neither waits its turn to call
        request = desk.request(f"after {resting}", 1)
        costs.append(lines_run_by(lambda request=request: gateway.submit(request)))
    assert len(desk.working()) == 151
    assert 0 < costs[1] <= 1.5 * costs[0]


def test_only_its_owner_can_read_the_folder(desk):
    umask = os.umask(0o022)
    try:
        gateway = desk.open()
        desk.trade(gateway, "a")
        gateway.halt()
    finally:
        os.umask(umask)
    paths = [desk.folder, *desk.folder.iterdir()]
    assert [path.name for path in paths if path.stat().st_mode & 0o077] == []


def test_a_poll_that_learns_nothing_writes_nothing(desk):
    gateway = desk.open()
    gateway.submit(desk.request("a"))
    desk.fill(4)
    desk.poll_for(gateway, 2)
    before, calls = contents(desk.folder), len(desk.wire.calls)
    desk.poll_for(gateway, 60)
    assert len(desk.wire.calls) > calls
    assert [name for name, data in contents(desk.folder).items() if data != before.get(name)] == []
