"""Blind means closed: a venue that will not hear us closes the gateway, which says why."""

import pytest

from orderproof.gateway import State
from orderproof.mockex import KEY, SECRET, Answer, Credentials

with_credentials = pytest.mark.parametrize("venue", ["alpaca", "binance", "fyers"])


@with_credentials
def test_refused_credentials_close_the_gateway_at_once(desk):
    gateway = desk.open()
    gateway.submit(desk.request("a"))
    desk.dialect.credentials = Credentials(secret="tomorrows")
    gateway.poll()
    assert "unauthorized" in gateway.status().closed_because
    assert gateway.submit(desk.request("b")).reason == "unauthorized"
    desk.poll_for(gateway, 10)
    assert desk.alerts.count("unauthorized") == 1


@with_credentials
def test_a_renewed_token_opens_the_gateway_again_and_the_missed_fill_is_found(desk):
    ours = {"secret": SECRET}
    gateway = desk.open(credentials=(lambda: KEY, lambda: ours["secret"]))
    gateway.submit(desk.request("a"))
    desk.dialect.credentials = Credentials(secret="tomorrows")
    desk.fill()
    desk.settle(gateway)
    assert not gateway.status().open

    ours["secret"] = "tomorrows"
    desk.settle(gateway)
    assert gateway.position(desk.symbol) == 10
    assert gateway.submit(desk.request("b")).state == State.OPEN


@pytest.mark.parametrize("venue", ["fyers"])
@pytest.mark.parametrize("refused", ["placement", "cancel"])
def test_a_wrong_address_closes_the_gateway_with_the_venues_words(desk, refused):
    gateway = desk.open()
    gateway.submit(desk.request("a"))
    desk.dialect.address_is_registered = False
    if refused == "placement":
        gateway.submit(desk.request("b"))
    else:
        gateway.cancel("a")
    assert "unauthorized" in gateway.status().closed_because
    assert any("Order placement restricted" in message for message in desk.said)

    desk.dialect.address_is_registered = True
    desk.settle(gateway)
    assert gateway.submit(desk.request("c")).state == State.OPEN


@pytest.mark.parametrize("venue", ["binance"])
def test_a_firewall_block_is_waited_out_and_a_halt_still_tries_its_cancels(desk):
    gateway = desk.open()
    for name in "ab":
        gateway.submit(desk.request(name))
    desk.dialect.firewall_until = desk.clock.now() + 300
    desk.wire.calls.clear()
    gateway.submit(desk.request("c"))
    desk.poll_for(gateway, 60)
    assert len(desk.wire.calls) <= 10
    assert "firewall" in gateway.status().closed_because and desk.alerts.count("firewall") == 1

    gateway.halt()
    assert 1 <= desk.wire.count("cancel") <= 3
    desk.poll_for(gateway, 900)
    assert desk.working() == [] and "firewall" not in gateway.status().closed_because


@pytest.mark.parametrize("venue", ["alpaca"])
@pytest.mark.parametrize("refusal", ["credentials", "malformed", "forbidden", "day_trading"])
def test_a_definite_refusal_is_rejected_at_once_and_leaves_no_doubt(desk, refusal):
    gateway = desk.open()
    desk.dialect.refusal = refusal
    began = desk.clock.now()
    assert gateway.submit(desk.request("a")).state == State.REJECTED
    assert desk.clock.now() - began < 1 and not gateway.status().doubtful


@with_credentials
@pytest.mark.parametrize("verdict", ["refused", "unauthorized"])
def test_the_venues_words_are_kept_without_the_credentials_that_they_echo(desk, caplog, verdict):
    def echo(operation, reply):
        return desk.dialect.render(operation, Answer(verdict, message=f"no good: {KEY} {SECRET}"))

    gateway = desk.open()
    desk.wire.tamper = echo
    with caplog.at_level("DEBUG"):
        order = gateway.submit(desk.request("a"))
        gateway.reconcile()
    written = [path.read_bytes() for path in desk.folder.iterdir()]
    everything = f"{order}{gateway.status()}{desk.said}{written}{caplog.text}"
    assert "no good" in everything
    assert KEY not in everything and SECRET not in everything
