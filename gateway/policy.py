"""How hard and how long the gateway tries."""

from dataclasses import dataclass

from orderproof.gateway.errors import ConfigurationError

MAX_SECONDS = 3600


@dataclass(frozen=True, kw_only=True)
class Policy:
    max_sends: int = 4  # 1 means never again
    deadline_seconds: float = 30.0  # no send starts, and no cooldown is waited out, past this
    call_timeout_seconds: float = 10.0  # the total time of one HTTP call

    def __post_init__(self) -> None:
        if type(self.max_sends) is not int or self.max_sends < 1:
            raise ConfigurationError("max_sends: must be a whole number, 1 or more")
        for name in ("deadline_seconds", "call_timeout_seconds"):
            seconds = getattr(self, name)
            if type(seconds) not in (int, float) or not 0 < seconds <= MAX_SECONDS:
                raise ConfigurationError(f"{name}: must be above 0 and at most {MAX_SECONDS}")
