"""Which of a project's uses of httpx meet the SDK, and so have to become httpx2."""

from __future__ import annotations

import ast
import re
from functools import cache

from mcp_migrate.api import (
    FUNCTIONS,
    Class,
    Collection,
    Display,
    Function,
    Object,
    Program,
    Symbol,
    Values,
    ancestors,
    bound_name,
    call_of,
    call_taking,
    contents,
    in_annotation,
    is_within,
    last_name,
    parent,
    remembered,
    returned,
    uses,
)

from .. import sdk
from ..usage.arguments import all_arguments
from ..usage.references import imports_of

TAKE_HTTPX = (*sdk.HTTP_TRANSPORTS, "mcp.shared._httpx_utils.create_mcp_http_client")
SHARED_PARAMETERS = ("auth", "http_client", "httpx_client_factory", "timeout")
EXCEPTION = re.compile(r"(Error|Exception|[a-z]Timeout|Redirects|Protocol|InvalidURL)$")


@remembered
def httpx_names(program: Program) -> dict[ast.expr, str]:
    """Each expression that names something in httpx, with that name."""
    found: dict[ast.expr, str] = {}
    for alias in imports_of(program, "httpx"):
        for use in uses(bound_name(alias), alias):
            node = (
                holder
                if isinstance(parent(alias), ast.Import) and isinstance(holder := parent(use), ast.Attribute)
                else use
            )
            found[node] = node.attr if isinstance(node, ast.Attribute) else alias.name
    return {node: name for node, name in found.items() if name != "httpx"}


def is_exception(name: str) -> bool:
    return bool(EXCEPTION.search(name))


@cache
def _providers() -> list[str]:
    """The SDK's auth classes, which are httpx2's on v2."""
    return [cls for cls in sdk.facts("v1")["classes"] if "httpx.Auth" in sdk.v1().lineage(cls)]


class Conversion:
    """Grows from the SDK's parameters: to what fills them, what that is built from, and what else it is given to."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.converted: set[ast.expr] = set()
        self.foreign: list[ast.expr] = []
        """Auth objects of third parties, which derive from httpx's."""
        self._made: set[ast.AST] = set()
        for call in (each for name in TAKE_HTTPX for each in program.calls_to(name)):
            owner = min(program.symbols(call.func) & set(TAKE_HTTPX))
            for name, value in all_arguments(program, call, owner):
                if name in SHARED_PARAMETERS:
                    self._trace(program.origins(value) | program.values(value), is_auth=name == "auth")
        has_provider = any(program.mentioning(each.rpartition(".")[2]) for each in _providers())
        while (self.converted or has_provider) and (
            reached := [each for each in self.names if each not in self.converted and self._meets_converted(each)]
        ):
            for node in reached:
                self._convert(node)

    @property
    def names(self) -> dict[ast.expr, str]:
        return httpx_names(self.program)

    def _trace(self, values: Values, is_auth: bool = False) -> None:
        for value in values:
            if isinstance(value, Function | Class):
                self._convert_within(value.node)
            elif isinstance(value, Display | Collection):
                self._trace(contents(self.program.tracing_flow, value) - values)
            elif isinstance(value, Symbol) and value.name.startswith("httpx."):
                self.converted.update(
                    each
                    for each, name in self.names.items()
                    if f"httpx.{name}" == value.name and not call_of(each) and not in_annotation(each)
                )
            elif isinstance(value, Object):
                self._trace_object(value, is_auth)

    def _trace_object(self, value: Object, is_auth: bool) -> None:
        lineage = self.program.classes_of(value)
        maker = value.site.func if isinstance(value.site, ast.Call) else value.site
        if any(isinstance(cls, str) and cls.startswith("httpx.") for cls in lineage):
            for cls in lineage:
                if isinstance(cls, ast.ClassDef):
                    self._convert_within(cls)
            if isinstance(maker, ast.expr) and maker in self.names:
                self._convert(maker)
        elif (
            is_auth
            and isinstance(value.cls, str)
            and isinstance(value.site, ast.Call)
            and not re.match(r"(mcp|httpx2|builtins|unittest)\.", value.cls)
        ):
            self.foreign.append(value.site)

    def _convert(self, node: ast.expr) -> None:
        if node not in self.converted:
            self.converted.add(node)
            if call := call_of(node):
                self._made.add(call)
                for given in (*call.args, *(each.value for each in call.keywords)):
                    self._trace(self.program.origins(given))

    def _convert_within(self, definition: ast.AST) -> None:
        if definition not in self._made:
            self._made.add(definition)
            for node in [each for each in self.names if is_within(each, definition)]:
                self._convert(node)

    def is_converted(self, values: Values) -> bool:
        """Whether any of these is an httpx2 object once the fix is made."""
        for value in values:
            lineage = self.program.classes_of(value)
            from_sdk = (
                any(isinstance(cls, str) and self.program.library.owns(cls) for cls in lineage)
                and "httpx.Auth" in lineage
            )
            site = value.site if isinstance(value, Object) else None
            by_sdk = isinstance(site, ast.Call) and last_name(site.func) == "create_mcp_http_client"
            if (
                from_sdk
                or by_sdk
                or site in self._made
                or site in self.converted
                or not self._made.isdisjoint(cls for cls in lineage if isinstance(cls, ast.ClassDef))
            ):
                return True
        return False

    def _meets_converted(self, node: ast.expr) -> bool:
        origins, test = self.program.origins, call_taking(node)
        if call := call_of(node):
            return any(
                self.is_converted(origins(each)) for each in (*call.args, *(given.value for given in call.keywords))
            )
        if test and last_name(test.func) == "isinstance":
            return not is_exception(self.names[node]) and self.is_converted(origins(test.args[0]))
        if not in_annotation(node):
            return False
        holder = next(each for each in ancestors(node) if isinstance(each, (ast.arg, ast.AnnAssign, *FUNCTIONS)))
        flow = self.program.tracing_flow
        held = (
            returned(flow, holder)
            if isinstance(holder, FUNCTIONS)
            else origins(holder.target if isinstance(holder, ast.AnnAssign) else holder)
        )
        return self.is_converted(held)


@remembered
def conversion(program: Program) -> Conversion:
    return Conversion(program)
