"""Adding settings to the calls that serve."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    AddItem,
    Edit,
    Program,
    Replace,
    argument,
    bindings,
    copy,
    fresh_name,
    imported,
    is_plain,
    literal,
    parent,
    reaching,
    string_of,
)

from ..usage.http_transports import STDIO
from ..usage.http_usage import Serving
from .http_sources import NotMovable

ENUMS = {"enum.Enum", "enum.StrEnum"}
Keywords = dict[str, str]
"""Code, by the name of the setting."""


def passing(program: Program, serving: Serving, keywords: dict[str, Keywords], comments: dict[str, str]) -> list[Edit]:
    """`keywords` is by transport. Its entry for stdio is updated if that call gets the others' too."""
    if not any(keywords.values()):
        return []
    call = serving.call
    distinct = {tuple(given.items()) for given in keywords.values()}
    if len(distinct) > 1 and call and _can_branch(call):
        return [_branches(program, call, keywords)]
    shared, *others = (given for transport, given in keywords.items() if transport != STDIO)
    if any(other != shared for other in others):
        raise NotMovable("the transport is chosen at run time, and each refuses the other's settings")
    if STDIO in keywords:
        keywords[STDIO] = shared  # v2 ignores them there.
    if not call:
        return [Replace(serving.access, _call(imported("functools", "partial"), [copy(serving.access)], shared))]
    return [AddItem(call, f"{name}={code}", comment=comments.get(name, "")) for name, code in shared.items()]


def _can_branch(call: ast.Call) -> bool:
    if not isinstance(parent(call), ast.Expr | ast.Return) or len(call.args) + len(call.keywords) != 1:
        return False
    return bool(argument(call, "transport", 0))


def _branches(program: Program, call: ast.Call, keywords: dict[str, Keywords]) -> Edit:
    """One call for each set of keywords. The last keeps the variable, so that a wrong transport still raises."""
    statement, chosen = parent(call), argument(call, "transport", 0)
    assert statement and chosen
    callee = ("return " if isinstance(statement, ast.Return) else "") + copy(call.func)
    label = "transport=" if call.keywords else ""

    def run(transport: str, code: str) -> str:
        return "    " + _call(callee, [label + code], keywords[transport])

    if isinstance(chosen, ast.IfExp):
        first, second = string_of(chosen.body), string_of(chosen.orelse)
        if first in keywords and second in keywords and first and second:
            lines = [f"if {copy(chosen.test)}:", run(first, literal(first)), "else:", run(second, literal(second))]
            return Replace(statement, "\n".join(lines))
    variable, lines = copy(chosen), []
    if not is_plain(chosen):
        variable = fresh_name("transport", call)
        lines.append(f"{variable} = {copy(chosen)}")
    given = list(keywords.values())
    last = max(reversed(keywords), key=lambda transport: given.count(keywords[transport]))
    opening = "if"
    for transport in keywords:
        if keywords[transport] != keywords[last]:
            test = _member_test(program, chosen, transport) or f"{variable} == {literal(transport)}"
            lines += [f"{opening} {test}:", run(transport, literal(transport))]
            opening = "elif"
    return Replace(statement, "\n".join([*lines, "else:", run(last, variable)]))


def _member_test(program: Program, chosen: ast.expr, transport: str) -> str | None:
    """`way == Way.STDIO` for a parameter's `way.value`. Type checkers narrow the member, and not its value."""
    if not (isinstance(chosen, ast.Attribute) and chosen.attr == "value" and isinstance(chosen.value, ast.Name)):
        return None
    cls = _enum_of(program, chosen.value)
    if not cls:
        return None
    for statement in cls.body:
        match statement:
            case ast.Assign(targets=[ast.Name(id=member)], value=value) if string_of(value) == transport:
                return f"{chosen.value.id} == {cls.name}.{member}"
    return None


def _enum_of(program: Program, name: ast.Name) -> ast.ClassDef | None:
    """The enum of this module that a parameter is annotated with."""
    match reaching(name):
        case [ast.arg(annotation=ast.Name(id=spelling))]:
            found = bindings(spelling, name)
            if len(found) == 1 and isinstance(found[0], ast.ClassDef):
                return found[0] if ENUMS.intersection(program.lineage(found[0])) else None
    return None


def _call(callee: str, leading: list[str], keywords: Keywords) -> str:
    arguments = [*leading, *(f"{name}={code}" for name, code in keywords.items())]
    return f"{callee}({', '.join(arguments)})"
