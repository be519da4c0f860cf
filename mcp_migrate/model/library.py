"""What the model knows of an outside library, read from generated facts."""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypedDict

from mcp_migrate.model.values import MOCK, NONE, UNKNOWN, Collection, Object, Row, Symbol, Values, one, union

if TYPE_CHECKING:
    from mcp_migrate.model.model import Model

Type = Any
"""A canonical name, a list of a head and its arguments, or None for any type. A callable ends in its result."""

DOUBLES = (MOCK, "types.SimpleNamespace")
MAPPINGS = {"dict", "Dict", "Mapping", "MutableMapping", "defaultdict", "DefaultDict", "OrderedDict"}


class Signature(TypedDict):
    parameters: dict[str, Type]
    positional: int
    required: list[str]
    returns: Type


class Library:
    """One or more releases of a package. The first that knows a name answers for it."""

    def __init__(self, package: str, *releases: dict[str, Any]) -> None:
        self.package, self.releases = package, releases
        self.yielded_by: dict[tuple[str, str], str] = {}
        """By class and attribute: the keyword whose context manager supplies that attribute's value."""
        self.telltales: dict[str, str] = {}
        """Attribute names that give away the class of a receiver about which nothing else is known."""
        self.callbacks: dict[str | None, Type] = {}
        """Keywords that give away the type of the function passed under them, wherever that goes."""
        self.duck_type: Callable[[Model, ast.arg], str | None] = lambda model, parameter: None
        """The class of a parameter that nothing is known to be passed to, going by its use."""
        self.chained: tuple[str, ...] = ()
        """Other packages whose methods' results are worth a name, as in `package.Client.get`."""
        self.decorators: dict[tuple[str, str], list[Type]] = {}
        """By class and method: what the functions registered through that decorator are called with."""
        self._exports_of: dict[str, dict[str, str]] = {}
        self._members_of: dict[str, dict[str, Type | Signature]] = {}

    def _lookup(self, section: str, name: str) -> Iterator[Any]:
        return (release[section][name] for release in self.releases if name in release[section])

    @cached_property
    def _classes(self) -> dict[str, dict[str, Any]]:
        found: dict[str, dict[str, Any]] = {}
        for release in reversed(self.releases):
            found |= release["classes"]
        return found

    def owns(self, name: str) -> bool:
        return name.partition(".")[0] == self.package

    def is_foreign(self, name: str) -> bool:
        """Whether it belongs to a third party, and is not named after this library as its adapters are."""
        return self.package not in name.lower() and name.partition(".")[0] not in sys.stdlib_module_names

    def tells_apart(self, cls: str) -> bool:
        """Whether it matters where each instance of the class was made."""
        return self.owns(cls) or cls.startswith((*self.chained, *DOUBLES, "pydantic.AnyUrl"))

    def is_distinctive(self, name: str) -> bool:
        """Whether it is a member's name of several words, which other code seldom has by chance."""
        return name in self._distinctive

    @cached_property
    def _distinctive(self) -> set[str]:
        classes = (cls for release in self.releases for cls in release["classes"].values())
        members = {name for cls in classes for name in cls.get("members", ())}
        return {name for name in members if not name.startswith("__") and not (name.isalpha() and name.islower())}

    def is_module(self, name: str) -> bool:
        return any(name in release["modules"] for release in self.releases)

    def is_class(self, name: str) -> bool:
        return name in self._classes

    def exports(self, module: str) -> dict[str, str]:
        """The canonical names of all that the module has."""
        if module not in self._exports_of:
            found = self._exports_of[module] = {}
            for name, home in map(_unpacked, " ".join(self._lookup("modules", module)).split()):
                found.setdefault(name, home)
        return self._exports_of[module]

    def export(self, module: str, name: str) -> str | None:
        """The canonical name of `module.name`."""
        return self.exports(module).get(name) or (f"{module}.{name}" if self.is_module(f"{module}.{name}") else None)

    @cached_property
    def _renamed(self) -> dict[str, list[str]]:
        """The other names of what is exported under any."""
        lines = (line for release in self.releases for line in release["modules"].values() if "=" in line)
        entries = {entry for line in lines for entry in line.split() if "=" in entry}
        found: dict[str, list[str]] = {}
        for name, home in sorted(map(_unpacked, entries)):
            if not home.endswith(name):
                found.setdefault(home, []).append(name)
        return found

    def spellings(self, canonical: str) -> list[str]:
        """The names under which any release exports it."""
        return [canonical.rpartition(".")[2], *self._renamed.get(canonical, ())]

    def lineage(self, cls: str) -> list[str]:
        return [cls, *self._classes.get(cls, {}).get("bases", ())]

    def fields(self, cls: str) -> list[str]:
        return self._classes.get(cls, {}).get("fields", [])  # type: ignore[no-any-return]

    def members(self, cls: str) -> list[str]:
        """Its own, without those of its bases."""
        return list(self._classes.get(cls, {}).get("members", ()))

    def all_members(self, cls: str) -> dict[str, Type | Signature]:
        """With those of its bases."""
        if cls not in self._members_of:
            found = self._members_of[cls] = {}
            for release in reversed(self.releases):
                classes = release["classes"]
                for base in reversed([cls, *classes.get(cls, {}).get("bases", ())]):
                    found.update(classes.get(base, {}).get("members", ()))
        return self._members_of[cls]

    def has_member(self, cls: str, name: str) -> bool:
        return cls in self._classes and name in self.all_members(cls)

    def member(self, cls: str, name: str) -> Type | Signature:
        return self.all_members(cls).get(name)

    def signature(self, name: str, method: str | None = None) -> Signature | None:
        """Of a function, a class's constructor, or a method."""
        found: Any = None if method else next(self._lookup("functions", name), None)
        found = found or self.member(name, method or "__init__")
        return found if isinstance(found, dict) else None  # type: ignore[return-value]

    def signatures(self, lineage: Iterable[object], method: str) -> Iterator[Signature]:
        """That method of each of these classes that is the library's and has it."""
        return filter(None, (self.signature(cls, method) for cls in lineage if isinstance(cls, str)))

    def alias(self, name: str) -> Type:
        return next(self._lookup("aliases", name), None)

    def variable(self, name: str) -> Type:
        return next(self._lookup("variables", name), None)

    def callback_parameters(self, declared: Type) -> list[Type]:
        """What a function is called with, if it is passed where this type is declared."""
        if isinstance(declared, str):
            call = self.signature(declared, "__call__")
            return list(call["parameters"].values()) if call else []
        if declared and declared[0] == "union":
            return next(filter(None, map(self.callback_parameters, declared[1:])), [])
        return declared[1:-1] if declared and declared[0] == "callable" else []

    def instances(self, declared: Type, site: ast.AST | None) -> Values:
        if declared is None or declared == "pydantic.BaseModel":
            return UNKNOWN
        if isinstance(declared, str):
            return NONE if declared == "None" else one(Object(declared, site))
        head, *arguments = declared
        if head == "type":
            return one(Symbol(arguments[0])) if arguments[0] else UNKNOWN
        if head is None or not arguments:
            return UNKNOWN
        if head == "callable":
            return one(Collection("callable", self.instances(arguments[-1], site)))
        if self.owns(head):
            return one(Object(head, site))
        inner = [None if argument == "..." else self.instances(argument, site) for argument in arguments]
        return union(filter(None, inner)) if head == "union" else generic(head.rpartition(".")[2], inner, site)


def _unpacked(entry: str) -> tuple[str, str]:
    """The name and the home of an export, which the facts give as `name=home`, or as `home` if that ends in the name."""
    name, _, home = entry.rpartition("=")
    return name or home.rpartition(".")[2], home


def generic(head: str, arguments: list[Values | None], site: ast.AST | None) -> Values:
    """The values of a standard generic type such as `dict[K, V]`. None stands for `...`."""
    known = [argument for argument in arguments if argument is not None] or [UNKNOWN]
    if head in ("Awaitable", "Coroutine", "Task", "Future"):
        return known[-1]
    if head in ("tuple", "Tuple") and arguments and None not in arguments:
        return one(Row(tuple(known), site))
    if head in MAPPINGS:
        return one(Collection("dict", known[-1], known[0]))
    return one(Collection(head.lower(), known[0]))
