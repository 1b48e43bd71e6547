"""Before any fault is tried, a bot must manage one order of each sort on a quiet day."""

from itertools import cycle

from orderproof.models import steps
from orderproof.models.errors import BotError, CannotJudge
from orderproof.models.history import Call, Returned
from orderproof.models.subjects.adapter.adapter import has
from orderproof.models.subjects.subject import Subject, World
from orderproof.models.world import story
from orderproof.printing import printable

_NOT_UNDERSTOOD = ("no_endpoint", "bad_request", "unauthorized")


def place_one_clean_order(subject: Subject) -> None:
    """Raises CannotJudge with the reason, since a pass would then mean nothing."""
    adapter = subject.adapter
    turns = max(len(adapter.sides), len(adapter.symbols), len(adapter.quantities))
    for turn, side in zip(range(turns), cycle(adapter.sides)):
        with World(subject) as world:
            world.driver.first_turn = turn
            _place(world, steps.Submit("a", "buy" if side == "buy" else "sell"))


def _place(world: World, submit: steps.Submit) -> None:
    adapter = world.subject.adapter
    _check_nothing_raised(world)
    world.take(submit)
    _check_nothing_raised(world)
    if has(adapter, "poll"):
        world.take(steps.Poll())
    if not world.exchange.orders:
        world.take(steps.Wait(30))  # it may send in the background
    if not world.exchange.orders:
        _refuse(world, "no order reached the exchange")
    if has(adapter, "cancel"):
        world.take(steps.Cancel("a"))
    _check_nothing_raised(world)


def _unsupported_call(world: World) -> str | None:
    for call in world.history:
        if (
            isinstance(call, Call)
            and call.http
            and call.answer
            and call.answer.verdict in _NOT_UNDERSTOOD
        ):
            path, said = (
                call.http.target.partition("?")[0],
                call.answer.message or call.answer.verdict,
            )
            place = f" from {call.origin.place}" if call.origin else ""
            return printable(f"{call.http.method} {path}{place} was refused: {said}")
    return None


def _check_nothing_raised(world: World) -> None:
    if world.stage.unjudged is not None:
        raise world.stage.unjudged
    for event in world.history:
        if isinstance(event, Returned) and isinstance(error := event.action.error, BotError):
            method = "start" if event.action.kind == "open" else event.action.kind
            _refuse(world, f"{method}() raised", f"\n{error.traceback}")
    if world.driver.life is None:
        _refuse(world, "its process died or hung")


def _refuse(world: World, why: str, traceback: str = "") -> None:
    refusals = [
        call.answer.message
        for call in world.history
        if isinstance(call, Call) and call.answer and call.answer.verdict == "refused"
    ]
    cause = _unsupported_call(world) or next(iter(refusals), None)
    hint = (
        "\nIf the bot rightly refuses this request, declare its `sides`, `symbols`, `prices` or "
        "`quantities` in the adapter."
    )
    raise CannotJudge(
        f"with no fault at all, {why}{f'. {cause}' if cause else ''}\n"
        f"{story.tell(world.history)}{traceback}{'' if world.exchange.orders else hint}"
    )
