"""Reading and reshaping the arguments of a call to the SDK."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import takewhile

from mcp_migrate.api import (
    AddItem,
    Const,
    Display,
    Edit,
    Object,
    Program,
    Replace,
    Value,
    copy,
    function_of,
    is_none,
    last_name,
    positionals,
)

from .. import sdk
from .mappings import unpacked_keywords, value_for

ENVIRONMENT_READS = ("os.environ.get", "os.getenv")


def v1_positions(name: str, method: str | None = None) -> list[str]:
    signature = sdk.v1().signature(name, method)
    return list(signature["parameters"])[: signature["positional"]] if signature else []


def beyond_the_name(call: ast.Call) -> ast.expr | None:
    """The second positional argument. A constructor's own `*args` is settled where it is called."""
    given = positionals(call)
    if len(given) < 2:
        return None
    if isinstance(given[1], ast.Starred) and last_name(given[0]) == "name":
        method = function_of(call)
        if method and method.name == "__init__" and method.args.vararg:
            return None
    return given[1]


def bind(call: ast.Call, name: str, method: str | None = None) -> dict[str, ast.expr]:
    """The arguments that are written out, by the name of v1's parameter."""
    written = takewhile(lambda given: not isinstance(given, ast.Starred), positionals(call))
    by_position = dict(zip(v1_positions(name, method), written, strict=False))
    return by_position | {given.arg: given.value for given in call.keywords if given.arg}


def add_keyword(call: ast.Call, code: str) -> AddItem:
    """Before any `**mapping`."""
    return AddItem(call, code, before=next((given for given in call.keywords if not given.arg), None))


def positionals_to_keywords(call: ast.Call, name: str, keep: int) -> list[Edit]:
    """Nothing if a `*args` hides which parameter an argument fills."""
    if any(isinstance(given, ast.Starred) for given in call.args):
        return []
    named = list(zip(v1_positions(name), positionals(call), strict=False))[keep:]
    return [Replace(value, f"{parameter}={copy(value)}") for parameter, value in named]


def may_be_none(program: Program, node: ast.expr) -> bool:
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.Or):
        return may_be_none(program, node.values[-1])
    return any(value == Const(None) or _is_read_without_default(value) for value in program.origins(node))


def _is_read_without_default(value: Value) -> bool:
    if not isinstance(value, Object) or value.cls not in ENVIRONMENT_READS or not isinstance(value.site, ast.Call):
        return False
    read = value.site
    return not read.keywords and (len(read.args) < 2 or is_none(read.args[1]))


def all_arguments(program: Program, call: ast.Call, name: str, method: str | None = None) -> list[tuple[str, ast.expr]]:
    """Like `bind`, with the values that its `*sequence` and `**mappings` are seen to hold."""
    found = list(bind(call, name, method).items())
    for spread in _spread(program, positionals(call)):
        pairs = zip(v1_positions(name, method), spread, strict=False)
        found += [(parameter, value) for parameter, value in pairs if value not in call.args]
    for parameter, keys in unpacked_keywords(program, call).items():
        if parameter:
            found += [(parameter, value) for value in map(value_for, keys) if value]
    return found


def _spread(program: Program, given: list[ast.expr]) -> Iterator[list[ast.expr]]:
    """The lists of arguments that one which ends in `*rest` can stand for."""
    if not given or not isinstance(last := given[-1], ast.Starred):
        return
    for value in program.origins(last.value):
        if isinstance(value, Display) and isinstance(value.node, ast.Tuple | ast.List):
            yield [*given[:-1], *value.node.elts]
    function = function_of(last)
    if function and function.args.vararg in program.definitions(last.value):
        yield from ([*given[:-1], *caller.extra(function)] for caller in program.invocations(function))
