"""The parentheses that an expression needs in a new place."""

from __future__ import annotations

from enum import IntEnum, auto
from typing import Any, TypeVar

import libcst as cst

NodeT = TypeVar("NodeT", bound=cst.CSTNode)


class Binding(IntEnum):
    """How tightly an expression holds together, loosest first."""

    TUPLE = auto()
    LAMBDA = auto()
    CONDITIONAL = auto()
    OR = auto()
    AND = auto()
    NOT = auto()
    COMPARISON = auto()
    BIT_OR = auto()
    BIT_XOR = auto()
    BIT_AND = auto()
    SHIFT = auto()
    SUM = auto()
    PRODUCT = auto()
    SIGN = auto()
    POWER = auto()
    AWAIT = auto()
    ATOM = auto()


OF_OPERATOR: dict[type, Binding] = {
    cst.Or: Binding.OR,
    cst.And: Binding.AND,
    cst.Not: Binding.NOT,
    cst.BitOr: Binding.BIT_OR,
    cst.BitXor: Binding.BIT_XOR,
    cst.BitAnd: Binding.BIT_AND,
    cst.Power: Binding.POWER,
    **dict.fromkeys((cst.LeftShift, cst.RightShift), Binding.SHIFT),
    **dict.fromkeys((cst.Add, cst.Subtract), Binding.SUM),
    **dict.fromkeys((cst.Multiply, cst.Divide, cst.FloorDivide, cst.Modulo, cst.MatrixMultiply), Binding.PRODUCT),
    **dict.fromkeys((cst.Plus, cst.Minus, cst.BitInvert), Binding.SIGN),
}
OF_KIND: dict[type, Binding] = {
    cst.Tuple: Binding.TUPLE,
    cst.Yield: Binding.TUPLE,
    cst.Lambda: Binding.LAMBDA,
    cst.NamedExpr: Binding.LAMBDA,
    cst.IfExp: Binding.CONDITIONAL,
    cst.Comparison: Binding.COMPARISON,
    cst.Await: Binding.AWAIT,
    **dict.fromkeys((cst.Integer, cst.Float), Binding.AWAIT),  # A dot after one would be part of the number.
}
LEAST_ALLOWED: dict[type, dict[str, Binding]] = {
    cst.Arg: {"value": Binding.LAMBDA},
    cst.Attribute: {"value": Binding.ATOM},
    cst.Await: {"expression": Binding.ATOM},
    cst.Call: {"func": Binding.ATOM},
    cst.CompFor: {"iter": Binding.OR},
    cst.CompIf: {"test": Binding.OR},
    cst.Comparison: {"left": Binding.BIT_OR},
    cst.ComparisonTarget: {"comparator": Binding.BIT_OR},
    cst.DictElement: {"key": Binding.CONDITIONAL, "value": Binding.LAMBDA},
    cst.Element: {"value": Binding.LAMBDA},
    cst.FormattedStringExpression: {"expression": Binding.CONDITIONAL},
    cst.IfExp: {"test": Binding.OR, "body": Binding.OR, "orelse": Binding.LAMBDA},
    cst.Lambda: {"body": Binding.LAMBDA},
    cst.StarredDictElement: {"value": Binding.BIT_OR},
    cst.StarredElement: {"value": Binding.BIT_OR},
    cst.Subscript: {"value": Binding.ATOM},
    cst.WithItem: {"item": Binding.LAMBDA},
}


def guarded(node: NodeT) -> NodeT:
    """The node, with parentheses around each operand that would fall apart without them."""
    changes: dict[str, Any] = {}
    for field, least in _least_allowed(node).items():
        operand = getattr(node, field)
        if _binding(operand) < least:
            changes[field] = parenthesised(operand)
    if isinstance(node, cst.FormattedStringExpression) and cst.Module([]).code_for_node(node).startswith("{{"):
        changes["expression"] = parenthesised(node.expression)
    return node.with_changes(**changes) if changes else node


def parenthesised(node: Any) -> Any:
    return node if node.lpar else node.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])


def _binding(node: Any) -> Binding:
    if getattr(node, "lpar", None):
        return Binding.ATOM
    if isinstance(node, cst.BinaryOperation | cst.BooleanOperation | cst.UnaryOperation):
        return OF_OPERATOR[type(node.operator)]
    return OF_KIND.get(type(node), Binding.ATOM)


def _least_allowed(node: cst.CSTNode) -> dict[str, Binding]:
    if isinstance(node, cst.UnaryOperation):
        return {"expression": OF_OPERATOR[type(node.operator)]}
    if not isinstance(node, cst.BinaryOperation | cst.BooleanOperation):
        return LEAST_ALLOWED.get(type(node), {})
    own = OF_OPERATOR[type(node.operator)]
    if own is Binding.POWER:
        return {"left": Binding.AWAIT, "right": Binding.SIGN}
    if own in (Binding.OR, Binding.AND, Binding.BIT_OR):  # The grouping makes no difference.
        return {"left": own, "right": own}
    return {"left": own, "right": Binding(own + 1)}
