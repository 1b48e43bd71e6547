"""A mutant is a few edits to the gateway's source, applied in memory as it is imported."""

import difflib
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, ModuleType
from typing import NamedTuple

from orderproof.mutants.definitions import PACKAGE, gateway_folder, original, places, spans

# All that holds a reference to the gateway's classes.
_IMPORTED_AFRESH = ("gateway", "models", "reports")


class StaleMutant(Exception):
    """An edit no longer applies exactly once."""


class Edit(NamedTuple):
    name: str  # of the function, method or constant that it changes: "Admission.admit"
    old: str  # stands once inside it
    new: str


@dataclass(frozen=True, init=False)
class Mutant:
    id: str
    origin: str
    fault: str
    edits: tuple[Edit, ...]
    note: str

    def __init__(self, id: str, origin: str, fault: str, *edits: Edit, note: str = "") -> None:
        vars(self).update(id=id, origin=origin, fault=fault, edits=edits, note=note)

    def sources(self) -> dict[str, str]:
        """The edited files' text, by name."""
        edited: dict[str, str] = {}
        for name, old, new in self.edits:
            if len(found := places(name)) != 1:
                raise StaleMutant(f"the gateway defines {name} {len(found)} times, not once")
            [(file, local_name)] = found
            source = edited.get(file) or original(file)
            span = spans(source)[local_name]
            if (times := source[span].count(old)) != 1:
                raise StaleMutant(
                    f"its edit of {name} applies {times} times, not once: {old.strip()[:60]!r}"
                )
            changed = source[span].replace(old, new)
            edited[file] = source[: span.start] + changed + source[span.stop :]
        return edited

    def diff(self) -> str:
        return "".join(
            line
            for file, source in self.sources().items()
            for line in difflib.unified_diff(
                original(file).splitlines(keepends=True),
                source.splitlines(keepends=True),
                f"gateway/{file}",
                f"gateway/{file} ({self.id})",
            )
        )


def install(sources: Mapping[str, str]) -> None:
    """From now on, this process imports the edited gateway. There is no way back."""
    by_path = {str(gateway_folder() / file): source for file, source in sources.items()}
    for name in list(sys.modules):
        top, *rest = name.split(".")
        if top == "orderproof" and rest and rest[0] in _IMPORTED_AFRESH:
            del sys.modules[name]
            vars(sys.modules[top]).pop(rest[0], None)
    sys.meta_path.insert(0, _Finder(by_path))


class _Finder(MetaPathFinder):
    def __init__(self, sources: Mapping[str, str]) -> None:
        self._sources = sources

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(PACKAGE) else None
        if spec is not None and spec.origin and spec.origin in self._sources:
            spec.loader = _Loader(name, spec.origin, self._sources[spec.origin])
        return spec


class _Loader(SourceFileLoader):
    """It neither reads nor writes cached bytecode."""

    def __init__(self, name: str, path: str, source: str) -> None:
        super().__init__(name, path)
        self._source = source

    def get_code(self, name: str) -> CodeType:
        return compile(self._source, self.path, "exec", dont_inherit=True)
