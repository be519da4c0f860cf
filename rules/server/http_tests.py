"""Tests that watched the settings object or the constructor now watch the call that serves."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    FUNCTIONS,
    AddItem,
    Edit,
    InsertBefore,
    Object,
    Program,
    RemoveItem,
    Replace,
    Symbol,
    Values,
    argument,
    copy,
    fresh_name,
    function_of,
    informative,
    is_load,
    is_mock,
    keyword,
    last_name,
    literal,
    module_of,
    parent,
    string_of,
)

from .. import sdk
from ..usage.common_names import ANY
from ..usage.http_transports import TRANSPORTS
from ..usage.http_usage import HttpUsage, http_usages
from ..usage.servers import servers
from .http_arguments import Plan
from .http_calls import Keywords
from .http_doubles import ANYTHING, class_doubles, expectation_on, patches_of
from .http_obstacles import has_rival
from .http_writes import server_of


class TestUpdate:
    """`edits` go with the plan's. `left` are the places that need a person."""

    def __init__(self, program: Program, usage: HttpUsage, plan: Plan) -> None:
        self.program, self.usage, self.plan = program, usage, plan
        self.edits: list[Edit] = []
        self.left: list[ast.expr] = []
        self.reads = self._reads_of_settings()
        for method in dict.fromkeys(serving.access.attr for serving in plan.passed):
            if self._passed_names(method):
                self._update_doubles_of(method)
        for call in usage.constructions:
            for mock in class_doubles(program, call):
                self._update_class_double(mock)
        self.left += [read for read in self.reads if read not in plan.settled and not self._is_known(read)]

    def _is_known(self, read: ast.expr) -> bool:
        return any(read in self.usage.reads(name) for name in self.usage.names)

    def _reads_of_settings(self) -> list[ast.Attribute]:
        """Also those on a mock, where the project assigned that setting."""
        found = []
        for name in self.usage.names:
            for read in self.program.attributes(name):
                if not module_of(read).is_test or not is_load(read) or read in self.plan.settled:
                    continue
                owner = server_of(read.value)
                is_on_mock = owner and self.usage.writes(name) and self._may_be_server(self.program.values(owner))
                if is_on_mock or read in self.usage.reads(name):
                    found.append(read)
        return found

    def _may_be_server(self, values: Values) -> bool:
        known = [value for value in informative(values) if not is_mock(value)]
        return not known or any(self.program.is_a(value, sdk.SERVER) for value in known)

    def _is_server(self, owner: Values, method: str) -> bool:
        """Whether the object whose method a test replaces is this server, or a mock that can only stand for it."""
        made = {part for value in owner if isinstance(value, Object) for part in (value.site, value.cls)}
        known = [server for server in servers(self.program) if not made.isdisjoint({server.site, *server.classes})]
        if known:
            return any(server in self.usage.servers for server in known)
        is_class = any(isinstance(value, Symbol) and value.name == sdk.SERVER for value in owner)
        if not is_class and (not self._may_be_server(owner) or has_rival(self.program, method)):
            return False
        for other in http_usages(self.program):
            is_served_so = any(serving.access.attr == method and serving.is_http for serving in other.servings)
            if other is not self.usage and not other.is_test and is_served_so:
                return False
        return True

    def _is_built_by_mock(self, owner: ast.expr) -> bool:
        """`cls.return_value`, where `cls` stands in for the server's class."""
        if not isinstance(owner, ast.Attribute) or owner.attr != "return_value":
            return False
        return any(owner.value in class_doubles(self.program, call) for call in self.usage.constructions)

    def _calls_of(self, method: str, transport: str | None = None) -> list[Keywords]:
        found = []
        for serving, keywords in self.plan.passed.items():
            if serving.access.attr == method and not module_of(serving.access).is_test:
                found += [given for chosen, given in keywords.items() if transport in (None, chosen)]
        return found

    def _passed_names(self, method: str) -> set[str]:
        return {name for keywords in self._calls_of(method) for name in keywords}

    def _update_doubles_of(self, method: str) -> None:
        mocks: list[ast.expr] = []
        for patch in patches_of(self.program, method):
            if not self._is_server(patch.owner, method):
                continue
            fakes = self.program.functions(patch.replacement) if patch.replacement else []
            for fake in fakes:
                self._widen(fake, method)
            if not fakes:
                mocks += patch.mentions
        for access in self.program.attributes(method):
            if not module_of(access).is_test or not last_name(parent(access)).startswith(("assert_", "call", "await_")):
                continue
            if self._is_built_by_mock(access.value) or self._is_server(self.program.origins(access.value), method):
                mocks.append(access)
        for mock in mocks:
            for read in self._reads_after(mock, method):
                self._replace(read, f"{ast.unparse(mock)}.call_args.kwargs[{literal(read.attr)}]")
            expectation = expectation_on(mock)
            if expectation:
                self._extend(expectation, method)

    def _reads_after(self, double: ast.AST, method: str) -> list[ast.Attribute]:
        test = function_of(double)
        reads = [read for read in self.reads if test and function_of(read) is test and read not in self.plan.settled]
        return [read for read in reads if read.attr in self._passed_names(method)]

    def _replace(self, read: ast.Attribute, code: str) -> None:
        self.edits.append(Replace(read, code))
        self.plan.settled.add(read)

    def _widen(self, fake: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, method: str) -> None:
        """A hand-written stand-in takes the settings, and records them if the test looks at them."""
        if not module_of(fake).is_test:
            return
        reads = self._reads_after(fake, method) if isinstance(fake, FUNCTIONS) else []
        options = "options" if reads else "_options"
        if fake.args.kwarg:
            options = fake.args.kwarg.arg
        else:
            self.edits.append(
                AddItem(fake, f"**{options}: {ANY}" if getattr(fake, "returns", None) else f"**{options}")
            )
        if reads and isinstance(fake, FUNCTIONS):
            served = fresh_name("served_with", fake)
            self.edits.append(InsertBefore(fake, f"{served}: dict[str, {ANY}] = {{}}"))
            self.edits.append(InsertBefore(fake.body[-1], f"{served}.update({options})"))
            for read in reads:
                self._replace(read, f"{served}[{literal(read.attr)}]")

    def _extend(self, expectation: ast.Call, method: str) -> None:
        chosen = argument(expectation, "transport", 0) if method == "run" else None
        transport = string_of(chosen)
        if method == "run" and transport not in TRANSPORTS:
            if keyword(expectation, "transport"):
                self.left.append(expectation)
            return
        calls = self._calls_of(method, transport)
        if len({tuple(keywords) for keywords in calls}) > 1:
            self.left.append(expectation)
            return
        if not calls:
            return
        for name in calls[0]:
            if not keyword(expectation, name):
                self.edits.append(AddItem(expectation, f"{name}={self._expected(expectation, name)}"))

    def _expected(self, expectation: ast.Call, name: str) -> str:
        """The value that the test compares the setting with, or gave to the constructor's mock."""
        test = function_of(expectation)
        for read in self.reads:
            comparison = parent(read)
            if read.attr != name or function_of(read) is not test or not isinstance(comparison, ast.Compare):
                continue
            if isinstance(comparison.ops[0], ast.Eq | ast.Is) and isinstance(comparison.comparators[0], ast.Constant):
                return copy(comparison.comparators[0])
        given = self.usage.given.get(name, [])
        if len(given) == 1 and isinstance(given[0], ast.Constant) and not self.usage.writes(name):
            return literal(given[0].value)
        for construction in self.usage.constructions:
            for call in filter(None, map(expectation_on, class_doubles(self.program, construction))):
                value = argument(call, name)
                if value and function_of(call) is test and not self.usage.writes(name):
                    return copy(value)
        return ANYTHING

    def _update_class_double(self, mock: ast.expr) -> None:
        expectation = expectation_on(mock)
        if expectation:
            self.edits += [RemoveItem(given) for given in expectation.keywords if given.arg in self.usage.given]
            return
        test = function_of(mock)
        if test and last_name(parent(mock)).startswith("call_args"):
            for name in self.usage.given:
                self.left += [key for key in self.program.strings(name) if function_of(key) is test]
