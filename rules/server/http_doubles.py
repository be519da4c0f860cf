"""The stand-ins that tests put in the place of the server's class and of its methods."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from mcp_migrate.api import (
    FUNCTIONS,
    Package,
    Program,
    Symbol,
    TextSearch,
    Values,
    argument,
    assigned_targets,
    call_of,
    function_of,
    imported,
    last_name,
    module_of,
    parameters,
    parent,
    remembered,
    string_of,
    takes_self,
    uses,
)

ANYTHING = imported("unittest.mock", "ANY")
EXPECTATIONS = (
    "assert_called_with",
    "assert_called_once_with",
    "assert_any_call",
    "assert_awaited_with",
    "assert_awaited_once_with",
)


class Patch(NamedTuple):
    call: ast.Call
    name: str
    """Of the attribute that it replaces."""
    owner: Values
    """What has that attribute."""
    replacement: ast.expr | None

    @property
    def mentions(self) -> list[ast.Name]:
        """Where the test reads the stand-in."""
        holder = parent(self.call)
        bound: list[ast.AST | None] = [self.replacement, *assigned_targets(self.call)]
        if isinstance(holder, ast.withitem):
            bound.append(holder.optional_vars)
        found = [use for name in bound if isinstance(name, ast.Name) for use in uses(name.id, name)]
        if isinstance(holder, FUNCTIONS) and not self.replacement:
            found += _injected(holder, self.call)
        return found


def _injected(test: ast.FunctionDef | ast.AsyncFunctionDef, decorator: ast.Call) -> list[ast.Name]:
    """`patch` hands its mocks to the test innermost first."""
    patches = [_as_patch(outer) for outer in reversed(test.decorator_list)]
    injecting = [found[0] for found in patches if found and not found[1]]
    received = parameters(test)[takes_self(test) :]
    if decorator not in injecting or injecting.index(decorator) >= len(received):
        return []
    return uses(received[injecting.index(decorator)].arg, test.body[0])


def _as_patch(call: ast.AST) -> tuple[ast.Call, ast.expr | None] | None:
    """The call with its replacement, if it is `patch`, `patch.object` or `monkeypatch.setattr`."""
    if not isinstance(call, ast.Call) or last_name(call.func) not in ("patch", "object", "setattr") or not call.args:
        return None
    return call, argument(call, "new", 1 if string_of(call.args[0]) else 2)


@remembered
def patches_of(program: Program, name: str) -> list[Patch]:
    found = []
    for module in program.mentioning(name):
        if not module.is_test or not module.shows(TextSearch.has_in_dotted_string, name):
            continue
        for call in module.nodes(ast.Call):
            patch = _as_patch(call)
            if not patch:
                continue
            owner, _, last = (string_of(call.args[0]) or "").rpartition(".")
            if last == name:
                found.append(Patch(call, name, program.dotted(owner, call, program.tracing_flow), patch[1]))
            elif len(call.args) > 1 and string_of(call.args[1]) == name:
                found.append(Patch(call, name, program.origins(call.args[0]), patch[1]))
    return found


def class_doubles(program: Program, construction: ast.Call) -> Iterator[ast.expr]:
    """Where tests read a mock that they put in the place of the class that this call builds."""
    for patch in patches_of(program, last_name(construction.func)):
        modules = [program.imports.module(value.stem) for value in patch.owner if isinstance(value, Package)]
        is_in_sdk = any(isinstance(value, Symbol) and value.name.startswith("mcp.") for value in patch.owner)
        if is_in_sdk or (function_of(construction) and module_of(construction) in modules):
            yield from patch.mentions


def expectation_on(mock: ast.expr) -> ast.Call | None:
    """The `mock.assert_called_with(...)` or its like that this mention of a mock is part of."""
    holder = parent(mock)
    return call_of(holder) if isinstance(holder, ast.Attribute) and holder.attr in EXPECTATIONS else None
