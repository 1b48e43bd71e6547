"""What a scenario is, and the steps and troubles that many share."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from orderproof.models import faults as f
from orderproof.models import steps as s
from orderproof.models.steps import Step

# What may go wrong, at one depth.
Trouble = Literal[
    "every_fault",  # each fault on each call, at each of its lengths
    "classes",  # one fault of each class on each call
    "kills",  # before each call's reply, before a write leaves, and in each sleep
    "disk",  # a failure, a kill or a power cut at each disk operation
    "torn",  # a kill as a bot has just emptied one of its files, to write it anew
    "races",  # a pause at each lock, call and sleep, while another step runs
]
Depths = tuple[tuple[Trouble, ...], ...]

DEEP: Depths = (("classes", "kills"),) * 3
ONCE: Depths = (("classes",),)
SURVEY: tuple[Depths, ...] = (
    DEEP,
    (("every_fault",), ("classes",)),
    (("disk",), ("kills",)),
    (("races",),),
)


class Scenario(Struct, frozen=True):
    state: str
    steps: Sequence[Step]
    troubles: tuple[Depths, ...] = (ONCE,)  # each is a part of the plan
    settings: dict[str, Any] = {}
    only: tuple[type[Step], ...] = ()  # the steps to try, if not all
    tries_all: bool = False  # what can befall an order too, and not only what the subject does
    side: Literal["buy", "sell"] = "buy"
    about: str = "a"  # "own-1" is the first order that a bot places of its own accord
    then: Sequence[Step] = ()  # what follows the step that is tried
    holds: bool = False  # a position, so that the steps which close one are tried too
    is_common: bool = False  # every order passes through it, so it comes early and gets long turns
    is_a_pair: bool = False  # of the step that is tried and what follows: the second level
    is_a_survey: bool = False  # each value of its step is a fault, so all are in the first level
    is_plain: bool = False  # one order, to which nothing has happened: the plan's first level


A = s.Submit("a", quantity="3", price="100.35")
SOME = s.Fill("a", thirds=1)
ALL = s.Fill("a", thirds=3)
LOOK = (s.Poll(), s.Wait(31), s.Poll())
NO_FAULTS: tuple[Depths, ...] = ()
KILLED: tuple[Depths, ...] = ((("kills",),),)


def sent(*faults: f.Fault, **more: Any) -> s.Submit:
    return replace(A, place=faults, **more)


BLIND = (f.error_500,) * 8
DISK: tuple[Depths, ...] = ((("disk",),),)
COMPARED = (s.Reconcile(), s.Wait(31), s.Reconcile(), s.Wait(31), s.Reconcile())
LOOKS = (s.Poll, s.Reconcile, s.Restart)
