"""Where a node of `ast`, which the rules read, stands in the tree that libcst makes of the same text.

The trees are matched by their shape. libcst's positions would cost more than its parsing.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import libcst as cst

from mcp_migrate.rewrite.precedence import guarded


class View(NamedTuple):
    """A step to a part that `ast` has a node for, and libcst has not."""

    get: Callable[[Any], Any]
    put: Callable[[Any, Any], Any]


Step = str | int | View
Route = tuple[Step, ...]
"""Field names and list positions, from a libcst node down to one of its parts."""

NTH = -1
"""Stands for the child's position in its field."""
ROUTES: dict[tuple[str, str], Route] = {
    ("Assign", "targets"): ("targets", NTH, "target"),
    ("Await", "value"): ("expression",),
    ("ClassDef", "bases"): ("bases", NTH, "value"),
    ("Compare", "comparators"): ("comparisons", NTH, "comparator"),
    ("Dict", "keys"): ("elements", NTH, "key"),
    ("Dict", "values"): ("elements", NTH, "value"),
    ("FormattedValue", "format_spec"): (),
    ("FormattedValue", "value"): ("expression",),
    ("MatchClass", "kwd_patterns"): ("kwds", NTH, "pattern"),
    ("MatchClass", "patterns"): ("patterns", NTH, "value"),
    ("MatchMapping", "keys"): ("elements", NTH, "key"),
    ("MatchMapping", "patterns"): ("elements", NTH, "pattern"),
    ("MatchOr", "patterns"): ("patterns", NTH, "pattern"),
    ("MatchSequence", "patterns"): ("patterns", NTH, "value"),
    ("Raise", "cause"): ("cause", "item"),
    ("UnaryOp", "operand"): ("expression",),
    ("YieldFrom", "value"): ("value", "item"),
    ("arguments", "args"): ("params", NTH),
    ("arguments", "kw_defaults"): ("kwonly_params", NTH, "default"),
    ("arguments", "kwarg"): ("star_kwarg",),
    ("arguments", "kwonlyargs"): ("kwonly_params", NTH),
    ("arguments", "posonlyargs"): ("posonly_params", NTH),
    ("arguments", "vararg"): ("star_arg",),
    ("comprehension", "ifs"): ("ifs", NTH, "test"),
    ("withitem", "context_expr"): ("item",),
    ("withitem", "optional_vars"): ("asname", "name"),
}
ROUTES_BY_FIELD: dict[str, Route] = {
    "annotation": ("annotation", "annotation"),
    "args": ("params",),
    "decorator_list": ("decorators", NTH, "decorator"),
    "elts": ("elements", NTH, "value"),
    "returns": ("returns", "annotation"),
    "type_params": ("type_parameters", "params", NTH, "param"),
}
STRINGS_WITH_FIELDS = (cst.FormattedString, cst.TemplatedString, cst.ConcatenatedString)
FIELDS = (cst.FormattedStringExpression, cst.TemplatedStringExpression)


def follow(node: Any, route: Route) -> Any:
    for step in route:
        if isinstance(step, View):
            node = step.get(node)
        else:
            node = node[step] if isinstance(step, int) else getattr(node, step)
    return node


def with_part(node: Any, route: Route, part: Any) -> Any:
    """A copy of the node that has `part` at the end of the route, in parentheses if it needs them there."""
    if not route:
        return part
    step = route[0]
    changed = with_part(follow(node, (step,)), route[1:], part)
    if isinstance(step, View):
        return step.put(node, changed)
    if isinstance(step, int):
        return (*node[:step], changed, *node[step + 1 :])
    return guarded(node.with_changes(**{step: changed}))


def route_to(child: ast.AST, holder: ast.AST, counterpart: Any) -> Route:
    """The way to the child's counterpart, from that of the node that holds it."""
    if isinstance(holder, ast.Constant):
        return (QUOTED,)
    field, position = _place_in(holder, child)
    special = _special_route(holder, field, position, counterpart)
    route = special or ROUTES.get((type(holder).__name__, field), ROUTES_BY_FIELD.get(field))
    if route is None:
        return (field,) if position is None else (field, position)
    if isinstance(child, ast.Starred | ast.MatchStar) and route[-2:-1] and isinstance(route[-2], int):
        route = route[:-1]  # The star belongs to libcst's element or argument.
    return tuple(position if step == NTH and position is not None else step for step in route)


def _place_in(holder: ast.AST, child: ast.AST) -> tuple[str, int | None]:
    for field, value in ast.iter_fields(holder):
        if value is child:
            return field, None
        if isinstance(value, list) and child in value:
            return field, value.index(child)
    raise LookupError(f"{type(child).__name__} is no part of {type(holder).__name__}")


def _special_route(holder: ast.AST, field: str, position: int | None, counterpart: Any) -> Route:
    """Empty where the tables have the answer."""
    if isinstance(holder, ast.Subscript) and field == "slice":
        is_masked_star = not isinstance(holder.slice, ast.Tuple) and getattr(counterpart.slice[0].slice, "star", None)
        return (INDEX, "elements", 0, "value") if is_masked_star else (INDEX,)
    if isinstance(holder, ast.BinOp) and isinstance(counterpart, cst.Tuple):  # `except A, B`, masked as `A | B`.
        return (ALL_BUT_LAST,) if field == "left" else ("elements", len(counterpart.elements) - 1, "value")
    if position is None:
        return ()
    if isinstance(holder, ast.Call):
        return _argument_route(counterpart, position, is_keyword=field == "keywords")
    if isinstance(holder, ast.BoolOp):
        lefts = ("left",) * (len(holder.values) - 1 - position)
        return (*lefts, "right") if position else lefts
    if field == "generators":
        return ("for_in", *("inner_for_in",) * position)
    if isinstance(holder, ast.arguments) and field == "defaults":
        owners = [("posonly_params", number) for number in range(len(holder.posonlyargs))]
        owners += [("params", number) for number in range(len(holder.args))]
        return (*owners[position - len(holder.defaults)], "default")
    if isinstance(holder, ast.Delete):
        is_list = isinstance(counterpart.target, cst.Tuple) and not counterpart.target.lpar
        return ("target", "elements", position, "value") if is_list else ("target",)
    if isinstance(holder, ast.JoinedStr):
        earlier_fields = sum(isinstance(value, ast.FormattedValue) for value in holder.values[:position])
        return list(_field_routes(counterpart, in_specifications=False))[earlier_fields]
    if isinstance(counterpart, STRINGS_WITH_FIELDS):  # Masked as a tuple of its fields.
        return (*list(_field_routes(counterpart, in_specifications=True))[position], "expression")
    return ()


def is_keyword_argument(argument: cst.Arg) -> bool:
    return argument.keyword is not None or argument.star == "**"


def _argument_route(call: cst.Call, position: int, is_keyword: bool) -> Route:
    numbers = [number for number, argument in enumerate(call.args) if is_keyword_argument(argument) == is_keyword]
    return ("args", numbers[position]) if is_keyword else ("args", numbers[position], "value")


def _field_routes(text: Any, in_specifications: bool) -> Iterator[Route]:
    """The replacement fields of a string, or of a field's format specification, in the order of the text."""
    if isinstance(text, cst.ConcatenatedString):
        for side in ("left", "right"):
            for route in _field_routes(getattr(text, side), in_specifications):
                yield (side, *route)
        return
    name = "format_spec" if isinstance(text, FIELDS) else "parts"
    for number, part in enumerate(getattr(text, name, None) or ()):
        if isinstance(part, FIELDS):
            yield (name, number)
            if in_specifications:
                yield from ((name, number, *route) for route in _field_routes(part, in_specifications))


def _index_of(subscript: cst.Subscript) -> Any:
    elements: list[cst.BaseElement] = []
    for element in subscript.slice:
        index: Any = element.slice
        kind = cst.StarredElement if getattr(index, "star", None) else cst.Element
        elements.append(kind(index.value if isinstance(index, cst.Index) else index, element.comma))
    first = elements[0]
    if len(elements) == 1 and isinstance(first, cst.Element) and not isinstance(first.comma, cst.Comma):
        return first.value
    return cst.Tuple(elements, lpar=(), rpar=())


def _with_index(subscript: cst.Subscript, index: Any) -> cst.Subscript:
    is_list = isinstance(index, cst.Tuple) and not index.lpar
    elements = []
    for element in index.elements if is_list else [cst.Element(index)]:
        value = element.value
        if not isinstance(value, cst.Slice):
            value = cst.Index(value, star="*" if isinstance(element, cst.StarredElement) else None)
        elements.append(cst.SubscriptElement(value, element.comma))
    return subscript.with_changes(slice=elements)


def _unquoted(text: cst.SimpleString) -> cst.BaseExpression:
    return cst.parse_expression(f"({text.raw_value})")


def _requoted(text: cst.SimpleString, annotation: cst.BaseExpression) -> cst.SimpleString:
    code = cst.Module([]).code_for_node(annotation)[1:-1]
    return text.with_changes(value=f"{text.prefix}{text.quote}{code}{text.quote}")


def _all_but_last(row: cst.Tuple) -> cst.BaseExpression:
    return row.elements[0].value if len(row.elements) == 2 else row.with_changes(elements=row.elements[:-1])


def _with_all_but_last(row: cst.Tuple, start: cst.BaseExpression) -> Any:
    if len(row.elements) == 2:
        return with_part(row, ("elements", 0, "value"), start)
    assert isinstance(start, cst.Tuple)
    return row.with_changes(elements=[*start.elements, row.elements[-1]])


INDEX = View(_index_of, _with_index)
QUOTED = View(_unquoted, _requoted)
ALL_BUT_LAST = View(_all_but_last, _with_all_but_last)
