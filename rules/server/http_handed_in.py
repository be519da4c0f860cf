"""A setting that the code which serves hands to a factory, for the factory to unpack into the constructor."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    Program,
    assigned_targets,
    bindings,
    call_taking,
    function_of,
    onward,
    parent,
    uses,
)

from ..usage.http_usage import HttpUsage
from ..usage.mappings import value_for
from .http_carrying import call_that_gave, carried


def handed_in(program: Program, usage: HttpUsage, name: str) -> ast.expr | None:
    """Its value, if that can go straight to the calls that serve and nothing would miss it in the factory."""
    keys = usage.unpacked.get(name, [])
    if len(keys) != 1 or len(usage.constructions) != 1 or None in usage.unpacked or name in usage.accesses:
        return None
    construction, value = usage.constructions[0], value_for(keys[0])
    factory, call = function_of(construction), _call_handing(program, keys[0], construction)
    if not value or not factory or not call or program.functions(call.func) != [factory]:
        return None
    servings = [serving.access for serving in usage.servings if serving.is_http]
    if not servings or any(call_that_gave(access.value) is not call for access in servings):
        return None
    return value if all(carried(program, value, access) for access in servings) else None


def _call_handing(program: Program, key: ast.AST, construction: ast.Call) -> ast.Call | None:
    """The call that is given the keyword or its dict, if only the constructor looks into that."""
    holder, factory = parent(key), function_of(construction)
    if isinstance(holder, ast.Call) and factory and factory.args.kwarg:
        reads = uses(factory.args.kwarg.arg, factory.args.kwarg)
        return holder if all(call_taking(read) is construction for read in reads) else None
    if not isinstance(holder, ast.Dict) or not function_of(holder):
        return None
    if any(len(bindings(getattr(target, "id", ""), target)) != 1 for target in assigned_targets(holder)):
        return None
    calls = []
    for use in onward(program, holder):
        call = call_taking(use)
        if call and call is not construction:
            calls.append(call)
        elif not call and not _is_kept_as_it_is(use):
            return None
    return calls[0] if len(calls) == 1 and function_of(calls[0]) is function_of(holder) else None


def _is_kept_as_it_is(mapping: ast.expr) -> bool:
    """`options = mapping`, or `mapping or {}`."""
    holder = parent(mapping)
    if isinstance(holder, ast.BoolOp):
        return ast.unparse(holder) == f"{ast.unparse(mapping)} or {{}}"
    targets = assigned_targets(mapping)
    return bool(targets) and all(isinstance(target, ast.Name) for target in targets)
