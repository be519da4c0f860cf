"""What a rule is given: the model of some projects' code, and those projects."""

from __future__ import annotations

import ast

from mcp_migrate.model.library import Library
from mcp_migrate.model.model import Model
from mcp_migrate.model.module import module_of
from mcp_migrate.workspace.projects import Project


class Program(Model):
    """One project, or several that have to migrate together."""

    def __init__(self, projects: list[Project], library: Library) -> None:
        self.tree = projects[0].tree
        modules = [module for project in projects for module in project.modules]
        super().__init__(modules, self.tree.imports, library)
        self.projects = projects
        self.tree.discards.append(self.discard)

    def project_of(self, node: ast.AST) -> Project:
        root = module_of(node).root
        return next(project for project in self.projects if project.root == root)
