"""What an expression can be. The model answers with a set of these.

None is ever changed. They are not `frozen`, since such classes take twice as long to define and to instantiate.
"""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from mcp_migrate.model.module import module_of
from mcp_migrate.model.nodes import Callable


@dataclass(unsafe_hash=True, repr=False)
class Unknown:
    """Something the model cannot follow."""


@dataclass(unsafe_hash=True, repr=False)
class Const:
    value: object


@dataclass(unsafe_hash=True, repr=False)
class Symbol:
    """A module, class, function or constant from outside the project."""

    name: str
    """Its canonical dotted name, the same under every re-export."""
    path: str = ""
    """The dotted name by which the project reached it."""


@dataclass(unsafe_hash=True, repr=False)
class Package:
    """A module or package of the project, by its path without a suffix."""

    stem: str


@dataclass(unsafe_hash=True, repr=False)
class Class:
    node: ast.ClassDef


@dataclass(unsafe_hash=True, repr=False)
class Function:
    node: Callable
    bound: bool = False


@dataclass(unsafe_hash=True, repr=False)
class Object:
    """An instance of a class, or the result of an outside function about which nothing more is known."""

    cls: str | ast.ClassDef
    site: ast.AST | None = None
    """The expression or parameter that produced it."""


@dataclass(unsafe_hash=True, repr=False)
class Method:
    """An outside class's method, or a container's, bound to its receiver."""

    receiver: Value
    name: str


@dataclass(unsafe_hash=True, repr=False)
class Display:
    """A list, set, tuple, dict or comprehension written in the project. Its items are looked up on demand."""

    node: ast.expr


@dataclass(unsafe_hash=True, repr=False)
class Collection:
    """Anything that holds or yields items: a container, a generator, a context manager, a queue."""

    kind: str
    items: Values
    keys: Values = frozenset()


@dataclass(unsafe_hash=True, repr=False)
class Row:
    """A tuple of known length."""

    columns: tuple[Values, ...]
    site: ast.AST | None = None


Value = Unknown | Const | Symbol | Package | Class | Function | Object | Method | Display | Collection | Row
Values = frozenset[Value]

NOTHING: Values = frozenset()
UNKNOWN: Values = frozenset({Unknown()})
NONE: Values = frozenset({Const(None)})
MOCK = "unittest.mock.Mock"


def one(value: Value) -> Values:
    return frozenset((value,))


def union(parts: Iterable[Values]) -> Values:
    return NOTHING.union(*parts)


def is_mock(value: Value) -> bool:
    return isinstance(value, Object) and value.cls == MOCK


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
    return frozenset([value for value in values - NONE if not is_vague(value)])


def widened(values: Values) -> Values:
    """A large set, less what only slows its readers: constants, tests' data, and where own instances were made."""
    return frozenset(map(_widened, values))


def _widened(value: Value) -> Value:
    if isinstance(value, Object) and (isinstance(value.cls, ast.ClassDef) or value.cls.startswith("builtins.")):
        return Object(value.cls)
    is_test_data = isinstance(value, Display) and module_of(value.node).is_test
    return Unknown() if is_test_data or (isinstance(value, Const) and value.value is not None) else value
