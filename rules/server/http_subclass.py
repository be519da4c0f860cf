"""The general fix for HTTP settings: the server keeps them, and hands them to whichever method serves it."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    Edit,
    Object,
    Program,
    Replace,
    block,
    copy,
    helper,
    imported,
    indented,
    is_none,
    parent,
    reaching,
)

from .. import sdk
from ..usage.common_names import ANY
from ..usage.http_usage import LOOPBACK_LISTS, METHODS, SECURITY, SETTINGS, HttpUsage, accepted_by
from ..usage.servers import SUBCLASS, extend


def keep_on_server(program: Program, usage: HttpUsage, usages: list[HttpUsage]) -> list[Edit]:
    """The subclass is one for all of a project's servers, so it is made from all their `usages`."""
    used = {name for each in usages for name in each.names}
    decides_early = any(
        None in each.unpacked or each.writes("host") or "transport_security" in each.accesses for each in usages
    )
    names = [name for name in SETTINGS if name in used or (decides_early and name in ("host", "transport_security"))]
    served = {method for each in usages for serving in each.servings for method in serving.methods}
    overrides = [_override(method, names) for method in METHODS if method in served or not served]
    edits = extend(program, usage.server, _constructor(names, decides_early), *filter(None, overrides))
    for name, accesses in usage.accesses.items():
        for access in accesses:
            if isinstance(access.node, ast.Attribute) and access.node.attr != name:
                edits.append(Replace(access.node, f"{copy(access.receiver)}.settings.{name}"))
            edits += [Replace(each, SUBCLASS) for each in _annotations_of_owner(program, access.receiver)]
    return edits


def _annotations_of_owner(program: Program, settings: ast.expr) -> list[ast.expr]:
    """`server: FastMCP` in a function that reads `server.settings.port`, which only the subclass has."""
    owners = (
        each.site.value
        for each in program.values(settings)
        if isinstance(each, Object) and isinstance(each.site, ast.Attribute)
    )
    declared = (
        getattr(each, "annotation", None) for owner in owners if isinstance(owner, ast.Name) for each in reaching(owner)
    )
    return [each for each in declared if isinstance(each, ast.Name) and sdk.SERVER in program.symbols(each)]


def _constructor(names: list[str], decides_early: bool) -> str:
    fields = "\n".join(f"{name}: {SETTINGS[name].type} = {SETTINGS[name].default}" for name in names)
    base = f"{imported('mcp.server.mcpserver.server', 'Settings')}[{ANY}]"
    summary = '"""Adds the HTTP settings, which the SDK only takes in `run()`."""'
    settings = helper("AppSettings", f"class AppSettings({base}):\n" + indented(f"{summary}\n\n{fields}"))
    listed = ", ".join(f'"{name}"' for name in names) + "," * (len(names) == 1)
    code = block(f"""
        def __init__(self, *args: {ANY}, **kwargs: {ANY}) -> None:
            http = {{name: kwargs.pop(name) for name in ({listed}) if name in kwargs}}
            super().__init__(*args, **kwargs)
            self.settings: {settings} = {settings}(**dict(self.settings), **http)
    """)
    security = block(f"""
        if self.settings.transport_security is None:
            # Decided here, so that a later change of host cannot turn it off.
            on_loopback = self.settings.host in ("127.0.0.1", "localhost", "::1")
            self.settings.transport_security = {SECURITY}(enable_dns_rebinding_protection=on_loopback, {LOOPBACK_LISTS})
    """)
    return f"{code}\n{indented(security)}" if decides_early else code


def _override(method: str, names: list[str]) -> str:
    passed = ", ".join(f"{name}=self.settings.{name}" for name in accepted_by(method) if name in names)
    if not passed:
        return ""
    starlette = imported("starlette.applications", "Starlette")
    head, returns, action = ("async def", "None", "await") if method.startswith("run") else ("def", starlette, "return")
    return block(f"""
        {head} {method}(self, **options: {ANY}) -> {returns}:
            stored: dict[str, {ANY}] = dict({passed})
            {action} super().{method}(**stored | options)
    """)


def explicit_no_security(usage: HttpUsage) -> list[Edit]:
    """On v1, setting it to None turned Host checking off. On v2, None means the default."""
    statements = map(parent, usage.writes("transport_security"))
    cleared = (each.value for each in statements if isinstance(each, ast.Assign) and is_none(each.value))
    return [Replace(each, f"{SECURITY}(enable_dns_rebinding_protection=False)") for each in cleared]
