"""A fingerprint of a user's own method or parser, so that results from before an edit are not taken for its own."""

import dis
import inspect
import re
import sys
import sysconfig
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import torch
import xxhash

OURS = __name__.partition(".")[0]
LIBRARY_FOLDERS = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
PLAIN_VALUES = (str, bytes, int, float, type(None))

_containers_as_first_seen: dict[int, tuple[object, list[object]]] = {}
"""A list or a dict that grows as a program runs has not been edited. Each is kept, so that its id stays its own."""


def fingerprint_of_code(instance: object) -> dict[str, str]:
    """Covers the class, and the functions and constants of the user's that it refers to. Empty for our own classes.

    It hashes bytecode, so comments and layout do not count, and a class from a notebook has one too.
    """
    kind = type(instance)
    if _package(kind.__module__) == OURS:
        return {}
    walk = _Walk(_package(kind.__module__))
    parts = list(walk.parts(kind))
    for name, value in sorted(getattr(instance, "__dict__", {}).items()):
        # Such as the arguments of a plain `__init__`, which are no dataclass fields.
        if name not in walk.variables and (own := list(walk.parts(value))):
            parts.append((name, own))
    return {"code": xxhash.xxh3_64_hexdigest(repr(parts).encode())}


class _Walk:
    def __init__(self, package: str) -> None:
        self.package = package
        self.seen: set[int] = set()
        self.variables: set[str] = set()
        """The attributes that methods assign to as they run."""

    def parts(self, thing: Any) -> Iterator[object]:
        if isinstance(thing, PLAIN_VALUES):
            yield thing
        elif isinstance(thing, tuple):
            for item in thing:
                yield from self.parts(item)
        elif isinstance(thing, slice):
            yield from self.parts((thing.start, thing.stop, thing.step))
        elif isinstance(thing, frozenset):
            yield sorted(repr(list(self.parts(item))) for item in thing)
        elif isinstance(thing, CodeType):
            yield thing.co_code, thing.co_names
            yield from self.parts(thing.co_consts)
        elif id(thing) not in self.seen:
            self.seen.add(id(thing))
            yield from self._parts_of_object(thing)

    def _parts_of_object(self, thing: Any) -> Iterator[object]:
        if isinstance(thing, list | dict | set):
            if id(thing) not in _containers_as_first_seen:
                _containers_as_first_seen[id(thing)] = thing, list(self.parts(_frozen(thing)))
            yield from _containers_as_first_seen[id(thing)][1]
        elif isinstance(thing, re.Pattern):
            yield thing.pattern, thing.flags
        elif isinstance(thing, np.ndarray | torch.Tensor):
            yield xxhash.xxh3_64_hexdigest(repr(thing.tolist()).encode())
        elif isinstance(thing, property):
            yield from self.parts(thing.fget)
        elif isinstance(thing, type):
            yield from self._parts_of_class(thing)
        elif isinstance(function := inspect.unwrap(thing), FunctionType) and self._is_users(function.__module__):
            yield from self._parts_of_function(function)

    def _parts_of_class(self, kind: type) -> Iterator[object]:
        for base in kind.__mro__:
            if not self._is_users(base.__module__):
                continue
            members = {name: one for name, one in vars(base).items() if not name.startswith("__") or _is_written(one)}
            for name, member in members.items():
                if isinstance(member, FunctionType) and name not in ("__init__", "__post_init__"):
                    self.variables |= _names(member.__code__, "STORE")
            for name in sorted(members.keys() - self.variables):
                yield name, list(self.parts(members[name]))

    def _parts_of_function(self, function: FunctionType) -> Iterator[object]:
        yield from self.parts((function.__code__, function.__defaults__, _frozen(function.__kwdefaults__ or {})))
        scope = {**function.__globals__, **inspect.getclosurevars(function).nonlocals}
        constants = sorted(_names(function.__code__, "LOAD") - _names(function.__code__, "STORE"))
        for name in constants:
            value = scope.get(name)
            if isinstance(value, ModuleType) and self._is_users(value.__name__):
                value = tuple(vars(value).get(attribute) for attribute in constants)
            yield from self.parts(value)

    def _is_users(self, module: str | None) -> bool:
        """The class's own package is, even if installed. So is all code that is not installed."""
        package = _package(module or "builtins")
        if package in (OURS, self.package):
            return package != OURS
        file = getattr(sys.modules.get(package), "__file__", None)
        return file is not None and not file.startswith(LIBRARY_FOLDERS)


def _names(code: CodeType, operation: str) -> set[str]:
    """The global, enclosed and attribute names that `code`, or a function inside it, loads or stores."""
    operations = [f"{operation}_{place}" for place in ("GLOBAL", "DEREF", "ATTR", "METHOD")]
    names = {instruction.argval for instruction in dis.get_instructions(code) if instruction.opname in operations}
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names |= _names(constant, operation)
    return names


def _is_written(member: object) -> bool:
    """Of the double-underscore members, those that Python and `dataclass` do not make up."""
    if not isinstance(member, FunctionType) or member.__name__ == "__annotate__":
        return False
    return inspect.unwrap(member).__code__.co_filename != "<string>"


def _frozen(container: list[Any] | dict[Any, Any] | set[Any]) -> tuple[Any, ...] | frozenset[Any]:
    if isinstance(container, set):
        return frozenset(container)
    return tuple(container.items() if isinstance(container, dict) else container)


def _package(module: str) -> str:
    return module.partition(".")[0]
