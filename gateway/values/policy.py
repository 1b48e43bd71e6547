"""How hard and how long the gateway tries, and what it does with orders that it did not expect."""

from dataclasses import dataclass
from typing import Literal

from orderproof.gateway.values.errors import ConfigurationError

MAX_SECONDS = 3600
_CHOICES = {
    "on_late_arrival": ("cancel", "keep"),
    "on_orphan": ("alert", "adopt"),
    "on_restart": ("keep", "cancel"),
}


def check_seconds(name: str, seconds: float) -> None:
    if type(seconds) not in (int, float) or not 0 < seconds <= MAX_SECONDS:
        raise ConfigurationError(f"{name}: must be above 0 and at most {MAX_SECONDS}")


@dataclass(frozen=True, kw_only=True)
class Policy:
    max_sends: int = 4  # 1 means never again
    deadline_seconds: float = 30.0  # no send starts, and no cooldown is waited out, past this
    call_timeout_seconds: float = 10.0  # the total time of one HTTP call
    on_late_arrival: Literal["cancel", "keep"] = "cancel"
    on_orphan: Literal["alert", "adopt"] = "alert"
    on_restart: Literal["keep", "cancel"] = "keep"

    def __post_init__(self) -> None:
        if type(self.max_sends) is not int or self.max_sends < 1:
            raise ConfigurationError("max_sends: must be a whole number, 1 or more")
        for name in ("deadline_seconds", "call_timeout_seconds"):
            check_seconds(name, getattr(self, name))
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise ConfigurationError(f"{name}: must be {choices[0]!r} or {choices[1]!r}")
