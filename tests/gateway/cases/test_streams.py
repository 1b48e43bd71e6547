"""The venue's stream, on a virtual clock: the listener and the polls take turns on one thread."""

import pytest

from orderproof.mockex import Credentials


class Running:
    def __init__(self, desk):
        self.desk, self.gateway = desk, desk.open()
        self.listener = self.gateway.listener()

    def listen(self, seconds):
        end = self.desk.clock.now() + seconds
        while self.desk.clock.now() < end:
            self.listener.listen(0.25)

    def run(self, seconds):
        for _ in range(seconds):
            self.listen(1)
            self.gateway.poll()


@pytest.fixture
def running(desk):
    running = Running(desk)
    running.run(1)
    running.gateway.submit(desk.request("a"))
    running.run(1)
    assert running.gateway.status().streaming
    return running


def test_a_fill_is_booked_with_no_call(desk, running):
    calls = len(desk.wire.calls)
    desk.fill()
    running.listen(1)
    assert (running.gateway.order("a").state, len(desk.wire.calls)) == ("FILLED", calls)
    running.run(1)
    assert running.gateway.order("a").final


def test_a_healthy_stream_stays_open_and_slows_the_polls(desk, running):
    calls = len(desk.wire.calls)
    running.run(60)
    assert (len(desk.wire.calls) - calls, len(desk.cables)) == (4, 1)


@pytest.mark.parametrize("fault", ["drop", "expire"])
def test_what_happens_in_a_gap_is_read_once_it_is_over(desk, running, fault):
    desk.dialect.lines.disturb(fault)
    desk.fill(4)
    running.run(2)
    assert (running.gateway.order("a").filled, running.gateway.status().streaming) == (4, True)
    running.run(40)
    assert (len(desk.cables), desk.alerts) == (2, [])


def test_a_stream_that_answers_pings_and_tells_nothing_is_opened_anew(desk, running):
    desk.dialect.lines.disturb("silence")
    desk.fill(4)
    running.run(30)
    assert (running.gateway.order("a").filled, len(desk.cables)) == (4, 2)


def test_a_socket_that_answers_no_ping_is_opened_anew(desk, running):
    desk.cables[0].is_dead = True
    running.run(28)
    assert (len(desk.cables), running.gateway.status().streaming) == (2, True)


def test_a_halt_is_as_quick_with_the_stream_as_without(desk, running):
    (desk.folder / "KILL_SWITCH").touch()
    running.run(1)
    assert desk.working() == []


@pytest.mark.parametrize("venue", ["alpaca", "binance", "fyers"])
def test_a_stream_that_is_refused_backs_off_and_raises_one_alert_with_no_key_in_it(desk):
    running, keys = Running(desk), desk.dialect.credentials
    desk.dialect.credentials = Credentials("another-key", "another-secret")
    running.listen(200)
    assert desk.alerts == ["stream_down"]
    assert 5 < len(desk.cables) < 15
    assert not any(key in (desk.folder / "events.jsonl").read_text() for key in keys)


@pytest.mark.parametrize("venue", ["fyers", "binance-usdm"])
def test_new_and_canceled_orders_are_heard_on_one_socket(desk, running):
    running.gateway.cancel("a")
    running.gateway.submit(desk.request("b"))
    desk.exchange.end(desk.working()[0], "canceled")
    running.listen(1)
    assert running.gateway.order("b").state == "CANCELED"
    running.run(60)
    assert (len(desk.cables), desk.alerts) == (1, [])
