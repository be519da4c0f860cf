"""Which SDK a project is written for."""

from __future__ import annotations

import ast

from mcp_migrate.api import Check, Finding, Module, Origin, Program, Project, Severity, module_of, remembered

from . import sdk
from .catalogue import RULES
from .clients.httpx_objects import httpx_except
from .dependencies.blockers import leaves_sdk_to_another
from .sdk.destinations import destination
from .usage.declared import declared_origin
from .usage.references import references
from .usage.shims import is_optional, is_shim, shims
from .usage.signs import only_in, v2_signs


def judge(program: Program, project: Project) -> Origin:
    def own(node: object) -> bool:
        return isinstance(node, ast.AST) and module_of(node).root == project.root

    def unguarded(node: object) -> bool:
        return isinstance(node, ast.AST) and own(node) and not is_shim(program, node)

    old = set(filter(unguarded, only_in(program, "v1")))
    if not old.isdisjoint(_decisive(program)):
        return Origin.V1
    new = list(filter(unguarded, v2_signs(program)))
    if new and not (old and all(map(is_optional, new))):
        return Origin.V2
    if old:
        return Origin.V1
    if any(map(own, shims(program))) or leaves_sdk_to_another(program, project):
        return Origin.BOTH
    findings = (each for rule in RULES if rule.proves_v1 for each in _found_by(program, rule.check))
    if any(own(each.at) and each.safe and each.severity in (None, Severity.ERROR) for each in findings):
        return Origin.V1
    fields = ((sdk.snake_case(name), classes) for name, classes in sdk.renamed_fields().items())
    if any(
        own(each) and program.is_instance(each.value, *classes)
        for name, classes in fields
        for each in program.attributes(name)
    ):
        return Origin.V2
    declared = declared_origin(program, project)
    expects_httpx = declared is Origin.UNKNOWN and any(own(each.at) for each in _found_by(program, httpx_except.check))
    return Origin.V1 if expects_httpx else declared


@remembered
def _decisive(program: Program) -> set[ast.AST]:
    """The v1 names that outweigh v2's. One without a successor outlasts `fix`, and an optional one may never load."""
    old = set(only_in(program, "v1"))
    named = (each for each in references(program) if each.node in old and not _needs_a_person(each.path))
    return {each.node for each in named if not is_optional(each.node) and not is_shim(program, each.node)}


@remembered
def ported_files(program: Program) -> set[Module]:
    """Those that can only run on v2, whatever the rest of their project is written for."""
    new = (each for each in v2_signs(program) if not is_optional(each) and not is_shim(program, each))
    return set(map(module_of, new)) - set(map(module_of, _decisive(program)))


@remembered
def _found_by(program: Program, check: Check) -> list[Finding]:
    return list(check(program))


def _needs_a_person(path: str) -> bool:
    found = destination(path)
    return bool(found and found.advice and not found.path and not found.code)
