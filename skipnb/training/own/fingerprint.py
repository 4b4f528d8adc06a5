"""A digest of what a reader's function or class would do, so that an edit makes a new run.

It covers the bytecode, and all that the bytecode reaches: defaults, closures, base classes and
global values. Source text would not do, since a file may have changed after it was imported.
Comments, docstrings and layout do not count. Installed libraries count by name alone.
"""

import dis
import hashlib
import importlib.util
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import torch

from skipnb.errors import OptionError

_SCALARS = (type(None), type(...), bool, int, float, complex, str, bytes, range)


class Fingerprint:
    """`modules` are the reader's own files that were met on the way."""

    def __init__(self, value: Any) -> None:
        self.modules: set[ModuleType] = set()
        self._seen: dict[int, Any] = {}  # holds them too, or an id could be used again
        self.digest = hashlib.sha256(ascii(self._describe(value)).encode()).hexdigest()[:12]

    def _describe(self, value: Any) -> Any:
        if type(value) in _SCALARS:
            return value
        if type(value) is tuple:
            return tuple(map(self._describe, value))
        if isinstance(value, set | frozenset):
            return "set", sorted(ascii(self._describe(item)) for item in sorted(value, key=repr))
        if isinstance(value, CodeType):
            steps = (step for step in dis.get_instructions(value) if step.opname != "NOP")
            return value.co_varnames, [(s.opname, self._describe(s.argval)) for s in steps]
        if isinstance(value, ModuleType):
            return value.__name__ if self._is_library(value.__name__) else "a module"
        if isinstance(value, type | FunctionType) and self._is_named_by_library(value):
            # Ours may move between files from one release to the next.
            home = "skipnb" if value.__module__.startswith("skipnb.") else value.__module__
            return home, value.__qualname__
        if id(value) in self._seen:
            return "again", list(self._seen).index(id(value))
        self._seen[id(value)] = value
        return self._describe(tuple(self._parts(value)))

    def _parts(self, value: Any) -> Iterator[Any]:
        if isinstance(value, FunctionType):
            yield from (value.__code__, value.__defaults__, _items(value.__kwdefaults__ or {}))
            yield tuple(cell.cell_contents for cell in value.__closure__ or ())
            if not self._is_library(value.__globals__.get("__name__")):
                yield from self._reached(value)
        elif isinstance(value, type):
            yield value.__bases__
            for name, member in sorted(vars(value).items()):
                if isinstance(member, FunctionType) or not name.startswith(("__", "_abc_")):
                    yield name, member
        elif isinstance(value, staticmethod | classmethod):
            yield type(value), value.__func__
        elif isinstance(value, property):
            yield value.fget, value.fset
        elif isinstance(value, torch.Tensor):
            yield value.dtype, tuple(value.shape), repr(value.flatten().tolist())
        else:
            yield from _as_pickled(value)

    def _reached(self, function: FunctionType) -> Iterator[Any]:
        """The global values that it reads, and those that it reads from the reader's modules."""
        steps = list(_all_instructions(function.__code__))
        for step in steps:
            if step.opname == "IMPORT_NAME":
                _refuse_own_import(function, step.argval)
        names = sorted({step.argval for step in steps if step.opcode in dis.hasname})
        read = sorted({step.argval for step in steps if step.opname == "LOAD_GLOBAL"})
        found = [(n, function.__globals__[n]) for n in read if n in function.__globals__]
        closed_over = [("", cell.cell_contents) for cell in function.__closure__ or ()]
        found, opened = found + closed_over, set()
        for name, value in found:  # grows, for modules within modules
            yield name, value
            own = isinstance(value, ModuleType) and not self._is_library(value.__name__)
            if own and value not in opened:
                opened.add(value)
                found += [(n, vars(value)[n]) for n in names if n in vars(value)]

    def _is_named_by_library(self, value: type | FunctionType) -> bool:
        return self._is_library(value.__module__) and "<" not in value.__qualname__

    def _is_library(self, name: str | None) -> bool:
        module = sys.modules.get(name or "")
        if module is None or name == "__main__":
            return False
        if not _installed(module.__name__, getattr(module, "__file__", None)):
            self.modules.add(module)
        return module not in self.modules


def _installed(name: str, file: str | None) -> bool:
    package = name.partition(".")[0]
    if package in ("skipnb", "torch"):
        return True
    if file is None:
        return package in sys.builtin_module_names
    parents = Path(file).parents
    standard = package in sys.stdlib_module_names and Path(dis.__file__).parent in parents
    return standard or any(p.name in ("site-packages", "dist-packages") for p in parents)


def _refuse_own_import(function: FunctionType, name: str) -> None:
    """A worker would import its own copy, which might be older than the reader's."""
    package = name.partition(".")[0]
    if package in sys.stdlib_module_names:
        return
    spec = importlib.util.find_spec(package) if package else None
    if not package or (spec and not _installed(package, spec.origin)):
        raise OptionError(
            f"{function.__qualname__} imports your module {name or '.'} as it runs. Import it at "
            "the top of the file or cell, so that a change to it can be noticed."
        )


def _all_instructions(code: CodeType) -> Iterator[dis.Instruction]:
    for step in dis.get_instructions(code):
        yield step
        if isinstance(step.argval, CodeType):
            yield from _all_instructions(step.argval)


def _items(mapping: dict[str, Any]) -> tuple[Any, ...]:
    return tuple(sorted(mapping.items()))


def _as_pickled(value: Any) -> Iterator[Any]:
    """Any other object is its type and its state, as pickle would take it apart."""
    if hasattr(value, "__wrapped__"):  # such as a cached function, which pickles as a bare name
        yield value.__wrapped__
        return
    try:
        parts = value.__reduce_ex__(4)
    except TypeError as error:
        raise OptionError(
            f"Your model's code reads a {type(value).__name__} from outside it, which cannot be "
            "compared between runs or sent to a worker. Make it inside the function."
        ) from error
    for part in [parts] if isinstance(parts, str) else parts:
        yield tuple(part) if isinstance(part, Iterator) else part
