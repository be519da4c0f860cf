"""Which SDK a project is written for, and which of its code is a shim for both."""

from __future__ import annotations

import ast

from mcp_migrate.findings import Severity
from mcp_migrate.model.module import ancestors, last_name, module_of
from mcp_migrate.model.nodes import alternatives, is_within, keyword
from mcp_migrate.model.program import Program, remembered
from mcp_migrate.projects import Origin, Project
from mcp_migrate.registry import Knowledge, all_rules

from . import sdk
from .dependencies.declared import declared_origin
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

    if any(map(unguarded, _only_in(program, "v1"))):
        return Origin.V1
    if any(map(unguarded, _v2_signs(program))):
        return Origin.V2
    if any(map(own, _shims(program))):
        return Origin.BOTH
    findings = (each for name in V1_SHAPES for each in all_rules()[name].check(program))
    if any(own(each.at) and each.safe and each.severity in (None, Severity.ERROR) for each in findings):
        return Origin.V1
    fields = ((sdk.snake_case(name), classes) for name, classes in sdk.renamed_fields().items())
    if any(
        own(each) and program.is_instance(each.value, *classes)
        for name, classes in fields
        for each in program.attributes(name)
    ):
        return Origin.V2
    declared = declared_origin(project)
    expects_httpx = declared is Origin.UNKNOWN and any(
        own(each.at) for each in all_rules()["httpx-except"].check(program)
    )
    return Origin.V1 if expects_httpx else declared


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
    found = []
    for sign in _v2_signs(program):
        for choice in filter(_is_fallback, ancestors(sign)):
            body = getattr(choice, "body", [])
            old = (each for each in _only_in(program, "v1") if is_within(each, choice))
            probes = isinstance(choice, ast.If | ast.IfExp) and _probes_sdk(program, choice.test)
            if probes or any(is_within(each, body) != is_within(sign, body) for each in old):
                found.append(choice)
    return found


def _probes_sdk(program: Program, test: ast.expr) -> bool:
    parts = [
        test,
        *(value for each in program.definitions(test) if (value := getattr(next(ancestors(each)), "value", None))),
    ]
    calls = (each for part in parts for each in ast.walk(part) if isinstance(each, ast.Call) and each.args)
    probed = (each.args[0] for each in calls if last_name(each.func) == "hasattr")
    return any(sdk.LOWLEVEL in program.symbols(each) or program.is_instance(each, sdk.LOWLEVEL) for each in probed)


@remembered
def _shim_flags(program: Program) -> set[str]:
    """The variables by which shims tell other code which SDK they found."""
    stores = (each for shim in _shims(program) for each in ast.walk(shim) if isinstance(each, ast.Assign))
    flags = {last_name(each.targets[0]) for each in stores if isinstance(each.value, ast.Constant)}
    return flags | {last_name(shim.test) for shim in _shims(program) if isinstance(shim, ast.If)} - {""}


def is_shim(program: Program, node: ast.AST) -> bool:
    shims = _shims(program)
    for outer in ancestors(node) if shims else ():
        tested = ast.walk(outer.test) if isinstance(outer, ast.If | ast.IfExp) else ()
        if outer in shims or any(last_name(each) in _shim_flags(program) for each in tested):
            return True
    return False


KNOWLEDGE = Knowledge(sdk.PACKAGE, sdk.library, judge, is_shim)
