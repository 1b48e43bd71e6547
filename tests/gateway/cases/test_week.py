"""examples/week_strategy.py in a market, through lost replies and restarts."""

import random
import runpy
from decimal import Decimal
from pathlib import Path

import pytest

from orderproof.mockex import Market

EXAMPLE = runpy.run_path(str(Path(__file__).parents[3] / "examples" / "week_strategy.py"))


@pytest.mark.parametrize("venue", EXAMPLE["VENUES"])
@pytest.mark.parametrize("market", [Market("whipsaw", always_open=True)])
@pytest.mark.parametrize("hours", [4, pytest.param(7 * 24, marks=pytest.mark.whole_search)])
def test_it_is_never_short_or_past_its_limit_and_ends_flat(desk, hours):
    *_, symbol, size = EXAMPLE["VENUES"][desk.name]
    draw, positions = random.Random(hours), set()
    desk.exchange.on_change = lambda order: positions.add(desk.held())
    desk.wire.tamper = lambda *_: (502, {}, b"") if draw.random() < 0.05 else None
    gateway = desk.open(price_collar="0.02")
    for _ in range(hours * 60):
        if draw.random() < 0.02:
            gateway.close()
            gateway = desk.open(price_collar="0.02")
        gateway.poll() if gateway.status().open else gateway.reconcile()
        EXAMPLE["look"](gateway, symbol, size, desk.clock.now())
        desk.clock.sleep(60)
    gateway.flatten()
    desk.poll_for(gateway, 120)
    assert 0 == min(positions) < max(positions) <= size * Decimal("1.1")
    assert gateway.position(symbol) == desk.held() < size / 100  # a fee can leave less than a lot
    assert (desk.working(), gateway.status().flattening) == ([], False)
    assert any(order.terms.is_stop and order.filled for order in desk.exchange.orders)
    assert set(desk.alerts) <= {"exit_blocked", "stop_lost", "not_flat", "stop_passed"}
