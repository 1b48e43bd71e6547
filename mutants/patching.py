"""Switches mutants on and off in a running process: functions get other code, constants values."""

import inspect
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from importlib import import_module
from textwrap import dedent
from types import CodeType, FunctionType
from typing import Any

from orderproof.mutants.definitions import PACKAGE, gateway_folder, places, spans
from orderproof.mutants.mutant import Edit, Mutant, StaleMutant

_Changes = dict[tuple[object, str], object]  # by owner and attribute

_originals: _Changes = {}


def can_share_a_process(mutants: Iterable[Mutant]) -> bool:
    """Whether no edit spoils another."""
    try:
        _changes(mutants)
    except (StaleMutant, SyntaxError):
        return False
    return True


def switch_on(mutants: Iterable[Mutant]) -> None:
    """These, and no others."""
    for (owner, attribute), value in _originals.items():
        setattr(owner, attribute, value)
    for (owner, attribute), value in _changes(mutants).items():
        _originals.setdefault((owner, attribute), getattr(owner, attribute))
        setattr(owner, attribute, value)


def _changes(mutants: Iterable[Mutant]) -> _Changes:
    edits: dict[tuple[str, str], list[Edit]] = defaultdict(list)
    for edit in (edit for mutant in mutants for edit in mutant.edits):
        edits[_place(edit.name)].append(edit)
    return {
        key: value
        for place, some in edits.items()
        for key, value in _changes_to(*place, tuple(some)).items()
    }


@cache
def _place(name: str) -> tuple[str, str]:
    return places(name)[0]


@cache
def _changes_to(file: str, name: str, edits: tuple[Edit, ...]) -> _Changes:
    source = Mutant("", "", "", *edits).sources()[file]
    module = import_module(".".join([PACKAGE, *file.removesuffix(".py").split("/")]))
    class_name, _, attribute = name.rpartition(".")
    owner = getattr(module, class_name) if class_name else module
    old: Any = vars(owner)[attribute]
    old = old.fget if isinstance(old, property) else old
    old = inspect.unwrap(old.func if isinstance(old, cached_property) else old)
    names = dict(vars(module))
    exec(dedent(source[spans(source)[name]]), names)
    if isinstance(old, FunctionType):
        code = _code_for(old, file, source)
        return {(old, "__code__"): code, (old, "__defaults__"): names[attribute].__defaults__}
    modules = (each for key, each in sys.modules.items() if key.startswith(PACKAGE))
    holders = [owner] if class_name else [e for e in modules if vars(e).get(attribute) is old]
    return {(each, attribute): names[attribute] for each in holders}


def _code_for(function: FunctionType, file: str, source: str) -> CodeType:
    alike = function.__qualname__, function.__code__.co_freevars
    for code in _within(compile(source, gateway_folder() / file, "exec", dont_inherit=True)):
        if (code.co_qualname, code.co_freevars) == alike:
            return code
    raise StaleMutant(f"{function.__qualname__} is edited beyond its body")


def _within(code: CodeType) -> Iterator[CodeType]:
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield each
            yield from _within(each)
