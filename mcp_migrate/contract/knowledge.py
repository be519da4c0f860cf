"""All that the engine is told about the SDK, as one object."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from typing import NamedTuple

from mcp_migrate.contract.findings import Finding
from mcp_migrate.contract.inventory import Inventory
from mcp_migrate.contract.launch import Answers, Difference, Launch
from mcp_migrate.contract.rule import Rule
from mcp_migrate.model.library import Library
from mcp_migrate.model.module import Module
from mcp_migrate.workspace.program import Program
from mcp_migrate.workspace.projects import Origin, Project


class Knowledge(NamedTuple):
    package: str
    rules: dict[str, Rule]
    """By id, in alphabetical order."""
    findings_of: Callable[[Program, Rule], Iterable[Finding]]
    """A rule's findings, with the fixes that their project's target calls for."""
    read_compat: Callable[[str], str]
    """The code that the analysis sees in place of a compat module's."""
    library: Callable[[], Library]
    judge_origin: Callable[[Program, Project], Origin]
    is_shim: Callable[[Program, ast.AST], bool]
    ported_files: Callable[[Program], set[Module]]
    take_inventory: Callable[[Program, Project], Inventory]
    find_launch: Callable[[Program, Project], Launch]
    explain_difference: Callable[[Difference, Answers, Answers, tuple[str, str]], tuple[str, str]]
    """Given all that two servers said and their releases: the rule that explains it, and the reason if it is harmless."""

    def with_rules(self, *rules: Rule) -> Knowledge:
        by_id = self.rules | {rule.id: rule for rule in rules}
        return self._replace(rules=dict(sorted(by_id.items())))

    def program(self, projects: list[Project]) -> Program:
        for project in projects:
            for path in project.compat_paths:
                project.tree.read_as(path, self.read_compat(project.tree.text(path)))
        return Program(projects, self.library())
