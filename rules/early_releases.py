"""Projects that are held to an early 1.x release, and so never had what later ones added."""

from __future__ import annotations

import ast

from packaging.version import Version

from mcp_migrate.model.module import module_of
from mcp_migrate.model.program import Program

from .dependencies.declared import declarations

STRUCTURED_SINCE = "1.10"
"""The release that brought structured output, and validation to low-level tools."""


def runs_before(program: Program, node: ast.AST, release: str) -> bool:
    """Whether a requirement of the node's project admits nothing from that release on."""
    project = next(each for each in program.projects if each.root == module_of(node).root)
    first = Version(release)
    later = [release, "2.3", *(f"1.{minor}.{patch}" for minor in range(first.minor + 1, 31) for patch in (0, 99))]
    for specifier in (each.requirement.specifier for each in declarations(project)):
        named = (Version(each.version.rstrip(".*")) for each in specifier if each.operator != "===")
        if not any(specifier.filter([*later, *(str(each) for each in named if each >= first)])):
            return True
    return False
