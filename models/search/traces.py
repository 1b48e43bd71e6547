"""Traces: a failure as versioned JSON. Reading one runs nothing that it names."""

import json
from functools import reduce
from operator import or_
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
from msgspec import Meta, Struct

from orderproof.gateway import Gateway
from orderproof.gateway.venues.base import MAX_SETTLE_SECONDS
from orderproof.models.cases import ProgramTrace
from orderproof.models.config import Config
from orderproof.models.engines.failures import Failure
from orderproof.models.engines.running import Run
from orderproof.models.errors import CannotJudge
from orderproof.models.steps import STEP_TYPES, Step, verb
from orderproof.models.subjects.subject import Subject

FORMAT_VERSION = 4  # earlier ones lack some steps, faults and settings, and read the same
MAX_BYTES = 1024 * 1024
MAX_STEPS = 1000

if TYPE_CHECKING:
    _AnyStep = Step
else:
    _AnyStep = reduce(or_, STEP_TYPES)
_Text = Annotated[str, Meta(max_length=2000)]


class Trace(Struct, frozen=True, forbid_unknown_fields=True):
    orderproof_trace: int  # the format's version
    invariant: _Text
    message: _Text
    subject: _Text | None  # a name to show; None is the gateway as shipped
    venue: _Text
    settle_seconds: Annotated[float, Meta(ge=0, le=MAX_SETTLE_SECONDS)]
    real: bool
    config: Config
    steps: Annotated[list[_AnyStep], Meta(max_length=MAX_STEPS)]

    @property
    def run(self) -> Run:
        return Run(self.config, self.steps)


def encode(subject: Subject, failure: Failure) -> str:
    """One step to a line."""
    head = {
        "orderproof_trace": FORMAT_VERSION,
        "invariant": failure.invariant,
        "message": failure.message[:2000],
        "subject": None if subject.code is Gateway else subject.name,
        "venue": subject.venue,
        "settle_seconds": subject.settle_seconds,
        "real": failure.real,
        "config": msgspec.structs.asdict(failure.run.config),  # whole, in case defaults change
    }
    lines = [f"  {json.dumps(key)}: {json.dumps(value)}," for key, value in head.items()]
    steps = ",\n".join(f"    {json.dumps(_as_data(step))}" for step in failure.run.steps)
    return "\n".join(["{", *lines, '  "steps": [', steps, "  ]", "}", ""])


def _as_data(step: Step) -> dict[str, object]:
    """Defaults are written out too, so that a later change to one leaves the trace as it was."""
    fields = msgspec.to_builtins(msgspec.structs.asdict(step))
    return {"step": verb(type(step))} | {k: v for k, v in fields.items() if v not in ((), [])}


def read(path: Path) -> Trace | ProgramTrace:
    if path.suffix == ".html":
        raise CannotJudge(f"that is a timeline; its trace is {path.with_suffix('.json')}")
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise CannotJudge(f"cannot read {path}: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise CannotJudge(f"{path} is too large for a trace: the limit is {MAX_BYTES:,} bytes")
    try:
        return decode_any(content)
    except ValueError as error:
        raise CannotJudge(f"{path} is not a usable trace: {error}") from None


def decode(content: bytes) -> Trace:
    return msgspec.convert(_loaded(content), Trace)


def decode_any(content: bytes) -> Trace | ProgramTrace:
    """Raises ValueError with the cause."""
    data = _loaded(content)
    return (
        msgspec.convert(data, ProgramTrace) if "program" in data else msgspec.convert(data, Trace)
    )


def _loaded(content: bytes) -> dict[str, object]:
    try:
        data = json.loads(content, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise ValueError("it is nested too deep") from None
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"it is not whole, valid JSON ({error})") from None
    version = data.get("orderproof_trace") if isinstance(data, dict) else None
    if type(version) is not int or version < 1:
        raise ValueError('it has no "orderproof_trace" version')
    if version > FORMAT_VERSION:
        raise ValueError(
            f"it has format {version}, newer than this release's {FORMAT_VERSION}; upgrade"
        )
    return dict(data)


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    found: dict[str, object] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key[:40]!r} stands twice in one object")
        found[key] = value
    return found
