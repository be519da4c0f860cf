"""Which of v1's shapes the result of a direct tool call had."""

from __future__ import annotations

import ast
from enum import Enum

from mcp_migrate.api import (
    Callable,
    Class,
    Program,
    assigned_targets,
    assigned_value,
    call_taking,
    keyword,
    last_name,
    parent,
    reaching,
    uses,
)

from ..usage.early_releases import STRUCTURED_SINCE, runs_before
from ..usage.handlers import Handler, tools_run_by
from .result_flow import Flow

WRAPPED = {f"builtins.{name}" for name in ("str", "int", "float", "bool")}
"""v1 gave a tool with one of these return annotations an output schema."""
WITHOUT_SCHEMA = {"builtins.dict", "builtins.list"}


class Shape(Enum):
    LIST = "the content"
    PAIR = "the content and the structured content"


def shape_of(program: Program, flow: Flow) -> Shape | None:
    """None if it varies or is unknown."""
    shapes = {shape for call in flow.calls for shape in _declared_shapes(program, call)}
    if None in shapes and not any(map(is_type_tested, flow.old_uses)):
        shapes.remove(None)
        shapes.update(set(filter(None, map(_shape_assumed_by, flow.old_uses))) or {None})
    return shapes.pop() if len(shapes) == 1 else None


def is_type_tested(use: ast.expr) -> bool:
    taker = call_taking(use)
    return bool(taker and last_name(taker.func) in ("isinstance", "hasattr", "type"))


def _declared_shapes(program: Program, call: ast.Call) -> set[Shape | None]:
    if runs_before(program, call, STRUCTURED_SINCE):
        return {Shape.LIST}
    if last_name(call.func) == "convert_result":
        return {_shape_by_annotation(program, function) for function in _described_by(program, call)} or {None}
    tools = tools_run_by(program, call)
    return {_declared_shape(program, tool, function) for tool in tools for function in tool.functions} or {None}


def _described_by(program: Program, call: ast.Call) -> list[Callable]:
    """`function`, for `func_metadata(function).convert_result(...)`."""
    metadata = getattr(call.func, "value", call)
    makers = list(map(assigned_value, reaching(metadata))) if isinstance(metadata, ast.Name) else [metadata]
    maker = makers[0] if len(makers) == 1 else None
    if not isinstance(maker, ast.Call) or last_name(maker.func) != "func_metadata" or maker.keywords:
        return []
    return program.functions(maker.args[0]) if maker.args else []


def _declared_shape(program: Program, tool: Handler, function: Callable) -> Shape | None:
    decided = keyword(tool.registration, "structured_output")
    if decided:
        return Shape.LIST if program.constants(decided.value) == {False} else None
    return _shape_by_annotation(program, function)


def _shape_by_annotation(program: Program, function: Callable) -> Shape | None:
    annotation = getattr(function, "returns", None)
    if not annotation:
        return Shape.LIST
    if isinstance(annotation, ast.Subscript):
        return Shape.PAIR if last_name(annotation.value).lower() in ("dict", "list") else None
    symbols = program.symbols(annotation)
    if symbols & WITHOUT_SCHEMA:
        return Shape.LIST
    models = (value.node for value in program.values(annotation) if isinstance(value, Class))
    is_model = any("pydantic.BaseModel" in program.lineage(model) for model in models)
    return Shape.PAIR if is_model or symbols & WRAPPED else None


def _shape_assumed_by(use: ast.expr) -> Shape | None:
    """An item of the list is a content block, which has attributes and no items. With the pair it is the reverse."""
    holder = parent(use)
    if isinstance(holder, ast.For | ast.comprehension):
        return Shape.LIST
    items: list[ast.AST] = []
    if isinstance(holder, ast.Subscript) and holder.value is use and not isinstance(holder.slice, ast.Slice):
        items = [holder, *(read for target in assigned_targets(holder) for read in reads_of(target))]
    for target in assigned_targets(use):
        items += [read for name in getattr(target, "elts", ()) for read in reads_of(name)]
    for item in items:
        outer = parent(item)
        if isinstance(outer, ast.Attribute):
            return Shape.PAIR if hasattr(dict, outer.attr) else Shape.LIST
        if isinstance(outer, ast.Subscript | ast.For | ast.comprehension | ast.Starred):
            return Shape.PAIR
        if isinstance(outer, ast.Call) and last_name(outer.func) == "len":
            return Shape.PAIR
        if isinstance(outer, ast.Compare) and any(isinstance(side, ast.Dict | ast.List) for side in outer.comparators):
            return Shape.PAIR
    return None


def reads_of(target: ast.AST) -> list[ast.Name]:
    return (
        [read for read in uses(target.id, target) if target in reaching(read)] if isinstance(target, ast.Name) else []
    )
