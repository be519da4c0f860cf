"""The idiomatic fix for HTTP settings: pass them to `run()` and the app methods."""

from __future__ import annotations

import ast
import re

from mcp_migrate.api import (
    AddItem,
    Edit,
    InsertBefore,
    Object,
    Program,
    Remove,
    RemoveItem,
    Replace,
    argument,
    assigned_targets,
    bindings,
    block_of,
    call_taking,
    copy,
    dominates,
    excludes,
    fresh_name,
    from_project,
    function_of,
    imported,
    is_load,
    is_plain,
    is_within,
    item_of,
    last_name,
    module_of,
    parent,
    scope_of,
    span,
    starts_at,
    statement_of,
    trailing_comment,
)

from ..usage.arguments import ENVIRONMENT_READS
from ..usage.http_usage import LOOPBACK, LOOPBACK_LISTS, METHODS, SECURITY, SETTINGS, HttpUsage, Serving, accepted_by

LAUNCH_FILES = re.compile(r"(?i)dockerfile|procfile|makefile|justfile|\.(sh|ya?ml|toml|service)$")
LAUNCHED_FROM_OUTSIDE = re.compile(rb"\.(streamable_http_app|sse_app)\b|\bmcp\W+run\b.*(sse|streamable)")


class NotMovable(Exception):
    """Passing the settings along would change what the project does."""


def pass_as_arguments(program: Program, usage: HttpUsage) -> list[Edit] | None:
    try:
        return _Move(program, usage).edits()
    except NotMovable:
        return None


class _Move:
    def __init__(self, program: Program, usage: HttpUsage) -> None:
        self.program, self.usage, self.result = program, usage, list[Edit]()
        self.serving = [each for each in usage.servings if each.methods]
        self.hoisted: dict[ast.expr, str] = {}
        self.passed: set[ast.expr] = set()

    def edits(self) -> list[Edit]:
        usage, server = self.usage, self.usage.server
        hidden = usage.unpacked or len(server.constructions) != 1 or any(map(server.overrides, ("run", *METHODS)))
        if hidden or not usage.servings or not all(each.certain for each in self.serving) or self._seen_from_outside():
            raise NotMovable
        for serving in self.serving:
            self._pass_to(serving)
        for name, accesses in usage.accesses.items():
            for access in accesses:
                self._retire(name, access.node)
        for value in (each for values in usage.given.values() for each in values):
            if value not in self.passed and not self._is_pure(value):
                raise NotMovable
            self.result.append(RemoveItem(item_of(value), comment_moved=value in self.passed))
        return self.result

    def _seen_from_outside(self) -> bool:
        """Whether a launcher, a library or a test's assertion depends on the server holding its settings."""
        program, site = self.program, self.usage.server.site
        project = next(each for each in program.projects if each.root == module_of(site).root)
        launchers = (path for path in project.paths if LAUNCH_FILES.search(path.name))
        if any(
            project.tree.mentions_library(path)
            and path not in project.tree.failures
            and LAUNCHED_FROM_OUTSIDE.search(project.tree.read(path))
            for path in launchers
        ):
            return True
        for use in (each for target in assigned_targets(site) for each in program.mentions(last_name(target))):
            taker = call_taking(use)
            outside = taker and any(
                not re.match(r"(mcp|builtins|unittest|typing)\.", name) for name in program.symbols(taker.func)
            )
            if outside and any(isinstance(each, Object) and each.site is site for each in program.origins(use)):
                return True
        asserted = (
            parent(each)
            for name in ("assert_called_with", "assert_called_once_with")
            for each in program.attributes(name)
        )
        return any(
            re.search(r"""\b(transport|host|port)=|["'](sse|streamable-http)["']""", span(each).text)
            and re.search(r"(?i)run|mcp|server", span(each).text)
            for each in asserted
            if each
        )

    def _pass_to(self, serving: Serving) -> None:
        values = {name: found for name in self.usage.names if (found := self._value_at(name, serving.access))}
        wanted = {method: [name for name in accepted_by(method) if name in values] for method in serving.methods}
        code = {name: self._code(name, values[name], serving.access) for names in wanted.values() for name in names}
        if "transport_security" not in values and (fixed := self._security_as_constructed(values.get("host"))):
            code["transport_security"] = fixed
            wanted = {method: [*names, "transport_security"] for method, names in wanted.items()}
        first, *others = ([f"{name}={code[name]}" for name in names] for names in wanted.values())
        if not serving.call:
            if others:
                raise NotMovable
            self.result += [
                Replace(
                    serving.access, f"{imported('functools', 'partial')}({copy(serving.access)}, {', '.join(first)})"
                )
            ] * bool(first)
        elif others and others[0] != first:
            self._branch(serving.call, sse=first, http=others[0])
        else:
            comments = [
                trailing_comment(item_of(values[name]))
                if name in values and values[name] in self.usage.given.get(name, ())
                else ""
                for name in next(iter(wanted.values()))
            ]
            self.result += [
                AddItem(serving.call, item, comment=comment) for item, comment in zip(first, comments, strict=True)
            ]

    def _branch(self, call: ast.Call, sse: list[str], http: list[str]) -> None:
        """The transport is chosen at run time, and each refuses the other's settings."""
        statement, transport = parent(call), argument(call, "transport", 0)
        if not isinstance(statement, ast.Expr) or not transport or len(call.args) + len(call.keywords) > 1:
            raise NotMovable
        chosen = copy(transport) if is_plain(transport) else fresh_name("transport", call)
        lines = [] if is_plain(transport) else [f"{chosen} = {copy(transport)}"]
        label = "transport=" if call.keywords else ""
        sse_call, other_call = (f"{copy(call.func)}({', '.join([label + chosen, *items])})" for items in (sse, http))
        self.result.append(
            Replace(
                statement,
                "\n".join([*lines, f'if {chosen} == "sse":', f"    {sse_call}", "else:", f"    {other_call}"]),
            )
        )

    def _security_as_constructed(self, host: ast.expr | None) -> str:
        """v1 decided on Host checking in the constructor; v2 goes by the host that it is served on."""
        first = next(iter(self.usage.given.get("host", ())), None)
        if host is first or host is None:
            return ""
        at_first = self.program.constants(first) if first else {LOOPBACK[0]}
        later = self.program.constants(host)
        if at_first is None or len({each in LOOPBACK for each in at_first}) > 1:
            raise NotMovable
        protected = at_first <= set(LOOPBACK)
        if later and all((each in LOOPBACK) == protected for each in later):
            return ""
        return f"{SECURITY}({LOOPBACK_LISTS if protected else 'enable_dns_rebinding_protection=False'})"

    def _value_at(self, name: str, at: ast.AST) -> ast.expr | None:
        """The expression whose value the setting has when `at` runs."""
        found = next(iter(self.usage.given.get(name, ())), None)
        for write in sorted(self.usage.writes(name), key=starts_at):
            statement = parent(write)
            if (
                not isinstance(statement, ast.Assign)
                or len(statement.targets) > 1
                or scope_of(write) is not scope_of(at)
            ):
                raise NotMovable
            if starts_at(write) < starts_at(at) and dominates(write, at):
                found = statement.value
            elif not excludes(write, at):
                raise NotMovable
        return found

    def _retire(self, name: str, access: ast.expr) -> None:
        if not isinstance(access, ast.Attribute) or access.attr != name or not isinstance(access.value, ast.Attribute):
            raise NotMovable
        if is_load(access):
            if module_of(access).is_test or name == "transport_security":
                raise NotMovable
            value = self._value_at(name, access)
            self.result.append(Replace(access, self._code(name, value, access) if value else SETTINGS[name].default))
        else:
            statement = parent(access)
            if (
                not isinstance(statement, ast.Assign)
                or len(statement.targets) > 1
                or (statement.value not in self.passed and not self._is_pure(statement.value))
            ):
                raise NotMovable
            replaced = any(isinstance(each, Replace) and each.node is statement for each in self.result)
            self.result += [] if replaced else [Remove(statement)]

    def _is_pure(self, value: ast.expr) -> bool:
        called = (
            name
            for each in ast.walk(value)
            if isinstance(each, ast.Call)
            for name in self.program.symbols(each.func) or [""]
        )
        return all(name in ENVIRONMENT_READS or name.startswith(("builtins.", "mcp.")) for name in called)

    def _code(self, name: str, value: ast.expr, at: ast.AST) -> str:
        """Code that has, at `at`, the value that `value` had where it stands."""
        if (
            SETTINGS[name].type != "str"
            and any(_is_text(each) for each in self.program.origins(value))
            and value in self.usage.given.get(name, ())
        ):
            raise NotMovable  # v1's constructor converted it.
        self.passed.add(value)
        here = module_of(value) is module_of(at)
        if isinstance(value, ast.Constant):
            return copy(value) if here else span(value).text
        if here and value not in self.hoisted and (self._is_stable(value, at) or self._is_adjacent(value, at)):
            return copy(value)
        scope = scope_of(value)
        if not (
            is_within(at, scope) if here else isinstance(scope, ast.Module) and self._imports(at, value)
        ) or isinstance(scope, ast.ClassDef | ast.Lambda):
            raise NotMovable
        if not here and (statement_of(value) not in module_of(value).tree.body):
            raise NotMovable
        variable = (
            value.id
            if isinstance(value, ast.Name) and self._is_stable(value, value) and not here
            else self._hoist(name, value, at)
        )
        return variable if here else from_project(module_of(value).path, variable)

    def _hoist(self, name: str, value: ast.expr, at: ast.AST) -> str:
        if value not in self.hoisted:
            statement = statement_of(value)
            if not isinstance(statement, ast.Assign | ast.AnnAssign):
                raise NotMovable
            variable = self.hoisted[value] = fresh_name(name if function_of(value) else name.upper(), value)
            edit = Replace if statement.value is value else InsertBefore
            self.result.append(edit(statement, f"{variable} = {copy(value)}"))
        return self.hoisted[value]

    def _imports(self, at: ast.AST, value: ast.expr) -> bool:
        sources = (each for alias in module_of(at).nodes(ast.alias) for each in self.program.definitions(alias))
        return any(module_of(each) is module_of(value) for each in sources) and not module_of(at).is_test

    def _is_adjacent(self, value: ast.expr, at: ast.AST) -> bool:
        """Whether it is assigned to a setting just before its only use, with only other settings in between."""
        first, last = statement_of(value), statement_of(at)
        block = block_of(first)
        writes = {parent(each) for name in SETTINGS for each in self.usage.writes(name)}
        is_only_use = sum(dominates(first, each.access) for each in self.serving) == 1 and not any(
            is_load(each.node) for found in self.usage.accesses.values() for each in found
        )
        return (
            is_only_use
            and first in writes
            and last in block
            and writes.issuperset(block[block.index(first) : block.index(last)])
        )

    def _is_stable(self, value: ast.expr, at: ast.AST) -> bool:
        """Whether reading it again at `at` gives the same."""
        if isinstance(value, ast.Attribute):
            stores = (
                each
                for each in self.program.attributes(value.attr)
                if not is_load(each) and last_name(each.value) != "settings"
            )
            settled = all(getattr(function_of(each), "name", "") == "__init__" for each in stores)
            return settled and self._is_stable(value.value, at)
        if not isinstance(value, ast.Name):
            return False
        found = bindings(value.id, value)
        if value.id == "self" and (here := function_of(at)) and (there := function_of(value)):
            return parent(here) is parent(there)
        earlier = all(scope_of(each) is scope_of(found[0]) and starts_at(each) < starts_at(value) for each in found)
        return found == bindings(value.id, at) and (len(found) == 1 or earlier)


def _is_text(value: object) -> bool:
    return isinstance(getattr(value, "value", None), str) or (
        isinstance(value, Object) and value.cls in (*ENVIRONMENT_READS, "builtins.str")
    )
