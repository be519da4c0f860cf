"""Which SDK a project is written for, and which of its code is a shim for both."""

from __future__ import annotations

import ast

from mcp_migrate.findings import Finding, Severity
from mcp_migrate.model.library import Library
from mcp_migrate.model.module import ancestors, last_name, module_of
from mcp_migrate.model.nodes import alternatives, assigned_value, is_within, keyword, string_of
from mcp_migrate.model.program import Program, remembered
from mcp_migrate.projects import Origin, Project
from mcp_migrate.registry import Knowledge, all_rules

from . import sdk
from .dependencies.blockers import leaves_sdk_to_another
from .dependencies.declared import declared_origin
from .duck_types import duck_type
from .names.destinations import destination
from .references import references

V1_SHAPES = (
    *("lowlevel-decorators", "handler-dicts", "camel-attribute", "camel-string", "root-model", "stream-tuple"),
    *("list-cursor", "server-capabilities", "timeout-seconds", "uri-argument", "oauth-callback", "oauth-scopes"),
    *("httpx-objects", "request-meta", "lowlevel-ctor", "group-args", "oauth-timeout", "uri-value"),
)
"""Rules that find code which only ever worked on v1, though all its imports exist on both."""
V2_MEMBERS = ("add_request_handler", "add_notification_handler", "get_request_handler")
V2_KEYWORDS = ("on_list_tools", "on_call_tool", "on_list_resources", "on_list_prompts")


def judge(program: Program, project: Project) -> Origin:
    def own(node: object) -> bool:
        return isinstance(node, ast.AST) and module_of(node).root == project.root

    def unguarded(node: object) -> bool:
        return isinstance(node, ast.AST) and own(node) and not is_shim(program, node)

    old = set(filter(unguarded, _only_in(program, "v1")))
    # A name that has no successor is still there after `fix`, so it does not outweigh v2's names.
    if any(each.node in old and not _needs_a_person(each.path) for each in references(program)):
        return Origin.V1
    if any(map(unguarded, _v2_signs(program))):
        return Origin.V2
    if old:
        return Origin.V1
    if any(map(own, _shims(program))) or leaves_sdk_to_another(program, project):
        return Origin.BOTH
    findings = (each for name in V1_SHAPES for each in _found_by(program, name))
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
    expects_httpx = declared is Origin.UNKNOWN and any(own(each.at) for each in _found_by(program, "httpx-except"))
    return Origin.V1 if expects_httpx else declared


@remembered
def _found_by(program: Program, rule: str) -> list[Finding]:
    return list(all_rules()[rule].check(program))


def _needs_a_person(path: str) -> bool:
    found = destination(path)
    return bool(found and found.advice and not found.path and not found.code)


@remembered
def _only_in(program: Program, major: str) -> list[ast.AST]:
    has, lacks = (sdk.v1(), sdk.v2()) if major == "v1" else (sdk.v2(), sdk.v1())
    code = (each for each in references(program) if not isinstance(each.node, ast.Constant))
    return [each.node for each in code if sdk.exists(has, each.path) and not sdk.exists(lacks, each.path)]


@remembered
def _v2_signs(program: Program) -> list[ast.AST]:
    members = [each for name in V2_MEMBERS for each in program.members(sdk.LOWLEVEL, name)]
    built = [call for call in program.calls_to(sdk.LOWLEVEL) if any(keyword(call, name) for name in V2_KEYWORDS)]
    return [*_only_in(program, "v2"), *members, *built]


def _is_fallback(node: ast.AST) -> bool:
    if isinstance(node, ast.Try):
        caught = {last_name(each) for handler in node.handlers for each in alternatives(handler.type)}
        return bool(caught & {"ImportError", "ModuleNotFoundError", "AttributeError", "TypeError", "Exception"})
    return isinstance(node, ast.If | ast.IfExp) and bool(node.orelse)


@remembered
def _shims(program: Program) -> list[ast.AST]:
    """The `try` and `if` statements that choose between code for v1 and code for v2."""
    old, new = _only_in(program, "v1"), _v2_signs(program)
    found = []
    for signs, others in ((new, old), (old, new)):
        for sign, choice in ((one, each) for one in signs for each in filter(_is_fallback, ancestors(one))):
            body, flags = getattr(choice, "body", []), _flags_set_in(choice)
            opposed = any(is_within(each, choice) and is_within(each, body) != is_within(sign, body) for each in others)
            flagged = any(_is_under_test_of(each, flags) for each in others)
            if opposed or flagged or (isinstance(choice, ast.If | ast.IfExp) and _probes_sdk(program, choice.test)):
                found.append(choice)
    return found


def _flags_set_in(choice: ast.AST) -> set[str]:
    """The variables by which a shim tells other code which SDK it found."""
    stores = (each for each in ast.walk(choice) if isinstance(each, ast.Assign))
    flags = {last_name(each.targets[0]) for each in stores if isinstance(each.value, ast.Constant)}
    return (flags | {last_name(getattr(choice, "test", None))}) - {""}


def _is_under_test_of(node: ast.AST, flags: set[str]) -> bool:
    tests = (each.test for each in ancestors(node) if isinstance(each, ast.If | ast.IfExp))
    return bool(flags) and any(last_name(each) in flags for test in tests for each in ast.walk(test))


def _probes_sdk(program: Program, test: ast.expr) -> bool:
    """Whether the test asks which SDK is installed."""
    names = (each for each in ast.walk(test) if isinstance(each, ast.Name | ast.Attribute))
    parts = [test, *filter(None, (assigned_value(binding) for each in names for binding in program.definitions(each)))]
    for call in (each for part in parts for each in ast.walk(part) if isinstance(each, ast.Call) and each.args):
        name, subject = last_name(call.func), call.args[0]
        if name == "hasattr" and (
            program.is_instance(subject, sdk.LOWLEVEL) or any(map(program.library.owns, program.symbols(subject)))
        ):
            return True
        if (name.endswith("version") and string_of(subject) == sdk.PACKAGE) or (
            name == "find_spec" and "mcpserver" in (string_of(subject) or "")
        ):
            return True
    return False


@remembered
def _shim_flags(program: Program) -> set[str]:
    return {flag for shim in _shims(program) for flag in _flags_set_in(shim)}


def is_shim(program: Program, node: ast.AST) -> bool:
    shims = _shims(program)
    return bool(shims) and (
        any(each in shims for each in ancestors(node)) or _is_under_test_of(node, _shim_flags(program))
    )


def _library() -> Library:
    library = sdk.library()
    library.duck_type = duck_type
    return library


KNOWLEDGE = Knowledge(sdk.PACKAGE, _library, judge, is_shim)
