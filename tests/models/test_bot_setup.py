"""A bot that is wrongly set up gets the cause, and no verdict."""

import pytest
from plain_bot import Plain

from orderproof.models import CannotJudge, Subject
from orderproof.models.search.first_order import place_one_clean_order


class Raises(Plain):
    def submit(self, request):
        return request.prize


class Idles(Plain):
    def submit(self, request):
        pass


class DropsSells(Plain):
    def submit(self, request):
        if request.side == "buy":
            self.place(request)


class NeedsMore(Plain):
    def start(self, env):
        self.env = env
        self.call("/margin")


class AsksInBelief(Plain):
    def belief(self, request):
        self.call("/orders")


@pytest.mark.parametrize(
    ("adapter", "cause"),
    [
        (Raises, r"(?s)submit\(\) raised.*return request.prize"),
        (Idles, "no order reached the exchange"),
        (DropsSells, r"(?s)no order reached.*sell 2"),
        (NeedsMore, "no endpoint 'GET /margin'"),
        (AsksInBelief, "must make no call"),
    ],
)
def test_a_bot_that_cannot_place_one_clean_order_is_not_judged(adapter, cause):
    with pytest.raises(CannotJudge, match=cause):
        place_one_clean_order(Subject(adapter))


@pytest.mark.parametrize(
    ("declared", "cause"),
    [
        ({"waived": {"one-order": "typo"}}, "not an invariant"),
        ({"waived": {"books-converge"}}, "to a reason"),
        ({"promises": "safe-resend"}, "not one text"),
        ({"prices": [1.5]}, "float"),
        ({"venue": "nyse"}, "no venue"),
    ],
)
def test_a_wrong_declaration_is_refused(declared, cause):
    with pytest.raises(CannotJudge, match=cause):
        Subject(type("Bot", (Plain,), declared))
