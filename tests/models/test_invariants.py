"""Each invariant has a subject that breaks it, and steps on which a sound one does not."""

import pytest
from plain_bot import Plain
from scripted_runs import broken_by, broken_under

from orderproof.gateway import Gateway
from orderproof.models import Subject, Violation, World
from orderproof.models.judge.steps import BUILT_IN
from orderproof.mutants import CATALOG, Edit, Mutant

TWO_MISSES = "place=[lost_reply], status=[stale, stale]"
BREAKERS = {
    "one-order-per-request": ("M07", f"submit('a', {TWO_MISSES})"),
    "order-matches-request": (
        ("Reference.place", '"side": order.side', '"side": "sell"'),
        "submit('a')",
    ),
    "retry-after-honored": ("M44", "submit('a', place=[rate_limited])"),
    "bounded-retries": (
        ("LOOKUP_DELAYS_SECONDS", "(0, 1, 2, 4, 8)", "(0, 4000)"),
        f"submit('a', {TWO_MISSES})",
    ),
    "foreign-orders-untouched": ("M59", "foreign(); reconcile(); halt()"),
    "trading-resumes": ("X109", "submit('a'); poll(status=[locked_out])"),
    "monotonic-fills": ("M49", "submit('a'); fill('a'); poll(); push('a', age=1)"),
    "no-invented-fills": ("M48", "submit('a'); fill('a'); poll(); poll()"),
    "terminal-stays-terminal": ("M50", "submit('a'); cancel('a'); push('a', age=1)"),
    "dead-means-dead": ("M32", "submit('a', place=[acted_500])"),
    "books-converge": ("X16", "submit('a'); fill('a'); end('a'); push('a', form='short')"),
    "idempotent-submit": ("M09", "submit('a'); repeat('a', 'price')"),
    "closed-while-in-doubt": ("M13", "restart(reconcile=False); submit('a')"),
    "contradictions-stop-trading": ("M55", "submit('a'); contradict('a', 'side'); poll()"),
    "cancels-complete": ("X19", "submit('a'); cancel('a', cancel=[dropped]); restart()"),
    "journal-before-send": ("M25", "submit('a', interrupts=[kill('reply')])"),
    "safe-resend": ("M37", "submit('a', place=[dropped])"),
    "replace-within-request": ("X37", "submit('a'); fill('a'); replace('a')"),
    "within-rate": ("X40", "; ".join(f"submit('a{n}')" for n in range(12))),
    "one-writer": ("X08", "misopen('second_writer')"),
    "limits-hold": ("M18", "submit('a', quantity='11', price='50')"),
    "kill-switch-holds": (
        "M63",
        "submit('a', place=[unreachable], interrupts=[pause('sleep')]); trip()",
    ),
    "clean-means-clean": ("M57", "orphan('b'); reconcile(listing=[error_500])"),
    "valid-requests-only": ("M01", "malformed('quantity')"),
    "no-surprise-exceptions": ("M35", "submit('a', place=[too_deep])"),
    "log-is-complete": ("M31", "submit('a')"),
    "reports-are-booked": ("M51", "submit('a'); fill('a'); poll(); cancel('a')"),
    "results-are-true": (
        ("Reconciler.poll", "wholly=False) and not problems", "wholly=False) or True"),
        "submit('a'); poll(status=[dropped])",
    ),
    "alerts-are-true": (
        ("Evidence.alert_if_overfilled", "total > max(", "total < max("),
        "submit('a')",
    ),
    "no-unasked-cancels": (
        ("place_request", "if parts.switch.is_on():", "if True:"),
        "submit('a')",
    ),
    "own-account-only": ("X107", "submit('a'); swap_account(); submit('b')"),
    "outside-changes-are-seen": ("X105", "submit('a', place=[fills]); trade_by_hand('sell')"),
    "exits-only-reduce": ("X201", "exit('a')"),
    "exits-go-through": ("X209", "Config(starting_position=3); halt(); exit('a')"),
    "flatten-ends-flat": ("X214", "submit('a', place=[fills]); flatten(place=[refused] * 3)"),
    "profit-is-true": (
        "X224",
        "submit('a', place=[fills]); submit('b', price='50', place=[fills]); poll()",
    ),
    "money-limits-hold": (
        "X227",
        "Config(price_collar='0.05'); submit('a', quantity='1', price='500')",
    ),
    "stop-is-kept": ("X301", "submit('a', place=[fills]); protect(); end('own-1')"),
    "no-unasked-exits": (
        ("Guarding._request", "stop_price=guard.stop", "stop_price=guard.stop + 5"),
        "submit('a', place=[fills]); protect()",
    ),
    "changes-are-announced": (
        "X71",
        "submit('a', quantity='3'); fill('a'); poll(); fill('a'); poll()",
    ),
}


def test_the_table_has_every_invariant_and_every_invariant_has_a_check():
    assert {*BREAKERS, "exits-within-position", "keeps-limit-price"} == set(BUILT_IN)
    assert all(each.checks for each in BUILT_IN.values())


@pytest.mark.parametrize("name", BREAKERS)
def test_an_invariant_fails_on_a_gateway_that_breaks_it(name):
    fault, steps = BREAKERS[name]
    mutant = CATALOG[fault] if fault in CATALOG else Mutant("T", "test", name, Edit(*fault))
    venue = "fyers" if name == "within-rate" else "reference"
    assert name in broken_under(mutant, [(steps, venue)])[0]
    assert broken_by(steps, venue) == []


class RefusesEverything(Gateway):
    def submit(self, request):
        self.halt()
        return super().submit(request)


def test_a_gateway_that_refuses_everything_fails():
    with World(Subject(RefusesEverything)) as world, pytest.raises(Violation):
        world.heal()
    assert "trading-resumes" in world.breaches


def test_a_message_is_the_invariants_own_sentence_under_pytest_too():
    with World(Subject(RefusesEverything)) as world:
        world.finish()
    assert world.breaches["trading-resumes"].message.endswith("it ended BLOCKED (kill_switch)")


class ExitsAtEachPoll(Plain):
    def submit(self, request):
        self.bought = request
        self.place(request)

    def poll(self):
        self.place(self.bought, side="sell", price=str(self.bought.price + 10))


def test_a_bot_may_close_what_it_opened_and_no_more():
    with World(Subject(ExitsAtEachPoll)) as world:
        world.submit("a")
        world.fill("a", thirds=3)
        world.poll()
        assert [order.terms.side for order in world.exchange.orders] == ["buy", "sell"]
        with pytest.raises(Violation, match="exits-within-position"):
            world.poll()
