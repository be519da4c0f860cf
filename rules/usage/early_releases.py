"""Projects that are held to an early 1.x release, and so never had what later ones added."""

from __future__ import annotations

import ast

from mcp_migrate.api import Program, module_of

from .declared import declarations

STRUCTURED_SINCE = "1.10"
"""The release that brought structured output, and validation to low-level tools."""


def runs_before(program: Program, node: ast.AST, release: str) -> bool:
    """Whether a requirement of the node's project admits nothing from that release on."""
    project = next(each for each in program.projects if each.root == module_of(node).root)
    return any(each.versions and not each.versions.admits(release) for each in declarations(project))
