"""The ways in which code that is not in sight can call a function or change a variable."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

from mcp_migrate.model.imports import stem_of
from mcp_migrate.model.module import FunctionNode, Module, last_name, module_of, parent
from mcp_migrate.model.nodes import (
    assigned_targets,
    call_of,
    call_taking,
    decorator_names,
    in_annotation,
    is_load,
    starts_at,
    string_of,
)
from mcp_migrate.model.scopes import scope_of, uses, variables
from mcp_migrate.model.values import Class, Object, Package
from mcp_migrate.text.search import TextSearch

if TYPE_CHECKING:
    from mcp_migrate.model.model import Model

Family = list[str | ast.ClassDef]
"""A class with its bases and subclasses."""

PROPERTIES = {"property", "cached_property"}
TRANSPARENT_DECORATORS = {*PROPERTIES, "staticmethod", "classmethod", "override", "final", "cache", "lru_cache"}
INERT_BASES = {"builtins.object", "abc.ABC", "typing.Generic"}
READING_METHODS = {"get", "keys", "values", "items", "copy", "index", "count"}

SETTERS = ("setattr", "__setattr__", "vars")


def is_property(function: FunctionNode) -> bool:
    return bool(decorator_names(function) & PROPERTIES)


def is_wrapped(function: FunctionNode) -> bool:
    return bool(decorator_names(function) - TRANSPARENT_DECORATORS)


def is_overridden(model: Model, function: FunctionNode) -> bool:
    cls = parent(function)
    return isinstance(cls, ast.ClassDef) and model.defines(model.subclasses(cls), function.name)


def has_unseen_callers(model: Model, function: FunctionNode) -> bool:
    references = [reference for reference, _ in model.references(function)]
    if is_wrapped(function) or not references or not all(map(call_of, references)):
        return True
    if not module_of(function).is_test and all(module_of(reference).is_test for reference in references):
        return True
    cls = parent(function)
    if isinstance(cls, ast.ClassDef) and function.name == "__init__":
        return any(_class_escapes(model, member) for member in (cls, *model.subclasses(cls)))
    if isinstance(cls, ast.ClassDef) and (function.name.startswith("__") or _has_outside_base(model, cls)):
        return True
    if _is_offered_by_name(model, function.name) or "globals" in module_of(function).names:
        return True
    return any(model.is_unknown(access.value) for access in model.attributes(function.name))


def _is_offered_by_name(model: Model, name: str) -> bool:
    """Whether it stands in `__all__`, in an entry point such as "package.module:name", or where no search went."""
    if name in model.budget.cut_names:
        return True
    for module in model.mentioning(name):
        if f':{name}"' in module.file.text or f":{name}'" in module.file.text:
            return True
        if module.has_word("__all__") and module.search.has_string(name):
            return True
    return False


def _class_escapes(model: Model, cls: ast.ClassDef) -> bool:
    if cls.decorator_list or _is_offered_by_name(model, cls.name):
        return True
    for mention in model.mentions(cls.name, TextSearch.takes_from_elsewhere, module_of(cls)):
        is_used_in_place = isinstance(parent(mention), (ast.Attribute, ast.ClassDef)) or call_of(mention)
        if not is_used_in_place and not in_annotation(mention):
            return True
    return False


def _has_outside_base(model: Model, cls: ast.ClassDef) -> bool:
    for member in model.lineage(cls):
        if isinstance(member, str):
            if member not in INERT_BASES:
                return True
        elif member.keywords or any(map(model.is_unknown, member.bases)):
            return True
    return False


def has_generated_fields(model: Model, family: Family) -> bool:
    """Whether a library fills the class's attributes, as for a dataclass, a model, settings or an enum."""
    own = [cls for cls in family if isinstance(cls, ast.ClassDef)]
    return any(cls.decorator_list or _has_outside_base(model, cls) for cls in own)


def attribute_stores(model: Model, family: Family, name: str) -> list[ast.AST]:
    """The assignments to that attribute on anything that may belong to the family."""
    stores = model.stores(name)
    return [store for store in stores if model.is_unknown(store.value) or _belongs(model, store.value, family)]


def _belongs(model: Model, node: ast.expr, family: Family) -> bool:
    for value in model.values(node):
        if isinstance(value, Class) and value.node in family:
            return True
        if isinstance(value, Object) and value.cls in family:
            return True
    return False


def is_set_by_name(model: Model, family: Family, name: str) -> bool:
    if name in model.budget.cut_names:
        return True
    return any(_belongs(model, receiver, family) for receiver in _set_by_name(model, name))


def _set_by_name(model: Model, name: str) -> Iterator[ast.expr]:
    """The objects on which `setattr` or a `__dict__` may set that attribute."""
    yield from (given.value for given in model.keywords("namespace", "parse_args"))
    for module in dict.fromkeys(module for word in (*SETTERS, "__dict__") for module in model.mentioning(word)):
        if module.shows(TextSearch.can_set_by_name, name):
            yield from (receiver for receiver, named in model.dynamic_stores(module) if named in (None, name))


def dynamic_stores(module: Module) -> Iterator[tuple[ast.expr, str | None]]:
    """Each object whose attribute is set other than by assignment, with that attribute if it is a literal."""
    for access in module.attributes.get("__dict__", ()):
        if not _is_only_read(access):
            yield access.value, None
    callees = [node for word in SETTERS for node in (*module.names.get(word, ()), *module.attributes.get(word, ()))]
    for call in filter(None, map(call_of, callees)):
        if last_name(call.func) != "vars" and len(call.args) > 2:
            yield call.args[0], string_of(call.args[1])
        elif last_name(call.func) == "vars" and call.args and not _is_only_read(call):
            yield call.args[0], None


def is_global_set_elsewhere(model: Model, module: Module, name: str) -> bool:
    """Whether anything but the module's own assignments can bind its global."""
    own = variables(module, name).get(module.tree, [])
    if not own or all(isinstance(binding, (ast.alias, FunctionNode, ast.ClassDef)) for binding in own):
        return False  # Code that replaces these puts a stand-in there.
    if any(starts_at(star) > starts_at(own[0]) for star in module.definitions.get("*", ())):
        return True
    calls = filter(None, map(call_of, module.names.get("globals", ())))
    if not all(map(_is_only_read, calls)):
        return True
    package = Package(stem_of(module.path))
    receivers = [*(store.value for store in model.stores(name)), *_set_by_name(model, name)]
    if name in model.budget.cut_names:
        return True
    return any(package in model.values(receiver) or _is_looked_up_module(receiver) for receiver in receivers)


def _is_looked_up_module(node: ast.expr) -> bool:
    return isinstance(node, ast.Subscript) and last_name(node.value) == "modules"


def may_be_changed(model: Model, display: ast.expr) -> bool:
    """Whether a container can come to hold anything but what is written in it."""
    if isinstance(display, (ast.Tuple, ast.GeneratorExp)) or _is_only_read(display):
        return False
    targets = assigned_targets(display)
    if len(targets) != 1 or not isinstance(variable := targets[0], ast.Name):
        return True
    reads: list[ast.expr] = [*uses(variable.id, variable)]
    if isinstance(scope_of(variable), (ast.Module, ast.ClassDef)):
        reads += model.mentions(variable.id, TextSearch.takes_from_elsewhere, module_of(variable))
    return variable.id in model.budget.cut_names or not all(map(_is_only_read, reads))


def _is_only_read(container: ast.expr) -> bool:
    use = parent(container)
    if isinstance(use, ast.Subscript):
        return is_load(use)
    if isinstance(use, ast.Attribute):
        return use.attr in READING_METHODS
    if isinstance(use, ast.keyword):
        return use.arg is None
    if call := call_taking(container):
        return last_name(call.func) in ("len", "sorted", "list", "tuple", "set", "dict")
    return isinstance(use, (ast.Compare, ast.For, ast.comprehension, ast.Starred, ast.FormattedValue))
