"""What the world needs of the place where its subject runs."""

from contextlib import AbstractContextManager
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal, Protocol

from orderproof.fault_injection import Life
from orderproof.gateway import Policy, Ports
from orderproof.gateway.venues import Reference, Venue
from orderproof.models.steps import Step

if TYPE_CHECKING:
    from orderproof.models.world import World

# The gateway's manual names these two files, so watching them is not looking inside it.
SWITCH_FILE = "KILL_SWITCH"
LOG_FILE = "events.jsonl"
UNUSED_URL = "http://127.0.0.1:9"  # the harness's own ports carry the calls

SpareFolder = Literal["own", "copy", "empty"]


class Host(Protocol):
    def check_possible(self, step: Step) -> None:
        """Raise CannotJudge for a step that cannot be taken here."""

    def boot(self, life: Life) -> None: ...

    def invoke(self, method: str, *arguments: object) -> Any: ...

    def stop(self, *, power_cut: bool) -> None:
        """Kill the subject. It may be in the middle of anything."""

    def clear_the_dead(self) -> None:
        """Free what `stop` could not, now that no caller is running."""

    def wipe(self) -> None: ...
    def has_switch_file(self) -> bool: ...
    def set_switch_file(self, *, present: bool) -> None: ...
    def read_log(self, offset: int) -> bytes: ...
    def log_size(self) -> int: ...

    def spare_ports(self, folder: SpareFolder) -> AbstractContextManager[Ports]:
        """Ports for another gateway, on the subject's own folder, a copy of it, or an empty one."""

    def close(self) -> None: ...


def opening_arguments(world: "World") -> dict[str, Any]:
    config = world.config
    return {
        "venue": _venue(world.subject.settle_seconds),
        "limits": world.limits,
        "policy": _policy(config.max_sends, config.deadline_seconds, config.call_timeout_seconds),
    }


@lru_cache(maxsize=64)
def _venue(settle_seconds: float) -> Venue:
    return Reference(UNUSED_URL, settle_seconds=settle_seconds)


@lru_cache(maxsize=256)
def _policy(sends: int, deadline: int, timeout: int) -> Policy:
    return Policy(max_sends=sends, deadline_seconds=deadline, call_timeout_seconds=timeout)
