"""Who refers to a function."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

from mcp_migrate.model.index import Test
from mcp_migrate.model.module import last_name, module_of, parent
from mcp_migrate.model.nodes import Callable, assigned_targets, call_of
from mcp_migrate.model.values import Function, Object
from mcp_migrate.text.search import TextSearch

if TYPE_CHECKING:
    from mcp_migrate.model.flow import Flow
    from mcp_migrate.model.model import Model

Reference = tuple[ast.expr, bool]
"""An expression that means the function, and whether `self` is already bound."""


class Meanings(dict[ast.expr, frozenset[ast.AST]]):
    """For a mention: the functions that it can be, and the project's classes on whose instances it is read.

    Many functions may share a name, and each has to go through all the mentions of that.
    """

    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._distinct: dict[frozenset[ast.AST], frozenset[ast.AST]] = {}
        """Most mentions mean the same as some other, and share its set."""

    def __missing__(self, mention: ast.expr) -> frozenset[ast.AST]:
        found: list[ast.AST] = [value.node for value in self._flow.values(mention) if type(value) is Function]
        if type(mention) is ast.Attribute:
            classes = (value.cls for value in self._flow.values(mention.value) if type(value) is Object)
            found += [cls for cls in classes if type(cls) is ast.ClassDef]
        meaning = frozenset(found)
        meaning = self._distinct.setdefault(meaning, meaning)
        if self._flow.is_settled(mention):
            self[mention] = meaning
        return meaning


def references(model: Model, function: Callable) -> Iterator[Reference]:
    owner = parent(function)
    if isinstance(function, ast.Lambda):
        yield function, False
        names = [last_name(target) for target in assigned_targets(function)]
    elif function.name == "__init__" and isinstance(owner, ast.ClassDef):
        yield from _initialisations(model, owner, function)
        return
    else:
        names = [function.name]
    means_it = _test_for(model, function)
    for name in names:
        for mention in model.mentions(name, TextSearch.takes_from_elsewhere, module_of(function), means_it):
            yield _reference(model, function, mention)


def _initialisations(model: Model, owner: ast.ClassDef, initialiser: Callable) -> Iterator[Reference]:
    subclasses = model.subclasses(owner)
    means_it = _test_for(model, initialiser)
    for module in dict.fromkeys(map(module_of, subclasses)):
        for access in filter(means_it, module.attributes.get("__init__", ())):
            yield _reference(model, initialiser, access)
    for cls in (owner, *subclasses):
        lineage = model.lineage(cls)
        if not model.defines(lineage[: lineage.index(owner)], "__init__"):
            yield from ((call.func, True) for call in model.constructions(cls))


def _test_for(model: Model, function: Callable) -> Test:
    """Whether a mention of its name means it. A call on one of the project's own bases of its class may land in it."""
    owner = parent(function)
    bases = model.lineage(owner)[1:] if isinstance(owner, ast.ClassDef) else []
    wanted = {function, *bases}
    meanings = model.meanings
    return lambda mention: not wanted.isdisjoint(meanings[mention])


def _reference(model: Model, function: Callable, mention: ast.expr) -> Reference:
    return mention, Function(function, bound=False) not in model.values(mention)


def calls_on_unknowns(model: Model, name: str) -> Iterator[ast.Call]:
    for access in model.attributes(name):
        call = call_of(access)
        if not call or module_of(access).is_test or not model.is_unknown(access.value):
            continue
        if not any(map(model.library.is_foreign, model.makers(access.value))):
            yield call
