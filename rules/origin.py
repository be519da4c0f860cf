"""Which SDK a project is written for."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import Check, Finding, Module, Origin, Program, Project, Severity, module_of, remembered

from . import sdk
from .catalogue import RULES
from .clients.httpx_errors import httpx_except
from .dependencies.blockers import leaves_sdk_to_another
from .protocol.fields import snake_kwargs_wake
from .sdk.destinations import destination
from .usage.declared import declarations, declared_origin
from .usage.references import references
from .usage.shims import is_optional, is_shim, shims
from .usage.signs import only_in, v2_signs

ASIDE = {"examples", "example", "samples", "docs", "integration_tests"}


def judge(program: Program, project: Project) -> Origin:
    old = _unguarded(program, project, only_in(program, "v1"))
    if not _decisive(program).isdisjoint(old):
        return Origin.V1
    new = _unguarded(program, project, v2_signs(program))
    if _supports_both(program, project) and not old and all(_is_aside(sign, project) for sign in new):
        return Origin.BOTH
    if new and not (old and all(map(is_optional, new))):
        return Origin.V2
    if old:
        return Origin.V1
    if any(_is_in(shim, project) for shim in shims(program)):
        return Origin.V2 if declared_origin(program, project) is Origin.V2 else Origin.BOTH
    if leaves_sdk_to_another(program, project):
        return Origin.BOTH
    if any(_v1_behaviour(program, project)) and not _is_rest_of_a_port(program, project):
        return Origin.V1
    if _reads_v2_fields(program, project):
        return Origin.V2
    declared = declared_origin(program, project)
    if declared is not Origin.UNKNOWN:
        return declared
    if any(_is_in(found.at, project) for found in _found_by(program, httpx_except.check)):
        return Origin.V1
    if _has_v1_floor(project) and not _may_be_ported(program, project):
        return Origin.V1
    return Origin.UNKNOWN


def _has_v1_floor(project: Project) -> bool:
    """A requirement such as `mcp>=1.9` says that the code ran on that release."""
    ranges = [declared.versions for declared in declarations(project)]
    return bool(ranges) and all(versions and versions.floor_below("2") for versions in ranges)


def _may_be_ported(program: Program, project: Project) -> bool:
    """A port by hand can leave the requirement as it was, so the faintest sign of v2 counts."""
    for manifest in project.manifests[:1]:
        if (manifest.environment.version_of(sdk.PACKAGE) or "").startswith("2."):
            return True
    for name in map(sdk.snake_case, sdk.renamed_fields()):
        if any(_is_in(place, project) for place in (*program.attributes(name), *program.strings(name))):
            return True
    return any(_is_in(sign, project) for sign in v2_signs(program))


def _is_in(place: object, project: Project) -> bool:
    return isinstance(place, ast.AST) and module_of(place).root == project.root


def _unguarded(program: Program, project: Project, signs: list[ast.AST]) -> list[ast.AST]:
    return [sign for sign in signs if _is_in(sign, project) and not is_shim(program, sign)]


def _is_aside(node: ast.AST, project: Project) -> bool:
    """Tests and examples may be written for the newest SDK while the product runs on both."""
    module = module_of(node)
    return module.is_test or not ASIDE.isdisjoint(module.path.relative_to(project.root).parts)


def _supports_both(program: Program, project: Project) -> bool:
    if not any(_is_in(shim, project) and not _is_aside(shim, project) for shim in shims(program)):
        return False
    ranges = [declared.versions for declared in declarations(project) if declared.versions]
    return any(versions.admits_major(1) and versions.admits_major(2) for versions in ranges)


def _v1_behaviour(program: Program, project: Project) -> Iterator[Finding]:
    for rule in RULES:
        if not rule.proves_v1:
            continue
        for found in _found_by(program, rule.check):
            if _is_in(found.at, project) and found.safe and found.severity in (None, Severity.ERROR):
                yield found


def _is_rest_of_a_port(program: Program, project: Project) -> bool:
    """Whether all that is left of v1 needs a person, while the requirement and the other fields have moved."""
    if declared_origin(program, project) is not Origin.V2:
        return False
    if any(found.edits for found in _v1_behaviour(program, project)):
        return False
    keywords = _found_by(program, snake_kwargs_wake.check)
    return _reads_v2_fields(program, project) or any(_is_in(found.at, project) for found in keywords)


def _reads_v2_fields(program: Program, project: Project) -> bool:
    for name, classes in sdk.renamed_fields().items():
        for access in program.attributes(sdk.snake_case(name)):
            if _is_in(access, project) and program.is_instance(access.value, *classes):
                return True
    return False


@remembered
def _decisive(program: Program) -> set[ast.AST]:
    """The v1 names that outweigh v2's. One without a successor outlasts `fix`, and an optional one may never load."""
    old = set(only_in(program, "v1"))
    named = (
        reference for reference in references(program) if reference.node in old and not _needs_a_person(reference.path)
    )
    return {
        reference.node
        for reference in named
        if not is_optional(reference.node) and not is_shim(program, reference.node)
    }


@remembered
def ported_files(program: Program) -> set[Module]:
    """Those that can only run on v2, whatever the rest of their project is written for."""
    new = (sign for sign in v2_signs(program) if not is_optional(sign) and not is_shim(program, sign))
    return set(map(module_of, new)) - set(map(module_of, _decisive(program)))


@remembered
def _found_by(program: Program, check: Check) -> list[Finding]:
    return list(check(program))


def _needs_a_person(path: str) -> bool:
    found = destination(path)
    return bool(found and found.advice and not found.path and not found.code)
