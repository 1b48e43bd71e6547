from dataclasses import replace

import pytest

from orderproof.mutants import CATALOG, CONTROLS, Budget, Edit, Mutant, try_mutant
from orderproof.mutants.definitions import gateway_folder
from orderproof.mutants.pack import leads_for

BUDGET = Budget("swarm", seed=1, runs=100, seconds=120)


def mutant(*edit):
    return Mutant("T1", "test", "A test's own", Edit(*edit))


def test_the_65_are_all_there():
    assert [each for each in CATALOG if each[0] == "M"] == [f"M{n:02}" for n in range(1, 66)]


@pytest.mark.parametrize("each", [*CATALOG.values(), *CONTROLS[1:]], ids=lambda each: each.id)
def test_every_edit_applies_exactly_once_and_compiles(each):
    assert each.diff()
    for file, source in each.sources().items():
        compile(source, file, "exec")


@pytest.mark.slow
def test_a_kill_is_shrunk_and_leaves_the_source_and_this_process_alone():
    def files():
        return {path: path.read_bytes() for path in gateway_folder().rglob("*.py")}

    before = files()
    verdict = try_mutant(CATALOG["M44"], BUDGET)
    assert (verdict.status, verdict.invariant) == ("killed", "retry-after-honored")
    assert verdict.steps <= 3
    assert files() == before
    assert try_mutant(CONTROLS[0], BUDGET).status == "survived"


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (("Sender._send_and_resend", "no such text", ""), "applies 0 times"),
        (("Sender._send_and_resend", "return", ""), "times, not once"),
        (("Sender.no_such_method", "return", ""), "0 times, not once"),
        (("_report", "return", ""), "defines _report"),
        (("MISSES_NEEDED", "MISSES", "import nowhere; MISSES"), "ModuleNotFoundError"),
        (("Sender._send_and_resend", "self.venue.place(order)", "undefined"), "no fair kill"),
    ],
)
def test_a_stale_or_clumsy_edit_is_an_error_and_not_a_kill(edit, cause):
    verdict = try_mutant(mutant(*edit), BUDGET)
    assert verdict.status == "error"
    assert cause in verdict.message


def test_a_mutant_that_only_hangs_is_a_timeout_and_not_a_kill():
    spins = mutant(
        "Limits.breach",
        "        if request.symbol not in",
        "        while 1: pass\n        if 1 not in",
    )
    assert try_mutant(spins, BUDGET).status == "timeout"


def test_a_pack_finds_a_lead_for_each_and_leaves_this_process_alone():
    pack = [CATALOG[each] for each in ("M37", "M44", "M48")]  # a constant among them
    budget = Budget("plan", seed=1, runs=100, seconds=120)
    leads = leads_for(pack, budget, jobs=1)
    assert [try_mutant(each, budget, lead=leads[each.id]).status for each in pack] == ["killed"] * 3
    assert not leads_for([CONTROLS[1]], replace(budget, runs=4), jobs=1)


def test_a_lead_that_the_mutant_alone_passes_is_no_kill():
    budget = Budget("plan", seed=1, runs=4, seconds=120)
    lead = leads_for([CATALOG["M07"]], budget, jobs=1)["M07"]
    assert try_mutant(CONTROLS[0], budget, lead=lead).status == "survived"
