"""Declaring rules, and finding them by walking `mcp_migrate.rules`."""

from __future__ import annotations

import ast
import importlib
import inspect
import pkgutil
from collections.abc import Callable, Iterable
from enum import Enum
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from mcp_migrate.findings import Finding, Severity
from mcp_migrate.model.library import Library
from mcp_migrate.model.module import Module
from mcp_migrate.model.program import Program
from mcp_migrate.projects import Origin, Project

Check = Callable[[Program], Iterable[Finding]]
INVENTORY_MODULE = "mcp_migrate.rules.inventory"
"""It declares no rule, and only `report` loads it."""
ANNOUNCED = {"library-error-text"}
"""The notes that `fix` prints unasked, at each of their places."""


class History(Enum):
    """Whether code is wrong on v2 in itself, or only because it was written for v1."""

    ANY = "any"
    FROM_V1 = "from-v1"
    """Ordinary v2 in a project that is written for v2."""
    SUSPECT = "suspect"
    """In a project that is written for v2, a warning with an unsafe fix."""


class Rule(NamedTuple):
    id: str
    check: Check
    severity: Severity
    history: History
    before: str
    after: str
    guards_v1: bool
    """Whether it also runs for a project that stays on v1."""

    @property
    def summary(self) -> str:
        return self.explanation.partition("\n")[0]

    @property
    def explanation(self) -> str:
        return inspect.getdoc(self.check) or ""


class Knowledge(NamedTuple):
    """What the engine has to ask `mcp_migrate.rules` besides running its rules."""

    package: str
    library: Callable[[], Library]
    judge_origin: Callable[[Program, Project], Origin]
    is_shim: Callable[[Program, ast.AST], bool]
    ported_files: Callable[[Program], set[Module]]


@cache
def knowledge() -> Knowledge:
    found: Knowledge = importlib.import_module("mcp_migrate.rules.origin").KNOWLEDGE
    return found


_RULES: dict[str, Rule] = {}


def rule(
    id: str,
    *,
    before: str,
    after: str,
    severity: Severity = Severity.ERROR,
    history: History = History.ANY,
    guards_v1: bool = False,
) -> Callable[[Check], Check]:
    """The function's docstring is the rule's documentation: a one-line summary, then the reason."""

    def register(check: Check) -> Check:
        _RULES[id] = Rule(id, check, severity, history, before, after, guards_v1)
        return check

    return register


@cache
def all_rules() -> dict[str, Rule]:
    package = importlib.import_module("mcp_migrate.rules")
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        if module.name != INVENTORY_MODULE:
            importlib.import_module(module.name)
    return dict(sorted(_RULES.items()))


def names_rule(patterns: Iterable[str], id: str) -> bool:
    return any(fnmatchcase(id, each) for each in patterns)


def unknown_rule(pattern: str) -> str:
    """The complaint about an id, or a pattern such as `camel-*`, that names no rule. Otherwise empty."""
    if any(fnmatchcase(id, pattern) for id in all_rules()):
        return ""
    return f"There is no rule `{pattern}`. " + (
        did_you_mean(pattern, all_rules()) or "`mcp-migrate explain` lists them."
    )


def did_you_mean(word: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    return next((f"Did you mean `{each}`?" for each in get_close_matches(word.lower(), list(known), 1)), "")
