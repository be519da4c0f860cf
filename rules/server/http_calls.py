"""Adding settings to the calls that serve."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    AddItem,
    Edit,
    Replace,
    argument,
    copy,
    fresh_name,
    imported,
    is_plain,
    literal,
    parent,
    string_of,
)

from ..usage.http_transports import STDIO
from ..usage.http_usage import Serving
from .http_sources import NotMovable

Keywords = dict[str, str]
"""Code, by the name of the setting."""


def passing(serving: Serving, keywords: dict[str, Keywords], comments: dict[str, str]) -> list[Edit]:
    """`keywords` is by transport. Its entry for stdio is updated if that call gets the others' too."""
    if not any(keywords.values()):
        return []
    call = serving.call
    distinct = {tuple(given.items()) for given in keywords.values()}
    if len(distinct) > 1 and call and _can_branch(call):
        return [_branches(call, keywords)]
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


def _branches(call: ast.Call, keywords: dict[str, Keywords]) -> Edit:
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
    is_of_enum = isinstance(chosen, ast.Attribute) and chosen.attr == "value"  # Type checkers do not narrow that.
    if is_of_enum or not is_plain(chosen):
        variable = fresh_name("transport_name" if is_of_enum else "transport", call)
        lines.append(f"{variable} = {copy(chosen)}")
    given = list(keywords.values())
    last = max(reversed(keywords), key=lambda transport: given.count(keywords[transport]))
    opening = "if"
    for transport in keywords:
        if keywords[transport] != keywords[last]:
            lines += [f"{opening} {variable} == {literal(transport)}:", run(transport, literal(transport))]
            opening = "elif"
    return Replace(statement, "\n".join([*lines, "else:", run(last, variable)]))


def _call(callee: str, leading: list[str], keywords: Keywords) -> str:
    arguments = [*leading, *(f"{name}={code}" for name, code in keywords.items())]
    return f"{callee}({', '.join(arguments)})"
