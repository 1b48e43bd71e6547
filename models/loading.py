"""Finds a subject from `FILE.py:Name`."""

import hashlib
import importlib.util
import os
import sys
import traceback
from functools import reduce
from itertools import takewhile
from pathlib import Path
from types import ModuleType

from orderproof.models.bots.guard import network_guard
from orderproof.models.errors import CannotJudge
from orderproof.models.subject import Subject

_loaded: dict[Path, ModuleType] = {}


def load_subject(target: str, *, beside: str | os.PathLike[str] | None = None) -> Subject:
    """`Name` is a suite, or a class to test. A relative FILE is in `beside`'s folder."""
    file, _, name = target.rpartition(":")
    if not file.endswith(".py") or not name:
        raise CannotJudge(f"{target!r} is not of the form FILE.py:Name")
    module = load_file(Path(beside or "here").parent / file)
    found = find_in(module, name)
    if isinstance(subject := getattr(found, "subject", None), Subject):
        return subject
    # A class takes the invariants of its suite, so that naming it checks no less than pytest does.
    subjects = {
        subject
        for value in vars(module).values()
        if isinstance(value, type) and isinstance(subject := vars(value).get("subject"), Subject)
        if subject.code is found
    }
    if len(subjects) > 1:
        raise CannotJudge(f"{name} has several suites in {file}; name one of them")
    return subjects.pop() if subjects else Subject(found)


def find_in(module: ModuleType, name: str) -> type:
    try:
        found = reduce(getattr, name.split("."), module)
    except AttributeError:
        raise CannotJudge(f"{module.__file__} defines no {name}") from None
    if not isinstance(found, type):
        raise CannotJudge(f"{name} in {module.__file__} is not a class or a suite")
    return found


def load_file(path: Path) -> ModuleType:
    path = path.resolve()
    name = f"_orderproof_{hashlib.sha256(os.fsencode(path)).hexdigest()[:12]}"
    if path in _loaded:
        return _loaded[path]
    if not path.is_file():
        raise CannotJudge(f"there is no file {path}")
    if (path.parent / "__init__.py").exists():
        with network_guard():
            name = f"{_import_its_package(path)}.{name}"
    # As if it were run from its folder: its own imports must work.
    for folder in (str(Path.cwd()), str(path.parent)):
        if folder not in sys.path:
            sys.path.insert(0, folder)
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        with network_guard():
            spec.loader.exec_module(module)
    except CannotJudge:
        del sys.modules[name]
        raise
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        frames = traceback.extract_tb(error.__traceback__)
        where = "".join(f", line {f.lineno}" for f in frames[::-1] if f.filename == str(path))
        raise CannotJudge(f"importing {path}{where} raised {error!r}") from error
    _loaded[path] = module
    return module


def _import_its_package(path: Path) -> str:
    """So that its relative imports work."""
    packages = list(takewhile(lambda folder: (folder / "__init__.py").exists(), path.parents))
    sys.path.insert(0, str(packages[-1].parent))
    return importlib.import_module(".".join(each.name for each in reversed(packages))).__name__
