"""The code under analysis, and the questions that rules ask about it."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable as AnyCallable
from collections.abc import Hashable, Iterable
from typing import Any

from mcp_migrate.model import callers, escapes, importing, makers, proof
from mcp_migrate.model.flow import Flow
from mcp_migrate.model.imports import ImportResolver
from mcp_migrate.model.index import Index, unwrapped
from mcp_migrate.model.invocations import Invocation, invocations
from mcp_migrate.model.library import Library
from mcp_migrate.model.module import Module, last_name, module_of, parent
from mcp_migrate.model.nodes import (
    Callable,
    call_of,
    enclosing,
    is_literal,
    is_load,
    is_super,
    only_forwards,
    string_of,
)
from mcp_migrate.model.remembering import derived, remembered
from mcp_migrate.model.scopes import reaching, variables
from mcp_migrate.model.values import (
    NONE,
    UNKNOWN,
    Class,
    Collection,
    Const,
    Function,
    Method,
    Object,
    Package,
    Symbol,
    Unknown,
    Value,
    Values,
    class_named,
    informative,
    is_mock,
    union,
)
from mcp_migrate.text.search import TextSearch

IMPORTS_IT = TextSearch.takes_from_elsewhere
PLAIN_DATA = {"str", "bytes", "int", "float", "bool", "dict", "list", "set", "tuple"}


class Model(Index):
    """The modules that are analysed together."""

    def __init__(self, modules: list[Module], imports: ImportResolver, library: Library) -> None:
        super().__init__(modules, imports, library)
        self.answers: dict[Hashable, dict[Hashable, Any]] = defaultdict(dict)
        """By question, and by what it was asked about."""
        self.flow, self.tracing_flow = Flow(self), Flow(self, trace=True)
        self.meanings = callers.Meanings(self.flow)
        self._lineages: dict[ast.ClassDef, list[str | ast.ClassDef]] = {}

    def discard(self) -> None:
        """Forget all that was worked out. No question can be asked after this."""
        for name in ("answers", "flow", "tracing_flow", "meanings", "budget", "_results", "_lineages"):
            vars(self).pop(name, None)

    # What is this expression?

    def values(self, node: ast.AST) -> Values:
        return self.flow.values(node)

    def origins(self, node: ast.AST) -> Values:
        """Like `values`, but through annotations: each object's `site` is where it was really made."""
        return self.tracing_flow.values(node)

    def origins_of_kind(self, node: ast.AST, may_be: AnyCallable[[Value], bool]) -> Values:
        """`origins`, or just `values` if those show that it is of some other kind. Tracing can lead through all the code."""
        values = self.values(node)
        known = informative(values)
        return self.origins(node) if not known or any(map(may_be, known)) else values

    def is_instance(self, node: ast.AST, *classes: str | ast.ClassDef) -> bool:
        """Whether the expression can be an instance of one of the classes."""
        seen = {value.cls for value in self.values(node) if type(value) is Object}
        return any(not set(self.lineage(cls)).isdisjoint(classes) for cls in seen)

    def is_unknown(self, node: ast.AST) -> bool:
        return not informative(self.values(node))

    def has_unknown_receiver(self, access: ast.Attribute) -> bool:
        """`super()` has no value of its own, and is known by the bases of its class."""
        return not self.above(access) if is_super(access.value) else self.is_unknown(access.value)

    def symbols(self, node: ast.AST) -> set[str]:
        return {value.name for value in self.values(node) if isinstance(value, Symbol)}

    def must_be(self, node: ast.AST, *classes: str | ast.ClassDef) -> bool:
        """Whether the expression can only be an instance of one of the classes, apart from None and tests' mocks.

        An annotation or an `isinstance` test is taken at its word.
        """
        if not self.is_instance(node, *classes):
            return False
        places = proof.sources(self, node, by_type=True)
        if places is None:
            return False
        values = union(map(self.values, [node, *places])) - NONE
        return all(is_mock(value) or self.is_a(value, *classes) for value in values)

    def constants(self, node: ast.AST) -> set[object] | None:
        """The constants that the expression can only be, or None if it can be anything else. Fit to edit by."""
        places = proof.sources(self, node, by_type=False)
        if not places or not all(map(is_literal, places)):
            return None
        return {value.value for value in union(map(self.values, places)) if isinstance(value, Const)}

    def seen_constants(self, node: ast.AST) -> set[object]:
        """The constants that the expression is seen to be. It may be anything else too: a sign, never a proof."""
        return {value.value for value in self.origins(node) if isinstance(value, Const)}

    def makers(self, node: ast.AST) -> set[str]:
        """The outside classes and functions whose results the expression is seen to be taken from."""
        return makers.makers(self, node)

    def functions(self, node: ast.AST) -> list[Callable]:
        values = self.values(node)
        if not values or not all(map(self._is_no_function, values)):
            values = self.origins(node)
        return self.in_order(value.node for value in values if isinstance(value, Function))

    def _is_no_function(self, value: Value) -> bool:
        """Whether that is certain without tracing it to its origin."""
        if isinstance(value, Object) and isinstance(value.cls, str):
            return value.cls.removeprefix("builtins.") in PLAIN_DATA
        if isinstance(value, Object):
            return not self.is_protocol(value) and not self.defines(self.lineage(value.cls), "__call__")
        if isinstance(value, Collection):
            return value.kind in PLAIN_DATA
        return not isinstance(value, (Unknown, Function, Method))

    def is_a(self, value: Value, *classes: str | ast.ClassDef) -> bool:
        return isinstance(value, Object) and not set(classes).isdisjoint(self.lineage(value.cls))

    def is_protocol(self, value: Value) -> bool:
        return self.is_a(value, "typing.Protocol", "typing_extensions.Protocol")

    def classes_of(self, value: Value) -> list[str | ast.ClassDef]:
        return self.lineage(value.cls) if isinstance(value, Object) else []

    def lineage(self, cls: str | ast.ClassDef) -> list[str | ast.ClassDef]:
        """The class and its bases, nearest first."""
        if isinstance(cls, str):
            return [*self.library.lineage(cls)]
        if cls not in self._lineages:
            self._lineages[cls] = [cls]  # In case it is among its own bases.
            inherited = [above for base in cls.bases for above in self._lineage_of(base)]
            self._lineages[cls] = list(dict.fromkeys([cls, *inherited]))
        return self._lineages[cls]

    def above(self, access: ast.Attribute) -> list[str | ast.ClassDef]:
        """The classes in which `super().name` or `Base.name(self, ...)` looks."""
        if isinstance(access.value, ast.Call):
            owner = enclosing(access, ast.ClassDef)
            return self.lineage(owner)[1:] if owner else []
        return self._lineage_of(access.value)

    def _lineage_of(self, base: ast.expr) -> list[str | ast.ClassDef]:
        classes = filter(None, map(class_named, self.values(base)))
        return [above for cls in classes for above in self.lineage(cls)]

    def definitions(self, node: ast.AST, seen: frozenset[ast.AST] = frozenset()) -> list[ast.AST]:
        """The bindings that a name or a module's attribute leads to, through the project's own imports."""
        if node in seen:
            return []
        if isinstance(node, ast.Name) and is_load(node):
            found = reaching(node)
        elif isinstance(node, ast.Attribute):
            stems = [value.stem for value in self.values(node.value) if isinstance(value, Package)]
            found = [binding for stem in stems for binding in self._globals(stem, node.attr)]
        else:
            found = self._imported_bindings(node)
            if not found:
                return [node]
        return [last for binding in found for last in self.definitions(binding, seen | {node})]

    def _imported_bindings(self, alias: ast.AST) -> list[ast.AST]:
        statement = parent(alias)
        if not isinstance(alias, ast.alias) or not isinstance(statement, ast.ImportFrom):
            return []
        stem = self.imports.source_of(module_of(alias), statement)
        return self._globals(stem, alias.name) if stem else []

    def _globals(self, stem: str, name: str) -> list[ast.AST]:
        module = self.imports.module(stem)
        return variables(module, name).get(module.tree, []) if module else []

    def dotted(self, text: str, at: ast.AST, flow: Flow | None = None) -> Values:
        """What a dotted path in a string, such as a patch target, refers to."""
        flow = flow or self.flow
        parts = text.split(".")
        if not all(part.isidentifier() for part in parts):
            return UNKNOWN
        count = len(parts)
        while count > 1 and not self.imports.resolve(module_of(at), ".".join(parts[:count])):
            count -= 1
        found = importing.module_named(flow, module_of(at), ".".join(parts[:count]))
        for part in parts[count:]:
            found = flow.attribute(found, part, at)
        return found

    def patched(self, call: ast.Call, flow: Flow | None = None) -> Values | None:
        """What a `patch(...)` or `patch.object(...)` call replaces; None for any other call."""
        flow = flow or self.flow
        name = last_name(call.func)
        if name == "patch" and call.args:
            target = string_of(call.args[0]) or ""
            if "." in target and "/" not in target:
                return informative(self.dotted(target, call, flow))
        if name == "object" and len(call.args) > 1 and (attribute := string_of(call.args[1])):
            return informative(flow.attribute(flow.values(call.args[0]), attribute, call))
        return None

    # Where is this used?

    @derived
    def uses_of(self, symbol: str) -> list[ast.expr]:
        """The expressions that mean an outside class or function."""
        package = symbol.partition(".")[0]
        sign = None if package == "builtins" else IMPORTS_IT
        found = []
        for name in self.library.spellings(symbol):
            found += self.mentions(name, sign, package, lambda mention: symbol in self.symbols(mention))
        return self.in_order(found)

    @derived
    def calls_to(self, symbol: str) -> list[ast.Call]:
        callees = (unwrapped(use, only_generic=True) for use in self.uses_of(symbol))
        return list(filter(None, map(call_of, callees)))

    @derived
    def calls_on_unknowns(self, name: str) -> list[ast.Call]:
        """The calls of `x.name(...)`, outside tests, where `x` may be anything that the project loads."""
        return list(callers.calls_on_unknowns(self, name))

    def members(self, cls: str, name: str) -> list[ast.Attribute]:
        """The accesses of an outside class's own attribute on its instances, not of an override with its own signature."""
        return self.in_order(access for access in self.attributes(name) if self.is_member(access, cls))

    def is_member(self, node: ast.Attribute, cls: str) -> bool:
        lineages = [self.above(node)] if is_super(node.value) else map(self.classes_of, self.values(node.value))
        for lineage in lineages:
            if cls in lineage and all(map(only_forwards, self.bindings_in(lineage, node.attr))):
                return True
        return False

    def defines(self, lineage: Iterable[str | ast.ClassDef], name: str) -> bool:
        """Whether one of the project's classes among these has the name in its body."""
        return bool(self.bindings_in(lineage, name))

    def bindings_in(self, lineage: Iterable[str | ast.ClassDef], name: str) -> list[ast.AST]:
        own = (cls for cls in lineage if isinstance(cls, ast.ClassDef))
        return [binding for cls in own for binding in variables(module_of(cls), name).get(cls, ())]

    def method_calls(self, cls: str, name: str) -> list[ast.Call]:
        return list(filter(None, map(call_of, self.members(cls, name))))

    @derived
    def subclasses(self, base: str | ast.ClassDef) -> list[ast.ClassDef]:
        found: list[ast.ClassDef] = []
        names = [*self.library.spellings(base)] if isinstance(base, str) else [base.name]
        home = None if isinstance(base, str) else module_of(base)
        for name in names:
            for mention in self.mentions(name, TextSearch.hands_on, home):
                cls = parent(unwrapped(mention, only_generic=True))
                if isinstance(cls, ast.ClassDef) and cls not in found and base in self.lineage(cls)[1:]:
                    found.append(cls)
                    names.append(cls.name)
        return self.in_order(found)

    @derived
    def constructions(self, cls: ast.ClassDef) -> list[ast.Call]:
        """The calls that make an instance of exactly this class."""

        def means_it(node: ast.expr) -> bool:
            return Class(cls) in self.values(node)

        callees = self.mentions(cls.name, IMPORTS_IT, module_of(cls), means_it)
        callees += [name for name in module_of(cls).names.get("cls", ()) if call_of(name) and means_it(name)]
        return self.in_order(filter(None, map(call_of, callees)))

    @derived
    def references(self, function: Callable) -> list[tuple[ast.expr, bool]]:
        """The expressions that mean this function, each with whether `self` is already bound."""
        return list(callers.references(self, function))

    @remembered
    def dynamic_stores(self, module: Module) -> list[tuple[ast.expr, str | None]]:
        return list(escapes.dynamic_stores(module))

    def invocations(self, function: Callable) -> list[Invocation]:
        return list(invocations(self, function))
