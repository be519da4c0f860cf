"""The errors of HTTP clients, which are httpx's on v1 and httpx2's on v2."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from mcp_migrate.api import (
    AddItem,
    Finding,
    Origin,
    Program,
    Project,
    Replace,
    call_taking,
    code_of,
    copy,
    last_name,
    module_of,
    parent,
    span,
)

from ..usage.common_names import HTTPX2
from .compat_module import compat_name
from .needs import Feature, Needs, pairs
from .portable import same
from .steps import Steps

STATUS_ERRORS = Feature("status-errors")
STATUS_RULE = "http-status-errors"
TWIN = re.compile(re.escape(HTTPX2) + r"\.(\w+)")
TRANSPORT = "mcp.client.streamable_http.StreamableHTTPTransport"
SESSION_GROUP = "mcp.client.session_group.ClientSessionGroup"


def httpx_errors(program: Program, finding: Finding) -> Steps | None:
    """An exception of httpx that is matched, unless its twin stands beside it already."""
    cls = finding.at
    assert isinstance(cls, ast.AST)
    around = parent(cls)
    while around and isinstance(parent(around), ast.BinOp | ast.MatchOr):
        around = parent(around)
    is_group = isinstance(around, ast.Tuple | ast.List | ast.Set | ast.BinOp | ast.MatchOr)
    if around and is_group and f"sdk_httpx.{last_name(cls)}" in span(around).text:
        return []
    group = around if around and is_group else cls
    return _as_pairs(program, group, finding) or same(program, finding)


def _as_pairs(program: Program, group: ast.AST, finding: Finding) -> Steps:
    """Where both classes are to be matched. A test must not make the compat module import httpx."""
    if module_of(group).is_test or not _takes_a_tuple(group):
        return []
    codes = [code_of(edit) for edit in finding.edits if isinstance(edit, AddItem) or copy(group) in code_of(edit)]
    twins = set(TWIN.findall("".join(codes)))
    members = _members(group)
    if not twins or not twins <= pairs().keys() & map(last_name, members):
        return []
    if "HTTPStatusError" in twins and not _can_raise_for_status(program, program.project_of(group)):
        return []  # It has to stay in sight of the rule that names it.
    names = {cls: compat_name(program, pairs()[last_name(cls)], cls) for cls in members if last_name(cls) in twins}
    if len(members) == 1:
        return [Replace(group, names[members[0]])]
    if isinstance(group, ast.Tuple):
        return [Replace(cls, f"*{name}") for cls, name in names.items()]
    items = [f"*{names[cls]}" if cls in names else copy(cls) for cls in members]
    return [Replace(group, f"({', '.join(items)})")]


def _takes_a_tuple(group: ast.AST) -> bool:
    if any(isinstance(member, ast.Constant) for member in _members(group)):
        return False
    call = call_taking(group)
    is_tested = call is not None and last_name(call.func) in ("isinstance", "issubclass")
    return is_tested or isinstance(parent(group), ast.ExceptHandler)


def _members(group: ast.AST) -> list[ast.AST]:
    if isinstance(group, ast.BinOp):
        return [*_members(group.left), *_members(group.right)]
    return [*group.elts] if isinstance(group, ast.Tuple) else [group]


def status_errors(program: Program, finding: Finding) -> Steps | None:
    """The compat module's Streamable HTTP client raises for a failed status, as v1's does."""
    assert isinstance(finding.at, ast.AST)
    return [STATUS_ERRORS] if _can_raise_for_status(program, program.project_of(finding.at)) else None


def _can_raise_for_status(program: Program, project: Project) -> bool:
    if project.origin is Origin.BOTH or program.uses_of(SESSION_GROUP):
        return False  # Those connections are not made by the compat module.
    there = Needs()
    for path in project.compat_paths:
        there.add_those_of(program.tree.text(path))
    # A project whose client does not raise may have come to rely on that.
    has_client = not there.exports.keys().isdisjoint(("streamablehttp_client", "streamable_http_client"))
    return there.has(STATUS_ERRORS) or not has_client


def own_transports(program: Program, project: Project) -> Iterator[Finding]:
    """They send their requests past the compat module."""
    if not program.uses_of(TRANSPORT):
        return
    for access in program.attributes("post_writer"):
        if program.project_of(access) is project and not module_of(access).is_test:
            message = "Through this transport, on v2 a failed HTTP status arrives as `MCPError`, without the status."
            yield Finding(access, message, "Where `MCP_V2` holds, use the compat module's client instead.")
