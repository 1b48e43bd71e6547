"""Writes a failure as a plain pytest test."""

import re
import textwrap

from msgspec import Struct

from orderproof.models import Config, Subject, steps
from orderproof.models.engines.failures import Failure
from orderproof.models.faults import ANY_CALL
from orderproof.models.spelling import arguments_of, literal
from orderproof.printing import printable

_WIDTH = 88  # what formatters assume unless told


def test_name(failure: Failure) -> str:
    return "test_" + re.sub(r"[^a-z0-9]+", "_", failure.invariant.lower()).strip("_")


def source(subject: Subject, failure: Failure, target: str | None) -> str:
    """`target` names the subject from the test's own folder."""
    imports, setup, arguments = {"World"}, [], []
    if target is not None:
        imports.add("load_subject")
        setup = _call("subject = load_subject", [literal(target), "beside=__file__"], depth=1)
        if subject.venue != Subject(subject.code).venue:
            imports.add("Subject")
            moved = [
                "subject.code",
                "subject.invariants",
                literal(subject.venue),
                "subject.settle_seconds",
            ]
            setup += _call("subject = Subject", moved, depth=1)
        arguments.append("subject")
    elif settings := _settings(subject):
        imports.add("Subject")
        setup = _call("subject = Subject", settings, depth=1)
        arguments.append("subject")
    if failure.run.config != Config():
        imports.add("Config")
        setup += _call_with("config = Config", failure.run.config, depth=1)
        arguments.append("config" if arguments else "config=config")
    if failure.real:
        arguments.append("real=True")
    lines = [f"from orderproof.models import {', '.join(sorted(imports))}"]
    lines += _import_faults(failure)
    lines += ["", "", f"def {test_name(failure)}():"]
    said = printable(f"Once broke {failure.invariant}: {failure.message}")
    lines += textwrap.wrap(said, _WIDTH, initial_indent="    # ", subsequent_indent="    # ")
    lines += [*setup, f"    with World({', '.join(arguments)}) as world:"]
    for step in failure.run.steps:
        lines += _call_with(f"world.{steps.verb(type(step))}", step, depth=2)
    return "\n".join([*lines, "        world.heal()", ""])


def _settings(subject: Subject) -> list[str]:
    usual = Subject()
    return [
        f"{name}={literal(getattr(subject, name))}"
        for name in ("venue", "settle_seconds")
        if getattr(subject, name) != getattr(usual, name)
    ]


def _import_faults(failure: Failure) -> list[str]:
    names: set[str] = set()
    for step in failure.run.steps:
        if isinstance(step, steps.Scripted):
            names.update(fault.name for call in ANY_CALL for fault in getattr(step, call))
            names.update(interrupt.effect for interrupt in step.interrupts)
    head = "from orderproof.models.faults import "
    if len(line := head + ", ".join(sorted(names))) <= _WIDTH:
        return [line] if names else []
    return [head + "(", *(f"    {name}," for name in sorted(names)), ")"]


def _call_with(function: str, value: Struct, depth: int) -> list[str]:
    return _call(function, arguments_of(value), depth)


def _call(function: str, arguments: list[str], depth: int) -> list[str]:
    indent = "    " * depth
    if len(line := f"{indent}{function}({', '.join(arguments)})") <= _WIDTH:
        return [line]
    return [f"{indent}{function}(", *(f"{indent}    {each}," for each in arguments), f"{indent})"]
