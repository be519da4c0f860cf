"""A `SimpleNamespace` that the project hands to the same code as the SDK's objects takes their new names."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import Finding, Object, Program, Value, call_taking, keyword, last_name, onward, parent

from ..usage.evidence import NAMESPACE, Access, Evidence
from .renaming import renamed


def with_stand_ins(program: Program, accesses: list[Access], name: str) -> Iterator[Access]:
    """The same accesses, with those on a stand-in counted as the SDK's."""
    stand_ins = _stand_ins(program, accesses, name)
    for access in accesses:
        if access.rivals and stand_ins.keys() >= set(access.rivals):
            yield access._replace(evidence=Evidence.SDK)
        else:
            yield access


def renamed_stand_ins(program: Program, accesses: list[Access], name: str) -> Iterator[Finding]:
    for given in _stand_ins(program, accesses, name).values():
        yield renamed(given, name, ", and this stands in for one of the SDK's objects")


def _stand_ins(program: Program, accesses: list[Access], name: str) -> dict[Value, ast.keyword]:
    """Each with its keyword. None at all, if one of them meets something that has to keep the old name."""
    found = {}
    for access in accesses:
        if access.evidence is Evidence.MIXED:
            for rival in access.rivals:
                if given := _renamable_keyword(program, rival, name):
                    found[rival] = given
    for access in accesses:
        rivals = set(access.rivals)
        if rivals & found.keys() and not rivals <= found.keys():
            return {}
    return found


def _renamable_keyword(program: Program, value: Value, name: str) -> ast.keyword | None:
    if not isinstance(value, Object) or value.cls != NAMESPACE or not isinstance(value.site, ast.Call):
        return None
    if any(map(_shows_its_names, onward(program, value.site))):
        return None
    return keyword(value.site, name)


def _shows_its_names(use: ast.expr) -> bool:
    call = call_taking(use)
    return last_name(parent(use)) == "__dict__" or (call is not None and last_name(call.func) == "vars")
