"""What a user says of a program: in code, in `orderproof.toml`, or on the command line."""

import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from orderproof.fault_injection.box.limits import MOST_MEMORY_MIB, MOST_WRITTEN_MIB
from orderproof.mockex import DIALECTS, PATHS
from orderproof.models.cases import EVENTS
from orderproof.models.errors import CannotJudge
from orderproof.models.judge.rules import RULES
from orderproof.models.own_invariant import Invariant
from orderproof.models.subjects.children.importing import load_file

CONFIG_FILE = "orderproof.toml"
MAX_CONFIG_BYTES = 64 * 1024

_Command = Annotated[Sequence[str], Meta(min_length=1)]
_Size = Annotated[int, Meta(ge=1, le=2**30)]
_Seconds = Annotated[float, Meta(gt=0, le=31 * 86_400)]


class Signals(Struct, frozen=True, forbid_unknown_fields=True):
    """The bodies are sent in turn, round and round."""

    url: str
    bodies: Annotated[Sequence[str], Meta(min_length=1)]
    every_seconds: _Seconds = 120
    headers: Mapping[str, str] = {}


class Service(Struct, frozen=True, forbid_unknown_fields=True):
    command: _Command
    port: Annotated[int, Meta(ge=1024, le=65535)]


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    command: _Command
    venue: str
    symbols: Annotated[Sequence[str], Meta(max_length=100)] = ()
    max_position: Mapping[str, Decimal] = {}  # by symbol
    balances: Mapping[str, Decimal] = {}  # by asset
    market: str | None = None  # a path's name, or a file of candles
    market_from: str | None = None  # the time in that file at which a run begins
    minutes: Annotated[float, Meta(ge=1, le=31 * 1440)] = 30  # that a run lasts
    signals: Signals | None = None
    services: Sequence[Service] = ()
    probe: _Command | None = None
    stop_within_seconds: _Seconds | None = None
    keeps_no_state: bool = False  # it is meant to start afresh
    invariants: str | None = None  # a Python file with the user's own
    waived: Mapping[str, Annotated[str, Meta(min_length=1)]] = {}
    real_time: bool = False
    terminal: bool = False
    most_memory_mib: _Size = MOST_MEMORY_MIB
    most_written_mib: _Size = MOST_WRITTEN_MIB
    most_busy_seconds: _Seconds = 120  # of CPU, without a wait
    folder: str = "."  # in which it starts


class Program:
    """A command that trades. Every field of `orderproof.toml` is a keyword here."""

    def __init__(self, command: Sequence[str | os.PathLike[str]], **fields: Any) -> None:
        if not isinstance(command, list | tuple):
            given = "one text" if isinstance(command, str) else repr(command)[:40]
            raise CannotJudge(f'a command is a list, such as ["node", "bot.js"], and not {given}')
        fields["command"] = list(command)
        if not command or not fields.get("venue"):
            raise CannotJudge("a program needs a command and a venue")
        try:
            plain = msgspec.to_builtins(fields, enc_hook=os.fspath)
            settings = msgspec.convert(plain, Settings)
        except (msgspec.ValidationError, TypeError) as error:
            cause = str(error).replace(" - at `$.", ", in `").replace("`float`", "a number")
            raise CannotJudge(f"the program's settings are not usable: {cause}") from None
        self.settings = msgspec.structs.replace(settings, folder=os.path.abspath(settings.folder))
        _check(self.settings)
        self.invariants: tuple[Invariant, ...] = ()
        if self.settings.invariants is not None:
            self.invariants = _invariants_in(Path(self.settings.folder, self.settings.invariants))

    @classmethod
    def from_file(
        cls, path: str | os.PathLike[str], command: Sequence[str] = (), **fields: Any
    ) -> "Program":
        """What is given here wins over the file."""
        try:
            with open(path, "rb") as file:
                content = file.read(MAX_CONFIG_BYTES + 1)
            if len(content) > MAX_CONFIG_BYTES:
                raise ValueError(f"it is larger than {MAX_CONFIG_BYTES:,} bytes")
            found = msgspec.toml.decode(content.decode("utf-8-sig"))
        except OSError as error:
            raise CannotJudge(f"cannot read {path}: {error.strerror}") from None
        except (ValueError, RecursionError) as error:
            raise CannotJudge(f"{path} is not usable TOML in UTF-8: {error}") from None
        if isinstance(market := found.get("market"), str) and market.lower() not in PATHS:
            found["market"] = str(Path(path).absolute().parent / market)
        if isinstance(own := found.get("invariants"), str):
            found["invariants"] = str(Path(path).absolute().parent / own)
        if isinstance(start := found.get("market_from"), date):  # TOML has dates of its own
            found["market_from"] = start.isoformat()
        if isinstance(limits := found.get("max_position"), dict):
            fields["max_position"] = limits | fields.get("max_position", {})
        in_the_file = found.pop("command", ())
        return cls(command or in_the_file, **found | fields)

    def with_settings(self, **changes: Any) -> "Program":
        changed = Program(**msgspec.structs.asdict(self.settings) | changes)
        changed.invariants = self.invariants
        return changed

    def with_invariants(self, more: Iterable[Invariant]) -> "Program":
        changed = self.with_settings()
        changed.invariants = _checked([*self.invariants, *more])
        return changed

    @property
    def symbols(self) -> tuple[str, ...]:
        """Those that the mock must list, beside its own."""
        return tuple(dict.fromkeys((*self.settings.symbols, *self.settings.max_position)))


def _invariants_in(path: Path) -> tuple[Invariant, ...]:
    if path.suffix != ".py":
        raise CannotJudge(f"invariants stand in a .py file, and not in {path.name}")
    found = [each for each in vars(load_file(path)).values() if isinstance(each, Invariant)]
    if not found:
        raise CannotJudge(f"{path} has no function marked with @invariant")
    return _checked(found)


def _checked(invariants: Iterable[Invariant]) -> tuple[Invariant, ...]:
    found: dict[str, Invariant] = {}
    for each in invariants:
        if not isinstance(each, Invariant):
            raise CannotJudge(f"{getattr(each, '__name__', each)} lacks @invariant")
        if each.name in RULES or found.setdefault(each.name, each) is not each:
            raise CannotJudge(f"two invariants are named {each.name}")
    return tuple(found.values())


def _check(settings: Settings) -> None:
    if settings.venue not in DIALECTS:
        raise CannotJudge(
            f"there is no venue {settings.venue!r}; choose from {', '.join(DIALECTS)}"
        )
    names = *RULES, *EVENTS, *DIALECTS[settings.venue].known_quirks
    if unknown := settings.waived.keys() - set(names):
        raise CannotJudge(f"{min(unknown)!r} is waived, and is not one of {', '.join(names)}")
    for name, amount in (*settings.max_position.items(), *settings.balances.items()):
        if not amount.is_finite() or not 0 <= amount < 10**15:
            raise CannotJudge(f"the amount for {name} must be a number, of zero or more")
    if not os.path.isdir(settings.folder):
        raise CannotJudge(f"there is no folder {settings.folder}")
    commands = settings.command, settings.probe or (), *(each.command for each in settings.services)
    if any("\0" in word for each in commands for word in each):
        raise CannotJudge("a command cannot hold the character NUL")
    if settings.signals is not None:
        _check_the_url(settings.signals.url)


def _check_the_url(text: str) -> None:
    try:
        url = urlsplit(text)
        is_local = url.scheme == "http" and url.hostname in ("127.0.0.1", "localhost")
        port = url.port or 80
    except ValueError as error:
        raise CannotJudge(f"the signals' url is not usable: {error}") from None
    if not is_local:
        raise CannotJudge("the signals' url must begin with http://127.0.0.1 or http://localhost")
    if port < 1024:
        raise CannotJudge("the signals' url needs a port from 1024 up, as the bot has no privilege")
