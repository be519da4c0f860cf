"""A project's compat module: where it lies, what it holds, and how the analysis reads it."""

from __future__ import annotations

import ast
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from mcp_migrate.api import COMPAT_MARK, Module, Program, Project, module_of, project_imports, remembered

from .. import sdk
from ..templates import template
from ..usage.references import references
from .exports import export_line, stand_in

FILE_NAME = f"_{sdk.PACKAGE}_compat.py"
DOCSTRING = f'''"""Lets this project run on v1 and on v2 of the MCP SDK.

{COMPAT_MARK}
`mcp-migrate fix` adds what the project comes to need, and `fix --target v2` takes it out.
"""'''
EXPORT = re.compile(r"""(?m)^([A-Za-z]\w*|request_ctx): Any = _pick\(\s*["'](mcp[\w.]*)["']""")
WORD = re.compile(r"\w+")
FEATURES = (
    *("HTTP_SETTINGS", "CURRENT_REQUEST", "TOOL_CALLS", "RESOURCE_READS", "PROMPTS", "COMPLETIONS", "LOWLEVEL_INSIDE"),
    *("QUESTIONS", "PROGRESS", "CHANGES", "SESSION_PROXY", "LIST_TOOLS", "CALL_TOOL", "LIST_RESOURCES"),
    *("LIST_RESOURCE_TEMPLATES", "READ_RESOURCE", "LIST_PROMPTS", "GET_PROMPT", "SUBSCRIBE_RESOURCE"),
    *("UNSUBSCRIBE_RESOURCE", "SET_LOGGING_LEVEL", "COMPLETION", "PROGRESS_NOTIFICATION"),
)
IMPLIED = {
    "SESSION_PROXY": {"QUESTIONS", "PROGRESS", "CHANGES"},
    "CURRENT_REQUEST": {"SESSION_PROXY", "TOOL_CALLS", "RESOURCE_READS", "PROMPTS", "LOWLEVEL_INSIDE"},
}
"""Each is needed with any of the others."""
FUNCTIONS_AS_ON_V1 = """
from builtins import getattr as sdk_field
from mcp import McpError as _McpError

def mcp_error(error):
    return _McpError(error)

def sdk_timeout(timeout) -> float: ...
def sdk_callback(callback) -> object: ...
"""


@dataclass
class Needs:
    """What a project takes from its compat module."""

    exports: dict[str, str] = field(default_factory=dict)
    """Names of the SDK, each with its dotted name on v1."""
    functions: set[str] = field(default_factory=set)
    features: set[str] = field(default_factory=set)
    own_errors: set[str] = field(default_factory=set)
    checks_input: bool = True

    def text(self) -> str:
        features = set(self.features)
        for feature, causes in IMPLIED.items():
            if features & causes:
                features.add(feature)
        fillings: dict[str, str | bool] = {feature: feature in features for feature in FEATURES}
        fillings["CHECKS_INPUT"] = repr(self.checks_input)
        fillings["OWN_ERRORS"] = "({})".format("".join(f'"{name}", ' for name in sorted(self.own_errors)))
        lines = [export_line(name, path) for name, path in sorted(self.exports.items())]
        roots = {*self.functions, *filter(None, map(stand_in, self.exports.values()))}
        if lines:
            roots.add("_pick")
        code = template("compat").module(roots, **fillings)
        return "\n\n".join([DOCSTRING, code + "\n", "\n".join(lines)]).rstrip() + "\n"


def holds(existing: str, wanted: str) -> bool:
    """Whether a module has all that is wanted, however it was formatted since."""
    return set(WORD.findall(wanted)) <= set(WORD.findall(existing))


def exports_of(text: str) -> dict[str, str]:
    return dict(EXPORT.findall(text))


def as_on_v1(text: str) -> str:
    """What the analysis reads in its place, so that the rules see the SDK's own names behind it."""
    lines = []
    for name, path in exports_of(text).items():
        module, _, original = path.rpartition(".")
        lines.append(f"from {module} import {original} as {name}")
    return "\n".join(lines) + FUNCTIONS_AS_ON_V1


def is_compat(program: Program, node: ast.AST) -> bool:
    return module_of(node).path in program.project_of(node).compat_paths


def compat_path(program: Program, user: Module) -> Path:
    """The project's one module, unless this file is run from a place where it cannot import that."""
    project = program.project_of(user.tree)
    main = _main_path(program, project)
    if _can_import(program, project, user, main.parent):
        return main
    return (program.imports.top_package(user) or user.path.parent) / FILE_NAME


@remembered
def _main_path(program: Program, project: Project) -> Path:
    users = [module_of(reference.node) for reference in references(program)]
    own = [module for module in users if module.root == project.root and module.path not in project.compat_paths]
    own += [module for module in program.mentioning(Path(FILE_NAME).stem) if module.root == project.root]
    sources = [module for module in own if not module.is_test] or own
    packages = Counter(filter(None, map(program.imports.top_package, sources)))
    folders = packages or Counter(module.path.parent for module in sources)
    ranked = sorted(
        folders, key=lambda folder: (folder / FILE_NAME not in project.compat_paths, -folders[folder], folder)
    )
    return (ranked[0] if ranked else project.root) / FILE_NAME


def _can_import(program: Program, project: Project, user: Module, folder: Path) -> bool:
    if folder in (user.path.parent, program.imports.top_package(user)):
        return True
    is_package = program.imports.is_package(str(folder))
    if is_package and project.is_built and user.is_test:
        return True
    for imported in project_imports(program, user):
        stem = Path(imported.stem)
        if stem.parent == folder or (is_package and stem.is_relative_to(folder)):
            return True
    return False
