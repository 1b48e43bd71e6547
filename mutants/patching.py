"""Switches mutants on and off in a running process, by giving its functions other code."""

import inspect
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from importlib import import_module
from types import CodeType, FunctionType
from typing import Any

from orderproof.mutants.definitions import PACKAGE, gateway_folder, places
from orderproof.mutants.mutant import Edit, Mutant, StaleMutant

_originals: dict[FunctionType, CodeType] = {}


def can_share_a_process(mutants: Iterable[Mutant]) -> bool:
    """Whether they edit only functions, and no edit spoils another."""
    try:
        _codes(mutants)
    except (StaleMutant, SyntaxError):
        return False
    return True


def switch_on(mutants: Iterable[Mutant]) -> None:
    """These, and no others."""
    for function, code in _originals.items():
        function.__code__ = code
    for function, code in _codes(mutants).items():
        _originals.setdefault(function, function.__code__)
        function.__code__ = code


def _codes(mutants: Iterable[Mutant]) -> dict[FunctionType, CodeType]:
    edits: dict[FunctionType, list[Edit]] = defaultdict(list)
    for edit in (edit for mutant in mutants for edit in mutant.edits):
        edits[_function(edit.name)].append(edit)
    return {function: _compiled(function, tuple(some)) for function, some in edits.items()}


@cache
def _function(name: str) -> FunctionType:
    file, local_name = places(name)[0]
    found: Any = import_module(".".join([PACKAGE, *file.removesuffix(".py").split("/")]))
    for part in local_name.split("."):
        found = vars(found).get(part)
    found = found.fget if isinstance(found, property) else found
    found = inspect.unwrap(found.func if isinstance(found, cached_property) else found)
    if not isinstance(found, FunctionType):
        raise StaleMutant(f"{name} is not a function")
    return found


@cache
def _compiled(function: FunctionType, edits: tuple[Edit, ...]) -> CodeType:
    [(file, source)] = Mutant("", "", "", *edits).sources().items()
    module = compile(source, gateway_folder() / file, "exec", dont_inherit=True)
    alike = function.__qualname__, function.__code__.co_freevars
    for code in _within(module):
        if (code.co_qualname, code.co_freevars) == alike:
            return code
    raise StaleMutant(f"{function.__qualname__} is edited beyond its body")


def _within(code: CodeType) -> Iterator[CodeType]:
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield each
            yield from _within(each)
