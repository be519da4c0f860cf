"""Who refers to a function."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from mcp_migrate.model.module import last_name, module_of, parent
from mcp_migrate.model.nodes import Callable, assigned_targets, call_of
from mcp_migrate.model.values import Function, Object
from mcp_migrate.text.search import TextSearch

if TYPE_CHECKING:
    from mcp_migrate.model.model import Model

Reference = tuple[ast.expr, bool]
"""An expression that means the function, and whether `self` is already bound."""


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
    means_it = partial(_means, model, function)
    for name in names:
        for mention in model.mentions(name, TextSearch.takes_from_elsewhere, module_of(function), means_it):
            yield _reference(model, function, mention)


def _initialisations(model: Model, owner: ast.ClassDef, initialiser: Callable) -> Iterator[Reference]:
    subclasses = model.subclasses(owner)
    for module in dict.fromkeys(map(module_of, subclasses)):
        for access in module.attributes.get("__init__", ()):
            if _means(model, initialiser, access):
                yield _reference(model, initialiser, access)
    for cls in (owner, *subclasses):
        lineage = model.lineage(cls)
        if not model.defines(lineage[: lineage.index(owner)], "__init__"):
            yield from ((call.func, True) for call in model.constructions(cls))


def _means(model: Model, function: Callable, mention: ast.expr) -> bool:
    values = model.values(mention)
    if (function, True) in values or (function, False) in values:  # As a `Function` is, and quicker to make.
        return True
    owner = parent(function)
    return type(owner) is ast.ClassDef and bool(owner.bases) and _may_land_in(model, owner, mention)


def _reference(model: Model, function: Callable, mention: ast.expr) -> Reference:
    return mention, Function(function, bound=False) not in model.values(mention)


def _may_land_in(model: Model, cls: ast.ClassDef, access: ast.expr) -> bool:
    """Whether it is a call on one of the project's own bases of that class."""
    bases = [base for base in model.lineage(cls)[1:] if isinstance(base, ast.ClassDef)]
    if not bases or not isinstance(access, ast.Attribute):
        return False
    return any(isinstance(value, Object) and value.cls in bases for value in model.values(access.value))


def calls_on_unknowns(model: Model, name: str) -> Iterator[ast.Call]:
    for access in model.attributes(name):
        call = call_of(access)
        if not call or module_of(access).is_test or not model.is_unknown(access.value):
            continue
        if not any(map(model.library.is_foreign, model.makers(access.value))):
            yield call
