"""Reading a `CallToolResult` where code read v1's list or pair."""

from __future__ import annotations

import ast
from typing import NamedTuple

from mcp_migrate.api import (
    Edit,
    InsertAfter,
    InsertBefore,
    Program,
    Replace,
    ancestors,
    assigned_targets,
    block_of,
    conditions,
    copy,
    fresh_name,
    imported,
    is_plain,
    is_super,
    is_within,
    keyword,
    last_name,
    module_of,
    nodes_in,
    parent,
    remembered,
    resolved,
    span,
    statement_of,
)

from .. import sdk
from .result_flow import Flow, flows, holds_only_results, tests_for_pair
from .result_shapes import Shape, reads_of, shape_of

RESULT = imported("mcp.types", "CallToolResult")
FIELDS = {"0": "content", "-2": "content", "1": "structured_content", "-1": "structured_content"}
"""By their index in the pair."""
SIMPLE_STATEMENTS = (ast.Assign, ast.AnnAssign, ast.Return, ast.Expr, ast.Assert)
CONDITIONAL = (ast.Lambda, ast.IfExp, ast.BoolOp, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class Rewrite(NamedTuple):
    flow: Flow
    edits: list[Edit]
    """Empty if no fix is known, or none is needed."""
    keeps_result: bool
    """Whether the flow's expressions hold the `CallToolResult` itself afterwards."""


@remembered
def rewrites(program: Program) -> list[Rewrite]:
    return [_rewrite(program, flow) for flow in flows(program)]


def _rewrite(program: Program, flow: Flow) -> Rewrite:
    if not flow.old_uses or not all(_always_gives_result(program, call) for call in flow.calls):
        return Rewrite(flow, [], keeps_result=True)
    shape = shape_of(program, flow)
    if holds_only_results(program, flow):
        at_uses = [_at_use(use, shape) for use in flow.old_uses]
        if None not in at_uses:
            edits = list(dict.fromkeys(edit for found in at_uses for edit in found or ()))
            return Rewrite(flow, edits + _type_assertions(program, flow), keeps_result=True)
    at_calls = [_at_call(resolved(program, call), shape) for call in flow.calls]
    if not all(at_calls):
        return Rewrite(flow, [], keeps_result=False)
    return Rewrite(flow, [edit for found in at_calls for edit in found], keeps_result=False)


def _always_gives_result(program: Program, call: ast.Call) -> bool:
    if last_name(call.func) == "convert_result":
        return True
    if resolved(program, call) is call or not isinstance(call.func, ast.Attribute):
        return False
    if given := keyword(call, "convert_result"):
        return program.constants(given.value) == {True}
    receiver = call.func.value
    return is_super(receiver) or not program.is_instance(receiver, sdk.CLIENT_SESSION)


def _type_assertions(program: Program, flow: Flow) -> list[Edit]:
    """v2 may also answer with a question for the client, which type checkers know."""
    edits: list[Edit] = []
    for call in flow.calls:
        targets = assigned_targets(resolved(program, call))
        if module_of(call).is_test and len(targets) == 1 and isinstance(targets[0], ast.Name):
            edits.append(InsertAfter(statement_of(call), f"assert isinstance({targets[0].id}, {RESULT})"))
    return edits


def _at_use(use: ast.expr, shape: Shape | None) -> list[Edit] | None:
    """None if this use cannot be rewritten where it stands."""
    choice = next((outer for outer in ancestors(use) if _picks_the_content(outer, use)), None)
    if isinstance(choice, ast.IfExp):
        return [Replace(choice, f"{copy(use)}.content")] if use is choice.orelse else []
    tests = [outer for outer in ancestors(use) if isinstance(outer, ast.expr) and tests_for_pair(outer, use)]
    if tests:
        return [Replace(tests[-1], f"{ast.unparse(use)}.structured_content is not None")]
    for condition, holds in conditions(use):
        if tests_for_pair(condition, use):
            shape = Shape.PAIR if holds else Shape.LIST
    if shape is Shape.LIST:
        is_changed = isinstance(parent(use), ast.AugAssign)
        return None if is_changed else [Replace(use, f"{copy(use)}.content")]
    return _from_pair(use) if shape is Shape.PAIR else None


def _picks_the_content(node: ast.AST, use: ast.expr) -> bool:
    if not isinstance(node, ast.IfExp) or not isinstance(use, ast.Name):
        return False
    return ast.unparse(node) == f"{use.id}[0] if isinstance({use.id}, tuple) else {use.id}"


def _from_pair(use: ast.expr) -> list[Edit] | None:
    holder = parent(use)
    if isinstance(holder, ast.Subscript) and holder.value is use and ast.unparse(holder.slice) in FIELDS:
        return [Replace(holder, f"{copy(use)}.{FIELDS[ast.unparse(holder.slice)]}")]
    if not isinstance(holder, ast.Assign) or len(holder.targets) != 1:
        return None
    names = getattr(holder.targets[0], "elts", [])
    if len(names) != 2 or not all(isinstance(name, ast.Name) for name in names):
        return None
    fields = zip(names, ("content", "structured_content"), strict=True)
    wanted = {name.id: field for name, field in fields if reads_of(name) or not name.id.startswith("_")}
    if is_plain(use) and wanted:
        values = ", ".join(f"{copy(use)}.{field}" for field in wanted.values())
        return [Replace(holder, f"{', '.join(wanted)} = {values}")]
    result = fresh_name("result", holder)
    lines = [f"{result} = {copy(use)}"]
    if module_of(use).is_test:
        lines.append(f"assert isinstance({result}, {RESULT})")
    lines += [f"{name} = {result}.{field}" for name, field in wanted.items()]
    return [Replace(holder, "\n".join(lines))]


def _at_call(result: ast.expr, shape: Shape | None) -> list[Edit]:
    """For code that needs the old shape itself. Empty if the call cannot be given a line of its own."""
    if shape is Shape.LIST:
        return [Replace(result, f"{copy(result)}.content")]
    if unwrapping := _unwrapping_after(result):
        name = ast.unparse(assigned_targets(result)[0])
        return [Replace(unwrapping, f"{name} = {name}.content")]
    statement = statement_of(result)
    if not _runs_first(result, statement):
        return []
    name = fresh_name("outcome" if "result" in ast.unparse(statement) else "result", statement)
    old = f"({name}.content, {name}.structured_content)"
    if shape is None:
        old = f"{name}.content if {name}.structured_content is None else {old}"
    lines = [f"{name} = {_rebuilt(result)}"]
    if module_of(result).is_test:
        lines.append(f"assert isinstance({name}, {RESULT})")
    return [InsertBefore(statement, "\n".join(lines)), Replace(result, old)]


def _unwrapping_after(result: ast.expr) -> ast.If | None:
    """The next statement, if it takes the content out of a pair and leaves a list as it is."""
    statement, targets = statement_of(result), assigned_targets(result)
    block = block_of(statement)
    following = block[block.index(statement) + 1 :]
    if len(targets) != 1 or not following or not isinstance(following[0], ast.If):
        return None
    choice, name = following[0], ast.unparse(targets[0])
    if choice.orelse or len(choice.body) > 1 or not tests_for_pair(choice.test, targets[0]):
        return None
    return choice if ast.unparse(choice.body[0]) in (f"{name} = {name}[0]", f"{name}, _ = {name}") else None


def _runs_first(result: ast.expr, statement: ast.stmt) -> bool:
    """Whether nothing else in the statement can run before it, or keep it from running."""
    if not isinstance(statement, SIMPLE_STATEMENTS):
        return False
    if any(isinstance(outer, CONDITIONAL) and is_within(outer, statement) for outer in ancestors(result)):
        return False
    calls = nodes_in(statement, ast.Call)
    return all(span(call).end > span(result).start for call in calls)


def _rebuilt(result: ast.expr) -> str:
    """Its code without the edit that replaces it."""
    if isinstance(result, ast.Await):
        return f"await {copy(result.value)}"
    assert isinstance(result, ast.Call)
    named = (f"{given.arg}={copy(given.value)}" if given.arg else f"**{copy(given.value)}" for given in result.keywords)
    return f"{copy(result.func)}({', '.join([*map(copy, result.args), *named])})"
