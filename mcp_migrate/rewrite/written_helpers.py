"""Finding a helper that the project has already, from an earlier pass or run. Its name alone proves nothing."""

from __future__ import annotations

import ast
from typing import Any

from mcp_migrate.edits.code import MARKER, Helper
from mcp_migrate.model.model import Model
from mcp_migrate.model.module import Module
from mcp_migrate.model.nodes import statement_of
from mcp_migrate.model.scopes import variables

ANY_NAME = "any_name_"
"""Stands for an imported name, which each file spells in its own way."""


def modules_with(model: Model, helper: Helper) -> list[Module]:
    found = []
    for module in model.mentioning(helper.name):
        for binding in variables(module, helper.name).get(module.tree, ()):
            if not isinstance(binding, ast.alias) and _matches(_pattern(helper), statement_of(binding)):
                found.append(module)
    return found


def _pattern(helper: Helper) -> ast.stmt:
    return ast.parse(MARKER.sub(ANY_NAME, helper.source)).body[0]


def _matches(pattern: Any, code: Any) -> bool:
    if isinstance(pattern, ast.Name) and pattern.id == ANY_NAME:
        return isinstance(code, ast.Name | ast.Attribute)
    if type(pattern) is not type(code):
        return False
    if isinstance(pattern, list):
        return len(pattern) == len(code) and all(map(_matches, pattern, code))
    if isinstance(pattern, ast.AST):
        return all(_matches(value, getattr(code, field)) for field, value in ast.iter_fields(pattern))
    return bool(pattern == code)
