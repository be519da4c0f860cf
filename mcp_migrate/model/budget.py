"""The one limit on the model's work, and the record of where it cut a search short."""

from __future__ import annotations

import ast
from typing import NamedTuple

from mcp_migrate.model.module import Module


class Cut(NamedTuple):
    module: Module
    """The module that was left out."""
    name: str
    """What it was not searched for, or the function in it that was not followed."""
    node: ast.AST | None = None


class Budget:
    """Modules near the library are always searched and followed. The others are, for as long as this lasts."""

    far_characters = 3_000_000
    """Of other modules that searches open."""
    functions = 2000
    """Of other modules, that calls are followed into. They are counted apart, so that no search uses them up."""
    rework = 20_000
    """Answers from inside a cycle that are worked out again. In a dense tangle that is exponential."""
    rework_per_search = 20
    depth = 2000
    """Of questions that wait for one another. What is asked at the limit stays unknown, so it lies far beyond need."""
    width = 48
    """A larger set of values keeps its classes and gives up its constants."""

    def __init__(self) -> None:
        self.opened: set[Module] = set()
        self.followed: set[ast.AST] = set()
        self.cut_names: set[str] = set()
        self.cuts: dict[Cut, None] = {}

    def opens(self, module: Module) -> bool:
        if self.far_characters <= 0:
            return False
        if module not in self.opened:
            self.opened.add(module)
            self.far_characters -= len(module.file.text)
        return True

    def reworks(self, amount: int = 1) -> bool:
        self.rework -= amount
        return self.rework > 0

    def follows(self, function: ast.AST) -> bool:
        if len(self.followed) >= self.functions:
            return False
        self.followed.add(function)
        return True

    def cut(self, module: Module, name: str, node: ast.AST | None = None) -> None:
        self.cut_names.add(name)
        self.cuts[Cut(module, name, node)] = None
