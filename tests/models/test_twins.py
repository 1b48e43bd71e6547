"""A risk that did no harm is played again with the hidden fact flipped."""

import time
import urllib.error
from typing import ClassVar

from plain_bot import Plain

from orderproof.models import Config, Subject
from orderproof.models.engines.running import Run, play
from orderproof.models.engines.task import RunByRun
from orderproof.models.engines.twins import twins_of
from orderproof.models.faults import error_504
from orderproof.models.history import Call
from orderproof.models.steps import Submit
from orderproof.models.tally import Tally

NEVER_LANDS = Run(Config(), [Submit("a", place=[error_504])])


class ResendsAfterTwoMisses(Plain):
    pause_seconds: ClassVar = 1

    def submit(self, request):
        try:
            self.place(request, client_order_id=request.id)
        except OSError:
            if self.misses(request) and self.misses(request):
                self.place(request, client_order_id=f"{request.id}-again")

    def misses(self, request):
        time.sleep(self.pause_seconds)
        try:
            self.call(f"/orders/by-client-id/{request.id}")
        except urllib.error.HTTPError as error:
            return error.code == 404
        return False


class WaitsOutTheSettleTime(ResendsAfterTwoMisses):
    pause_seconds = 16


class OneRun(RunByRun):
    has_played = False

    @property
    def is_done(self):
        return self.has_played and not self.twins

    def play_next(self, subject, tally):
        self.has_played = True
        return play(subject, NEVER_LANDS, tally=tally)


def test_a_resend_after_two_early_misses_is_convicted_by_a_twin_with_two_orders():
    lucky, *twins = OneRun().advance(Subject(ResendsAfterTwoMisses), 10, Tally())
    assert (lucky.breaches, len(lucky.requests["a"].orders)) == ({}, 1)
    convicting = [twin for twin in twins if twin.breaches]
    assert convicting
    for twin in convicting:
        assert (list(twin.breaches), len(twin.requests["a"].orders)) == (
            ["one-order-per-request"],
            2,
        )
        calls = (each for each in twin.history if isinstance(each, Call))
        assert next(each for each in calls if each.topic == "place").reply[0] == 504


def test_a_resend_after_the_settle_time_is_no_risk_and_has_no_twin():
    world = play(Subject(WaitsOutTheSettleTime), NEVER_LANDS)
    assert world.requests["a"].placements == 2
    assert (world.breaches, twins_of(world)) == ({}, [])
