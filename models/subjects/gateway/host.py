"""What the world needs of the place where a gateway runs."""

import json
from contextlib import AbstractContextManager
from dataclasses import fields
from functools import lru_cache
from operator import attrgetter
from typing import Any, Literal, NamedTuple, Protocol, Self

from orderproof import gateway
from orderproof.gateway.venues import Venue
from orderproof.models.config import Config, Limits
from orderproof.models.venues import VENUES
from orderproof.models.world.driver import Host
from orderproof.models.world.stage import Stage

# The gateway's manual names these two files, so watching them is not looking inside it.
SWITCH_FILE = "KILL_SWITCH"
LOG_FILE = "events.jsonl"
UNUSED_URL = "http://127.0.0.1:9"  # the harness's own ports carry the calls

# A run has each of these under the same name.
_POLICY_SETTINGS = [setting.name for setting in fields(gateway.Policy)]
_policy_settings = attrgetter(*_POLICY_SETTINGS)

SpareFolder = Literal["own", "copy", "empty"]


class GatewayHost(Host, Protocol):
    def wipe(self) -> None: ...
    def has_switch_file(self) -> bool: ...
    def set_switch_file(self, *, present: bool) -> None: ...
    def put_file(self, name: str, data: bytes) -> None: ...
    def names(self) -> list[str]: ...
    def files(self) -> dict[str, bytes]: ...

    def log_size(self) -> int: ...

    def spare_ports(self, folder: SpareFolder) -> AbstractContextManager[gateway.Ports]:
        """Ports for another gateway, on the subject's own folder, a copy of it, or an empty one."""


class Opening(NamedTuple):
    """How a run opens its gateway, as plain data that can go to a child process."""

    venue: str
    settle_seconds: float
    config: Config
    limits: Limits
    wall_start: float

    @classmethod
    def of(cls, stage: Stage) -> Self:
        wall_start = stage.clock.wall_start
        return cls(stage.venue.name, stage.settle_seconds, stage.config, stage.limits, wall_start)

    def arguments(self) -> dict[str, Any]:
        """Call while opening it, so that a refusal of valid settings is judged as its failure."""
        config = self.config
        return {
            "venue": _venue(self.venue, self.settle_seconds, config.page_size, config.paced),
            "limits": _limits(self.limits),
            "policy": _policy(*_policy_settings(config)),
        }


@lru_cache(maxsize=4096)
def _limits(asked: Limits) -> gateway.Limits:
    return gateway.Limits(
        symbols=asked.symbols,
        max_quantity=asked.max_quantity,
        max_notional=f"{asked.max_notional:f}",
        max_position=asked.max_position,
        max_orders_per_minute=asked.max_orders_per_minute,
        starting_positions={k: v for k, v in asked.starting_positions if k in asked.symbols}
        or None,
        max_daily_loss=asked.max_daily_loss,
        price_collar=asked.price_collar,
        check_buying_power=asked.check_buying_power,
    )


@lru_cache(maxsize=1024)
def _policy(*settings: Any) -> gateway.Policy:
    # As if read from a file, whose words equal the gateway's own without being the same objects.
    as_read = json.loads(json.dumps(settings))
    return gateway.Policy(**dict(zip(_POLICY_SETTINGS, as_read, strict=True)))


@lru_cache(maxsize=64)
def _venue(name: str, settle_seconds: float, page_size: int, paced: bool) -> Venue:
    venue = VENUES[name].adapter(UNUSED_URL, settle_seconds, page_size)
    if not paced:
        venue.rates = ()
    return venue
