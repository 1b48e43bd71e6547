"""One mutant against one search, in a child process. The search is told nothing of the mutant."""

import json
import re
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, NamedTuple

import multiprocess

from orderproof.mutants.mutant import Mutant, StaleMutant, install

Status = Literal["killed", "survived", "timeout", "error"]
# Given a world and its breach. It must import what it uses when called, after the mutation.
Illustrator = Callable[[Any, Any], str]

UNIMPORTABLE = "it cannot be imported"
_GRACE_SECONDS = 120  # for shrinking
_CLUMSY_EDIT = re.compile(r"raised (NameError|UnboundLocalError|AttributeError|\w*ImportError)")


@dataclass(frozen=True)
class Budget:
    engine: Literal["plan", "swarm", "hypothesis"]
    seed: int
    runs: int  # on each venue
    seconds: float
    shrinks: bool = True


class Lead(NamedTuple):
    """A run that a search has found already, and what that took."""

    trace: str
    runs: int
    seconds: float


@dataclass(frozen=True)
class Verdict:
    id: str
    status: Status
    runs: int = 0
    search_seconds: float = 0.0  # of CPU
    shrink_seconds: float = 0.0
    invariant: str | None = None
    message: str = ""
    steps: int | None = None
    story: str = ""
    trace: str = ""
    timeline: str = ""


def try_mutant(
    mutant: Mutant, budget: Budget, illustrate: Illustrator | None = None, lead: Lead | None = None
) -> Verdict:
    try:
        sources = mutant.sources()
    except StaleMutant as error:
        return Verdict(mutant.id, "error", message=str(error))
    context = multiprocess.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)

    def in_child() -> None:
        try:
            install(sources)
            verdict = _hunt(mutant.id, budget, illustrate, lead)
        except KeyboardInterrupt:
            return
        except Exception as error:
            verdict = Verdict(mutant.id, "error", message=repr(error))
        theirs.send_bytes(json.dumps(asdict(verdict)).encode())

    child = context.Process(target=in_child)
    child.start()
    theirs.close()
    try:
        if not ours.poll(budget.seconds + _GRACE_SECONDS):
            return Verdict(mutant.id, "timeout")
        verdict = Verdict(**json.loads(ours.recv_bytes()))
    except EOFError:
        return Verdict(mutant.id, "error", message="its process died")
    finally:
        child.kill()
        child.join()
        ours.close()
    return _confirmed(verdict) if verdict.status == "killed" else verdict


def _hunt(
    mutant_id: str, budget: Budget, illustrate: Illustrator | None, lead: Lead | None
) -> Verdict:
    began = time.process_time()
    try:  # imported only now, so that they get the mutated gateway
        from orderproof.models import Subject
        from orderproof.models.engines.failures import failures_of
        from orderproof.models.engines.running import play
        from orderproof.models.search import traces
        from orderproof.models.search.searching import Search, first_failure
        from orderproof.models.search.shrinking import shrunk
        from orderproof.models.venues import VENUES
    except Exception as error:
        return Verdict(mutant_id, "error", message=f"{UNIMPORTABLE}: {error!r}")

    failure, is_whole = None, False
    if lead is not None:
        trace, runs, began = traces.decode(lead.trace.encode()), lead.runs, began - lead.seconds
        subject = Subject(venue=trace.venue)
        failure = next(failures_of(play(subject, trace.run), real=False), None)
    if failure is None:
        wanted = Search(budget.engine, budget.seed, budget.runs)
        subjects = [Subject(venue=each) for each in VENUES]  # by turns, whatever the mutant
        subject, failure, runs, is_whole = first_failure(subjects, wanted, budget.seconds)
    searched = time.process_time()
    verdict = Verdict(mutant_id, "survived", runs, searched - began)
    if failure is None:
        return verdict if is_whole else replace(verdict, status="timeout")
    if "without any I/O" in failure.message:  # the watchdog's word, which rests on real time
        return replace(verdict, status="timeout", message=failure.message)
    world = None
    if budget.shrinks:
        failure, world = shrunk(subject, failure)
        if world is None or _CLUMSY_EDIT.search(failure.message):
            return replace(verdict, status="error", message=f"no fair kill: {failure.message}")
    return replace(
        verdict,
        status="killed",
        shrink_seconds=time.process_time() - searched,
        invariant=failure.invariant,
        message=failure.message,
        steps=len(failure.run.steps),
        story=failure.story,
        trace=traces.encode(subject, failure),
        timeline=illustrate(world, world.breaches[failure.invariant])
        if illustrate and world
        else "",
    )


def _confirmed(verdict: Verdict) -> Verdict:
    """A kill counts only if the gateway as it is passes the same steps."""
    from orderproof.models import Subject
    from orderproof.models.engines.running import play
    from orderproof.models.search import traces

    trace = traces.decode(verdict.trace.encode())
    if broken := play(Subject(venue=trace.venue), trace.run).breaches:
        message = f"the unmutated gateway breaks {', '.join(broken)} on the same steps"
        return replace(verdict, status="error", message=message)
    return verdict
