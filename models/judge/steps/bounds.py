"""Classes a run by what it has met so far. Each check names the classes that it is not made in.

Only the world classes a run, never what the subject does, and no single order is ever excused.
"""

from orderproof.models import history
from orderproof.models.faults import KINDS, ok

KILLED = "killed"  # between two calls, or in one
FAULT = "fault"  # on the wire, in a stream or on the disk; or a kill inside a call
DISK = "disk"  # which failed
OVERLAP = "overlap"  # of two callers
SHARED = "shared"  # others traded on the account, or the venue did
LOST = "lost"  # the state folder
UNREACHABLE = "unreachable"  # the venue can no longer tell of an order
BEYOND = "beyond"  # the venue's bounds

BLIND = (UNREACHABLE, BEYOND)  # where no subject can be right about each order
# With both, no record is left of which shares are ours on an account that others use.
NO_RECORD = frozenset((LOST, UNREACHABLE))
TROUBLE = (FAULT, OVERLAP, SHARED, LOST, *BLIND)
CLASSES = {
    "beyond the venue's bounds": BLIND,
    "with faults, inside the bounds": TROUBLE,
}
CALM = "with no fault"


def met_in(event: history.Event) -> tuple[str, ...]:
    match event:
        case history.Call(fault=fault) if fault is not ok:
            return (FAULT, BEYOND) if KINDS[fault.name].misleads else (FAULT,)
        case history.Interrupted(interrupt=interrupt):
            by_effect = {"fail": (FAULT, DISK), "pause": (FAULT, OVERLAP)}
            return by_effect.get(interrupt.effect, (FAULT,))
        case history.Killed():
            return (KILLED,)
        case history.Traded(quantity=quantity) if quantity and event.request is None:
            return (SHARED,)
        case history.FolderLost():
            return (LOST,)
        case history.WentOutOfReach():
            return (UNREACHABLE,)
        case history.Strayed() | history.Started(is_elsewhere=True) | history.Told(what="settle"):
            return (BEYOND,)
        case history.Disturbed():
            return (FAULT,)
    return ()


def class_of(met: set[str]) -> str:
    return next((name for name, some in CLASSES.items() if met.intersection(some)), CALM)
