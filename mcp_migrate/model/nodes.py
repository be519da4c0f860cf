"""Small questions about syntax that need no other file."""

from __future__ import annotations

import ast
from collections import abc
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any, cast

from mcp_migrate.model.linking import NodeT, descend
from mcp_migrate.model.module import FunctionNode, ancestors, last_name, module_of, parent

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
COMMON_METHODS = frozenset(name for kind in (str, dict, list, set) for name in dir(kind))
TRIES = {ast.Try, getattr(ast, "TryStar", ast.Try)}
OWN_SCOPES = {*FUNCTIONS, ast.ClassDef, ast.Lambda}
Callable = FunctionNode | ast.Lambda
starts_at: abc.Callable[[Any], tuple[int, int]] = attrgetter("lineno", "col_offset")


def enclosing(node: ast.AST, kind: type[NodeT]) -> NodeT | None:
    outer = parent(node)
    while outer and not isinstance(outer, kind):
        outer = parent(outer)
    return cast("NodeT | None", outer)


def statement_of(node: ast.AST) -> ast.stmt:
    inner: Any = node
    while not isinstance(inner, ast.stmt):
        inner = inner.parent
    return inner


def function_of(node: ast.AST) -> FunctionNode | None:
    """The function in whose body the node runs."""
    inner: Any = node
    while outer := inner.parent:
        if type(outer) in FUNCTIONS and isinstance(inner, ast.stmt):
            return outer  # type: ignore[no-any-return]
        inner = outer
    return None


def block_of(statement: ast.AST) -> list[ast.stmt]:
    holder = parent(statement)
    for name in ("body", "orelse", "finalbody"):
        block = getattr(holder, name, None)
        if type(block) is list and statement in block:
            return block
    return []


def is_within(node: ast.AST, outer: ast.AST | Sequence[ast.AST]) -> bool:
    wanted = [outer] if isinstance(outer, ast.AST) else outer
    inner: Any = node
    while inner and inner not in wanted:
        inner = inner.parent
    return inner is not None


def own_nodes(function: Callable) -> list[ast.AST]:
    """The nodes of a function's body, without those of the functions and classes defined in it."""
    bodies = module_of(function).body_cache
    if function not in bodies:
        bodies[function] = descend(function.body if isinstance(function.body, list) else [function.body], OWN_SCOPES)
    return bodies[function]


def call_of(callee: ast.AST) -> ast.Call | None:
    """The call that calls this expression."""
    holder = parent(callee)
    return holder if isinstance(holder, ast.Call) and holder.func is callee else None


def call_taking(argument: ast.AST) -> ast.Call | None:
    holder = parent(argument)
    if isinstance(holder, ast.keyword):
        argument, holder = holder, parent(holder)
    return holder if isinstance(holder, ast.Call) and holder.func is not argument else None


def keyword(call: ast.Call, name: str) -> ast.keyword | None:
    for given in call.keywords:
        if given.arg == name:
            return given
    return None


def argument(call: ast.Call, name: str, position: int | None = None) -> ast.expr | None:
    if named := keyword(call, name):
        return named.value
    if position is None:
        return None
    given = positionals(call)
    if position >= len(given) or ast.Starred in map(type, given[: position + 1]):
        return None
    return given[position]


def positionals(call: ast.Call) -> list[ast.expr]:
    """Without the `self` of `Base.method(self, ...)`, so that it reads like `super().method(...)`."""
    return call.args[1:] if named_base(call) else call.args


def named_base(call: ast.Call) -> ast.expr | None:
    """For `Base.method(self, ...)`, that `Base` in the head of the class around it."""
    if not call.args or getattr(call.args[0], "id", "") != "self" or not isinstance(call.func, ast.Attribute):
        return None
    written = call.func.value
    for base in getattr(enclosing(call, ast.ClassDef), "bases", ()):
        named = _unsubscripted(base)
        if is_same_expression(named, written):
            return cast("ast.expr", base)
    return None


def is_same_expression(first: ast.expr, second: ast.expr) -> bool:
    """Whether the two are written alike."""
    if type(first) is not type(second) or last_name(first) != last_name(second):
        return False
    if isinstance(first, ast.Attribute) and isinstance(second, ast.Attribute):
        return is_same_expression(first.value, second.value)
    return isinstance(first, ast.Name) or ast.dump(first) == ast.dump(second)


def is_super(node: ast.AST) -> bool:
    """Whether it is `super()`, or the `Base` of `Base.method(self, ...)`."""
    if type(node) is ast.Call:
        return last_name(node.func) == "super"
    access = parent(node)
    call = access and parent(access)
    return type(call) is ast.Call and call.func is access and named_base(call) is not None


def _unsubscripted(node: ast.expr) -> ast.expr:
    return node.value if isinstance(node, ast.Subscript) else node


def unpacked(call: ast.Call) -> list[ast.expr]:
    """The `*args` and `**kwargs` of a call."""
    starred: list[ast.expr] = [given for given in call.args if isinstance(given, ast.Starred)]
    return starred + [given.value for given in call.keywords if not given.arg]


def item_of(value: ast.expr) -> ast.expr | ast.keyword:
    """The whole argument, with its keyword if it has one."""
    holder = parent(value)
    return holder if isinstance(holder, ast.keyword) else value


def parameters(function: Callable) -> list[ast.arg]:
    return [*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs]


def function_with(parameter: ast.arg) -> Callable:
    function: Callable = cast("Any", parameter).parent.parent
    return function


def only_forwards(member: ast.AST) -> bool:
    """Whether it is a method that takes nothing but `*args` or `**kwargs`."""
    if not isinstance(member, FUNCTIONS) or len(parameters(member)) > 1:
        return False
    return bool(member.args.vararg or member.args.kwarg)


def default_of(function: Callable, parameter: ast.arg) -> ast.expr | None:
    arguments = function.args
    if parameter in arguments.kwonlyargs:
        return arguments.kw_defaults[arguments.kwonlyargs.index(parameter)]
    positional = [*arguments.posonlyargs, *arguments.args]
    return dict(zip(reversed(positional), reversed(arguments.defaults), strict=False)).get(parameter)


def decorator_names(function: ast.AST) -> set[str]:
    decorators = getattr(function, "decorator_list", ())
    return {last_name(getattr(decorator, "func", decorator)) for decorator in decorators}


def takes_self(function: ast.AST) -> bool:
    return isinstance(parent(function), ast.ClassDef) and "staticmethod" not in decorator_names(function)


def string_of(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def is_none(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def is_literal(node: ast.AST) -> bool:
    """A constant, or a negative number."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return isinstance(node.operand, ast.Constant) and isinstance(node.operand.value, (int, float))
    return isinstance(node, ast.Constant)


def is_load(node: ast.AST) -> bool:
    return type(getattr(node, "ctx", None)) is ast.Load


def is_plain(node: ast.AST) -> bool:
    """Whether evaluating this again, or not at all, changes nothing."""
    if isinstance(node, ast.Attribute):
        return is_plain(node.value)
    if isinstance(node, ast.Subscript):
        return is_plain(node.value) and is_plain(node.slice)
    return isinstance(node, (ast.Name, ast.Constant))


def assigned_value(target: ast.AST) -> ast.expr | None:
    """`value` for the target of `target = value`."""
    holder = parent(target)
    if isinstance(holder, (ast.Assign, ast.AnnAssign, ast.NamedExpr)) and holder.value is not target:
        return holder.value
    return None


def assigned_targets(value: ast.AST) -> list[ast.expr]:
    holder = parent(value)
    if isinstance(holder, ast.Assign) and holder.value is value:
        return holder.targets
    if isinstance(holder, ast.Tuple) and isinstance(value, ast.expr):  # `a, b = x, y`
        rows = (target.elts for target in assigned_targets(holder) if isinstance(target, ast.Tuple))
        return [row[holder.elts.index(value)] for row in rows if len(row) == len(holder.elts)]
    return [holder.target] if isinstance(holder, (ast.AnnAssign, ast.NamedExpr)) and holder.value is value else []


def alternatives(node: ast.expr | None) -> list[ast.expr]:
    """The classes of an `except` clause or an `isinstance` test, or the members of a union."""
    if isinstance(node, ast.Tuple):
        return [member for element in node.elts for member in alternatives(element)]
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
        return [*alternatives(node.left), *alternatives(node.right)]
    return [node] if node else []


def handlers_around(node: ast.AST) -> list[ast.ExceptHandler]:
    """The `except` clauses that guard this node within its function, innermost first."""
    found = []
    inner: Any = node
    while outer := inner.parent:
        if type(outer) in TRIES:
            if inner in outer.body:
                found += outer.handlers
        elif type(outer) in FUNCTIONS and isinstance(inner, ast.stmt):
            break
        inner = outer
    return found


def is_type_only(node: ast.AST) -> bool:
    """Whether the node stands under `if TYPE_CHECKING:`."""
    tests = (outer for outer in ancestors(node) if isinstance(outer, ast.If))
    return any(last_name(test.test) == "TYPE_CHECKING" and is_within(node, test.body) for test in tests)


def annotation_around(node: ast.AST) -> ast.AST | None:
    """The whole annotation that it is a part of."""
    for outer in ancestors(node):
        if node in (getattr(outer, "annotation", None), getattr(outer, "returns", None)):
            return node
        node = outer
    return None


def in_annotation(node: ast.AST) -> bool:
    return annotation_around(node) is not None


def expectations_around(node: ast.AST) -> Iterator[ast.Call]:
    """The `pytest.raises(...)` and `assertRaises(...)` calls in whose `with` block the node stands."""
    for item in (item for outer in ancestors(node) if isinstance(outer, ast.With) for item in outer.items):
        call = item.context_expr
        if isinstance(call, ast.Call) and call.args and last_name(call.func).startswith(("raises", "assertRaises")):
            yield call


def gives_up(statement: ast.stmt) -> bool:
    """Whether it raises, or ends the process."""
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        return last_name(statement.value.func) in ("exit", "_exit")
    return isinstance(statement, ast.Raise)
