"""What an expression can be. The model answers with a set of these.

They are tuples, which hash several times as fast as dataclasses. Tuples with equal items are equal whatever their
class, so a class whose fields could hold the same as another's has a `tag`.
"""

from __future__ import annotations

import ast
import sys
from collections import abc
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import filterfalse
from typing import NamedTuple

from mcp_migrate.model.module import PLACE, module_of
from mcp_migrate.model.nodes import Callable


class Unknown(NamedTuple):
    """Something the model cannot follow."""

    tag: object = object()


class Const(NamedTuple):
    value: object


class Symbol(NamedTuple):
    """A module, class, function or constant from outside the project."""

    name: str
    """Its canonical dotted name, the same under every re-export."""
    path: str = ""
    """The dotted name by which the project reached it."""


class Package(NamedTuple):
    """A module or package of the project, by its path without a suffix."""

    stem: str
    tag: object = object()


class Class(NamedTuple):
    node: ast.ClassDef


class Function(NamedTuple):
    node: Callable
    bound: bool = False


class Object(NamedTuple):
    """An instance of a class, or the result of an outside function about which nothing more is known."""

    cls: str | ast.ClassDef
    site: ast.AST | None = None
    """The expression or parameter that produced it."""


class Method(NamedTuple):
    """An outside class's method, or a container's, bound to its receiver."""

    receiver: Value
    name: str


class Display(NamedTuple):
    """A list, set, tuple, dict or comprehension written in the project. Its items are looked up on demand."""

    node: ast.expr


class Collection(NamedTuple):
    """Anything that holds or yields items: a container, a generator, a context manager, a queue."""

    kind: str
    items: Values
    keys: Values = frozenset()


class Row(NamedTuple):
    """A tuple of known length."""

    columns: tuple[Values, ...]
    site: ast.AST | None = None


Value = Unknown | Const | Symbol | Package | Class | Function | Object | Method | Display | Collection | Row
Values = frozenset[Value]

NOTHING: Values = frozenset()
UNKNOWN: Values = frozenset({Unknown()})
NONE: Values = frozenset({Const(None)})
TEXT: Values = frozenset({Object("builtins.str")})
MOCK = "unittest.mock.Mock"


def one(value: Value) -> Values:
    return frozenset((value,))


def union(parts: Iterable[Values]) -> Values:
    return NOTHING.union(*parts)


class _Ordered(frozenset[Value]):
    __slots__ = ("_order",)
    _order: list[Value] | None

    def __iter__(self) -> Iterator[Value]:
        if not self._order:
            self._order = sorted(frozenset.__iter__(self), key=_place)
        return iter(self._order)


def ordered(values: Values) -> Values:
    """The same set, with one order on every run. The model's answers have that, but not sets that are made of them.

    The order of questions decides where a cycle opens and a budget ends, and a plain set's goes by addresses.
    """
    if len(values) < 2 or type(values) is _Ordered:
        return values
    found = _Ordered(values)
    found._order = None
    return found


def _place(value: Value) -> tuple[tuple[str, int, int], str]:
    """The code that it stands for, and its name or kind."""
    if type(value) is Method:
        return _place(value.receiver)
    if type(value) is Collection and value.items:
        return min(map(_place, value.items))
    name = value[0] if type(value[0]) is str else type(value).__name__
    for part in value:
        if isinstance(part, ast.AST):
            return PLACE(part), name
    return ("", 0, 0), name


def is_mock(value: Value) -> bool:
    return isinstance(value, Object) and value.cls == MOCK


def class_named(value: Value) -> str | ast.ClassDef | None:
    """The class that the value is, or may be if it comes from outside."""
    if isinstance(value, Class):
        return value.node
    return value.name if isinstance(value, Symbol) else None


def is_vague(value: Value) -> bool:
    """Whether the value could be anything, such as what a third party's function returned."""
    if type(value) is Object:
        return type(value.cls) is str and _names_no_class(value.cls)
    return type(value) is Unknown


@cache
def _names_no_class(name: str) -> bool:
    if name.partition(".")[0] in sys.stdlib_module_names:
        return name == MOCK
    return not name.rpartition(".")[2].lstrip("_")[:1].isupper()


def informative(values: Values) -> Values:
    return frozenset(filterfalse(is_vague, values)) - NONE


def widened(values: Values, tells_apart: abc.Callable[[str], bool]) -> Values:
    """A large set, less what only slows its readers: constants, tests' data, and where most instances were made.

    Containers of one kind become one. An outside class keeps all its instances if rules tell them apart, and else one.
    """
    found: set[Value] = set()
    collections: dict[str, list[Collection]] = {}
    instances: dict[str, list[Object]] = {}
    for value in values:
        if type(value) is Collection:
            collections.setdefault(value.kind, []).append(value)
        elif type(value) is Object and type(value.cls) is str and not value.cls.startswith("builtins."):
            instances.setdefault(value.cls, []).append(value)
        else:
            found.add(_vaguer(value))
    found.update(map(_merged, collections.values()))
    for cls, alike in instances.items():
        found.update(alike if len(alike) < 2 or tells_apart(cls) else [min(alike, key=_how_telling)])
    return frozenset(found)


def _vaguer(value: Value) -> Value:
    if type(value) is Display:
        return Unknown() if module_of(value.node).is_test else value
    if type(value) is Object:
        return Object(value.cls) if value.site else value
    return Unknown() if type(value) is Const and value.value is not None else value


def _merged(alike: list[Collection]) -> Collection:
    if len(alike) == 1:
        return alike[0]
    kinds, items, keys = zip(*alike, strict=True)
    return Collection(kinds[0], union(items), union(keys))


def _how_telling(instance: Object) -> tuple[bool, str, int, int]:
    """A call comes first, and then the order of the text, so that every run keeps the same."""
    site = instance.site
    file = module_of(site).sort_key if site else ""
    return type(site) is not ast.Call, file, getattr(site, "lineno", 0), getattr(site, "col_offset", 0)
