"""What the world needs of the place where its subject runs."""

import json
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import fields
from functools import lru_cache, partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Literal, Protocol

from orderproof.fault_injection import Life
from orderproof.gateway import Instrument, Policy, Ports
from orderproof.gateway.venues import Alpaca, Binance, Fyers, Reference, Venue
from orderproof.mockex import DIALECTS, KEY, SECRET
from orderproof.models.limits import for_the_gateway
from orderproof.models.steps import Step

if TYPE_CHECKING:
    from orderproof.models.world import World

# The gateway's manual names these two files, so watching them is not looking inside it.
SWITCH_FILE = "KILL_SWITCH"
LOG_FILE = "events.jsonl"
UNUSED_URL = "http://127.0.0.1:9"  # the harness's own ports carry the calls

_POLICY_SETTINGS = [
    setting.name for setting in fields(Policy)
]  # a run has each under the same name
_policy_settings = attrgetter(*_POLICY_SETTINGS)

_FYERS_ROWS = {
    symbol: Instrument(tick=row.tick, lot=row.lot)
    for symbol, row in DIALECTS["fyers"].instruments.items()
    if row.tick and row.lot
}

SpareFolder = Literal["own", "copy", "empty"]


class Host(Protocol):
    def check_possible(self, step: Step) -> None:
        """Raise CannotJudge for a step that cannot be taken here."""

    def boot(self, life: Life) -> None: ...

    def invoke(self, method: str, *arguments: object, **keywords: object) -> Any: ...

    def stop(self, *, power_cut: bool) -> None:
        """Kill the subject. It may be in the middle of anything."""

    def clear_the_dead(self) -> None:
        """Free what `stop` could not, now that no caller is running."""

    def close(self) -> None: ...


class GatewayHost(Host, Protocol):
    def wipe(self) -> None: ...
    def has_switch_file(self) -> bool: ...
    def set_switch_file(self, *, present: bool) -> None: ...
    def put_file(self, name: str, data: bytes) -> None: ...

    def read_log(self, offset: int) -> bytes: ...
    def log_size(self) -> int: ...

    def spare_ports(self, folder: SpareFolder) -> AbstractContextManager[Ports]:
        """Ports for another gateway, on the subject's own folder, a copy of it, or an empty one."""


def opening_arguments(world: "World") -> dict[str, Any]:
    subject, config = world.subject, world.config
    return {
        "venue": _venue(subject.venue, subject.settle_seconds, config.page_size, config.paced),
        "limits": for_the_gateway(world.limits),
        "policy": _policy(*_policy_settings(config)),
    }


@lru_cache(maxsize=1024)
def _policy(*settings: Any) -> Policy:
    # As if read from a file, whose words equal the gateway's own without being the same objects.
    as_read = json.loads(json.dumps(settings))
    return Policy(**dict(zip(_POLICY_SETTINGS, as_read, strict=True)))


@lru_cache(maxsize=64)
def _venue(name: str, settle_seconds: float, page_size: int, paced: bool) -> Venue:
    adapters: dict[str, Callable[..., Venue]] = {
        "reference": Reference,
        "alpaca": partial(Alpaca, key=KEY, secret=SECRET, page_size=page_size),
        "binance": partial(Binance, key=KEY, secret=SECRET),
        "fyers": partial(Fyers, app_id=KEY, token=SECRET, instruments=_FYERS_ROWS),
    }
    venue = adapters[name](UNUSED_URL, settle_seconds=settle_seconds)
    if not paced:
        venue.rates = ()
    return venue
