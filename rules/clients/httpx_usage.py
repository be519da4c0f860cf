"""Which of a project's uses of httpx meet the SDK, and so have to become httpx2."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterator
from functools import cache

from mcp_migrate.api import (
    FUNCTIONS,
    Class,
    Function,
    Object,
    Origin,
    Program,
    Symbol,
    Value,
    Values,
    ancestors,
    assigned_value,
    bound_name,
    call_of,
    call_taking,
    in_annotation,
    is_within,
    last_name,
    module_of,
    nested,
    onward,
    parent,
    regex,
    remembered,
    returned,
    uses,
)

from .. import sdk
from ..usage.arguments import all_arguments
from ..usage.mappings import value_for
from ..usage.references import imports_of
from .connections import NEW, probed_connections

TAKE_HTTPX = (*sdk.HTTP_TRANSPORTS, "mcp.shared._httpx_utils.create_mcp_http_client")
OPTIONS = ("auth", "timeout")
REQUESTS = {"get", "post", "put", "patch", "delete", "head", "options", "request", "build_request", "send", "stream"}
"""The methods of a client that take those options."""
FACTORY = "httpx_client_factory"
SHARED_PARAMETERS = (*OPTIONS, "http_client", FACTORY)
AUTH_CLASS = regex(r"(?i)auth|sigv4|signer|credential|bearer|token")
EXCEPTION = regex(r"(Error|Exception|[a-z]Timeout|Redirects|Protocol|InvalidURL)$")


@remembered
def httpx_names(program: Program) -> dict[ast.expr, str]:
    """Each expression that names something in httpx, with that name."""
    found: dict[ast.expr, str] = {}
    for alias in imports_of(program, "httpx"):
        for use in uses(bound_name(alias), alias):
            holder = parent(use)
            if isinstance(parent(alias), ast.ImportFrom):
                found[use] = alias.name
            elif isinstance(holder, ast.Attribute):
                found[holder] = holder.attr
    return found


def is_exception(name: str) -> bool:
    return bool(EXCEPTION.search(name))


@cache
def _providers() -> list[str]:
    """The SDK's auth classes, which are httpx2's on v2."""
    return [cls for cls in sdk.facts("v1")["classes"] if "httpx.Auth" in sdk.v1().lineage(cls)]


def _given_to_sdk(program: Program) -> Iterator[tuple[str, ast.expr]]:
    """The arguments in which the SDK takes httpx objects."""
    calls = [(call, owner) for owner in TAKE_HTTPX for call in program.calls_to(owner)]
    calls += [(call, NEW) for call in probed_connections(program)]
    given = [argument for call, owner in calls for argument in all_arguments(program, call, owner)]
    yield from ((name, value) for name, value in given if name in SHARED_PARAMETERS)
    if any(name == FACTORY for name, _ in given):
        # The name is the SDK's alone, so a factory under it is on its way there, however long that is.
        for key in (*program.keywords(FACTORY), *program.strings(FACTORY)):
            if factory := value_for(key):
                yield FACTORY, factory


def _foreign_auth(program: Program, given: ast.expr) -> Iterator[ast.Call]:
    """What is taken out of a dict may be any of its values, so there the class has to look the part."""
    written = [given, *map(assigned_value, program.definitions(given))]
    for value in program.origins(given):
        if not isinstance(value, Object) or not isinstance(value.cls, str) or not isinstance(value.site, ast.Call):
            continue
        package = value.cls.partition(".")[0]
        if package in sys.stdlib_module_names or package in (sdk.PACKAGE, "httpx", "httpx2"):
            continue
        if value.site in written or AUTH_CLASS.search(value.cls):
            yield value.site


def _given_per_request(program: Program, client: ast.Call) -> Iterator[ast.expr]:
    """As in `client.post(url, auth=auth)`."""
    if last_name(client.func) not in ("Client", "AsyncClient"):
        return
    for receiver, given in _request_options(program):
        if any(isinstance(value, Object) and value.site is client for value in program.origins(receiver)):
            yield given


@remembered
def _request_options(program: Program) -> list[tuple[ast.expr, ast.expr]]:
    """Each with what the request is made on."""
    found = []
    for given in (given for option in OPTIONS for given in program.keywords(option)):
        call = call_taking(given.value)
        if call and isinstance(call.func, ast.Attribute) and call.func.attr in REQUESTS:
            found.append((call.func.value, given.value))
    return found


class Conversion:
    """Grows from the SDK's parameters: to what fills them, what that is built from, and what else it is given to."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.converted: set[ast.expr] = set()
        self.foreign: list[ast.expr] = []
        """Auth objects of third parties, which derive from httpx's."""
        self._made: set[ast.AST] = set()
        for name, value in _given_to_sdk(program):
            self._trace(program.origins(value) | program.values(value))
            if name == "auth":
                self.foreign += _foreign_auth(program, value)
        if self.converted or any(program.mentioning(cls.rpartition(".")[2]) for cls in _providers()):
            self._spread()

    def _spread(self) -> None:
        while reached := [node for node in self.names if node not in self.converted and self._meets_converted(node)]:
            for node in reached:
                self._convert(node)

    @property
    def names(self) -> dict[ast.expr, str]:
        return httpx_names(self.program)

    def _trace(self, values: Values) -> None:
        for value in nested(self.program.tracing_flow, values):
            if isinstance(value, Function | Class):
                self._convert_within(value.node)
            elif isinstance(value, Symbol) and value.name.startswith("httpx."):
                named = (node for node, name in self.names.items() if f"httpx.{name}" == value.name)
                self.converted.update(node for node in named if not call_of(node) and not in_annotation(node))
            elif isinstance(value, Object):
                self._trace_object(value)

    def _trace_object(self, value: Object) -> None:
        lineage = self.program.classes_of(value)
        if isinstance(value.cls, ast.ClassDef):  # A factory, or the protocol that describes one.
            for method in self.program.bindings_in(lineage, "__call__"):
                self._convert_within(method)
        maker = value.site.func if isinstance(value.site, ast.Call) else value.site
        if any(isinstance(cls, str) and cls.startswith("httpx.") for cls in lineage):
            for cls in lineage:
                if isinstance(cls, ast.ClassDef):
                    self._convert_within(cls)
            if isinstance(maker, ast.expr) and maker in self.names:
                self._convert(maker)

    def _convert(self, node: ast.expr) -> None:
        if node not in self.converted:
            self.converted.add(node)
            if call := call_of(node):
                self._made.add(call)
                for given in (*call.args, *(keyword.value for keyword in call.keywords)):
                    self._trace(self.program.origins(given))

    def _convert_within(self, definition: ast.AST) -> None:
        if definition not in self._made:
            self._made.add(definition)
            inside = [node for node in self.names if is_within(node, definition)]
            for node in inside:
                self._convert(node)

    def is_converted(self, values: Values) -> bool:
        """Whether any of these is an httpx2 object once the fix is made."""
        return any(map(self._is_converted, values))

    def gives_converted(self, node: ast.expr) -> bool:
        return self.is_converted(self.program.origins_of_kind(node, self._hides_its_maker))

    def _hides_its_maker(self, value: Value) -> bool:
        """What a name of httpx gives does not: that name is converted itself if a converted object gets to it."""
        if not isinstance(value, Object) or value.site in self.names:
            return False
        if isinstance(value.site, ast.Call) and value.site.func in self.names:
            return False
        return any(str(cls).startswith(("httpx.", f"{sdk.PACKAGE}.")) for cls in self.program.classes_of(value))

    def _is_converted(self, value: Value) -> bool:
        if not isinstance(value, Object):
            return False
        if value.site in self._made or value.site in self.converted:
            return True
        if isinstance(value.site, ast.Call) and last_name(value.site.func) == "create_mcp_http_client":
            return True
        return any(cls in self._made or cls in _providers() for cls in self.program.classes_of(value))

    def _meets_converted(self, node: ast.expr) -> bool:
        origins, test = self.program.origins, call_taking(node)
        if call := call_of(node):
            given = [*call.args, *(keyword.value for keyword in call.keywords), *_given_per_request(self.program, call)]
            return any(map(self.gives_converted, given)) or self._is_given_to_factory(call)
        if test and last_name(test.func) == "isinstance":
            return not is_exception(self.names[node]) and self.gives_converted(test.args[0])
        if not in_annotation(node):
            return False
        holder = next(outer for outer in ancestors(node) if isinstance(outer, (ast.arg, ast.AnnAssign, *FUNCTIONS)))
        if isinstance(holder, FUNCTIONS):
            return self.is_converted(returned(self.program.tracing_flow, holder))
        if isinstance(holder, ast.AnnAssign):
            return self.is_converted(origins(holder.target))
        return self.is_converted(origins(holder))

    def _is_given_to_factory(self, made: ast.Call) -> bool:
        """As in `factory(timeout=httpx.Timeout(30))`, where the factory now builds an httpx2 client."""
        name = last_name(made.func)
        if name != "Timeout" and not name.endswith("Auth"):
            return False
        for use in onward(self.program, made):
            taker = call_taking(use)
            if taker and getattr(parent(use), "arg", None) in OPTIONS and self.gives_converted(taker):
                return True
        return False


@remembered
def conversion(program: Program) -> Conversion:
    return Conversion(program)


@remembered
def names_left(program: Program) -> set[str]:
    """What code outside the tests still uses of httpx once the SDK's part is converted, annotations aside."""
    converted = conversion(program).converted
    return {
        name
        for node, name in httpx_names(program).items()
        if node not in converted and not module_of(node).is_test and not in_annotation(node)
    }


def makes_own_requests(program: Program) -> bool:
    return not all(map(is_exception, names_left(program)))


def chooses_httpx_itself(program: Program, node: ast.AST) -> bool:
    """A project for both majors that names httpx2 has decided where each library belongs."""
    return program.project_of(node).origin is Origin.BOTH and bool(program.mentioning("httpx2"))
