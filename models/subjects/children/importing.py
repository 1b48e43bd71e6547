"""Imports a user's file, with the network and the user's other files out of reach."""

import hashlib
import importlib.util
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from difflib import get_close_matches
from functools import partial, reduce
from itertools import takewhile
from pathlib import Path
from types import ModuleType

from orderproof.models.errors import CannotJudge
from orderproof.models.subjects.children.guard import network_guard
from orderproof.models.subjects.children.secrecy import Secrets
from orderproof.models.subjects.children.shadow import writes_in_a_shadow

_loaded: dict[Path, ModuleType] = {}


def as_a_whole_program(file: str) -> str:
    return f"To test a whole program as it is: orderproof run --venue V -- python {file}"


def find_in(module: ModuleType, name: str) -> type:
    try:
        found = reduce(getattr, name.split("."), module)
    except AttributeError:
        classes = {key.lower(): key for key, each in vars(module).items() if isinstance(each, type)}
        hint = "".join(
            f"; did you mean {classes[e]}?" for e in get_close_matches(name.lower(), classes, 1)
        )
        raise CannotJudge(f"{module.__file__} defines no {name}{hint}") from None
    if not isinstance(found, type):
        raise CannotJudge(f"{name} in {module.__file__} is not a class or a suite")
    return found


@contextmanager
def harmless_import(secrets: Secrets) -> Iterator[None]:
    """Outside the box: no connection is made, no file is changed, and no key is printed."""
    nowhere = open(os.devnull, "w")  # noqa: SIM115 - a log handler may keep it
    with (
        redirect_stdout(nowhere),
        redirect_stderr(nowhere),
        writes_in_a_shadow(secrets.learn_from_file),
        network_guard(),
    ):
        yield


def load_file(path: Path, *, is_in_the_box: bool = False) -> ModuleType:
    secrets = Secrets()
    secrets.learn_from_file(str(path))
    guard = network_guard if is_in_the_box else partial(harmless_import, secrets)
    path = path.resolve()
    name = f"_orderproof_{hashlib.sha256(os.fsencode(path)).hexdigest()[:12]}"
    if path in _loaded:
        return _loaded[path]
    if not path.is_file():
        raise CannotJudge(f"there is no file {path}")
    if (path.parent / "__init__.py").exists():
        with guard():
            name = f"{_import_its_package(path)}.{name}"
    # As if it were run from its folder: its own imports must work.
    for folder in (str(Path.cwd()), str(path.parent)):
        if folder not in sys.path:
            sys.path.insert(0, folder)
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        with guard():
            spec.loader.exec_module(module)
    except CannotJudge as error:
        del sys.modules[name]
        if "orderproof" in path.read_text(errors="replace"):
            raise
        raise CannotJudge(f"{error}. {as_a_whole_program(path.name)}") from None
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        frames = traceback.extract_tb(error.__traceback__)
        where = "".join(f", line {f.lineno}" for f in frames[::-1] if f.filename == str(path))
        raise CannotJudge(f"importing {path}{where} raised {secrets.hide(repr(error))}") from None
    _loaded[path] = module
    return module


def _import_its_package(path: Path) -> str:
    """So that its relative imports work."""
    packages = list(takewhile(lambda folder: (folder / "__init__.py").exists(), path.parents))
    sys.path.insert(0, str(packages[-1].parent))
    return importlib.import_module(".".join(each.name for each in reversed(packages))).__name__
