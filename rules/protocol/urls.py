"""Resource URIs were `AnyUrl` objects, and are now plain strings."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import cache
from urllib.parse import quote

from mcp_migrate.api import (
    Finding,
    History,
    Major,
    Module,
    Object,
    Program,
    Replace,
    Value,
    Values,
    argument,
    call_of,
    call_taking,
    copy,
    imported,
    in_annotation,
    invocation_of,
    is_load,
    iterated,
    last_name,
    module_of,
    parent,
    regex,
    remembered,
    rule,
    string_of,
    walk,
)

from .. import sdk
from ..usage.arguments import all_arguments
from ..usage.client_code import client_modules
from ..usage.evidence import is_from_v1
from ..usage.handlers import handlers
from ..usage.registrations import registrations

URL_PARTS = (
    *("scheme", "host", "port", "path", "query", "fragment", "username", "password"),
    *("query_params", "unicode_string", "unicode_host", "encoded_string"),
)
LOOKUP_METHODS = ("get", "pop", "discard", "remove", "index", "count")
SESSION_METHODS = ("read_resource", "subscribe_resource", "unsubscribe_resource")
SEGMENT = r"(/[\w-][\w.-]*)"
ALREADY_NORMAL = regex(
    rf"(?!(https?|wss?|ftp|file):)[a-z][a-z0-9+.-]*://[a-z0-9_-]+{SEGMENT}*"
    rf"|(file://|https?://([a-z0-9]+\.)*[a-z]+){SEGMENT}+",
    re.ASCII,
)


def _is_url(value: Value) -> bool:
    if not isinstance(value, Object) or not isinstance(value.cls, str):
        return False
    return value.cls.startswith(("pydantic.", "pydantic_core.")) and value.cls.endswith("Url")


def _is_now_text(value: Value) -> bool:
    """A URI that was read from one of the SDK's objects."""
    if not isinstance(value, Object) or value.cls != sdk.URL:
        return False
    if isinstance(value.site, ast.Call):
        return last_name(value.site.func) == "getattr"
    return isinstance(value.site, ast.pattern) or last_name(value.site) == "uri"


def _is_real_url(values: Values) -> bool:
    return any(_is_url(value) and not _is_now_text(value) for value in values)


@cache
def _classes_with_uri() -> list[str]:
    having = (cls for cls in sdk.facts("v1")["classes"] if "uri" in sdk.v1().fields(cls))
    return [cls for cls in having if sdk.v2().member(cls, "uri") == "builtins.str"]


@remembered
def _uri_arguments(program: Program) -> list[ast.expr]:
    """The arguments that fill a `uri` which is now a string."""
    found = []
    for cls in _classes_with_uri():
        for call in program.calls_to(cls):
            found += [value for name, value in all_arguments(program, call, cls) if name == "uri"]
    if client_modules(program) or program.mentioning("create_connected_server_and_client_session"):
        found += _sent_by_sessions(program)
    return found


def _sent_by_sessions(program: Program) -> Iterator[ast.expr]:
    for name in SESSION_METHODS:
        for access in program.attributes(name):
            made = invocation_of(access)
            uri = made.argument("uri", 0) if made else None
            if uri and (program.is_member(access, sdk.CLIENT_SESSION) or program.has_unknown_receiver(access)):
                yield uri


@rule(
    "uri-argument",
    before='from mcp.types import Resource\nfrom pydantic import AnyUrl\n\nResource(name="a", uri=AnyUrl(f"notes://{name}"))',
    after='Resource(name="a", uri=str(AnyUrl(f"notes://{name}")))',
    proves_v1=True,
    on_both="same",
    symptoms=[r"type=string_type, .*input_type=AnyUrl"],
)
def uri_argument(program: Program) -> Iterator[Finding]:
    """Resource URIs have to be strings.

    The fix keeps the `AnyUrl` inside `str()`, so that the URI is still normalised as it was.
    """
    sent = [given for given in _uri_arguments(program) if _may_be_url(program, given) or _is_made_url(program, given)]
    expected = [given for given in _expected_of_mocks(program) if _is_made_url(program, given)]
    for given in (*sent, *expected):
        edit = Replace(given, _as_text(program, given))
        yield Finding(given, "On v2 a URI must be a string.", "Wrap it in `str()`.", [edit])


def _expected_of_mocks(program: Program) -> Iterator[ast.expr]:
    """The arguments of `session.read_resource.assert_called_with(...)` and its kin."""
    for name in SESSION_METHODS:
        for check in map(parent, program.attributes(name)):
            if check and last_name(check).startswith("assert_") and (call := call_of(check)):
                yield from call.args
                yield from (given.value for given in call.keywords)


def _may_be_url(program: Program, given: ast.expr) -> bool:
    return program.is_unknown(given) and module_of(given).has_word("AnyUrl") and is_from_v1(program, given)


def _is_made_url(program: Program, given: ast.expr) -> bool:
    return _is_real_url(program.origins(given)) and not _is_chosen_by_major(program, given)


def _as_text(program: Program, url: ast.expr) -> str:
    if isinstance(url, ast.Call) and len(url.args) == 1 and program.symbols(url.func):
        text = url.args[0]
        if ALREADY_NORMAL.fullmatch(string_of(text) or ""):
            return copy(text)
    return f"str({copy(url)})"


def _is_chosen_by_major(program: Program, given: ast.expr) -> bool:
    """`uri if IS_V2 else AnyUrl(uri)`, in a project that has been ported."""
    if is_from_v1(program, given):
        return False
    made = [value.site for value in program.origins(given) if isinstance(value, Object) and _is_url(value)]
    choices = [site and parent(site) for site in made]
    return all(isinstance(choice, ast.IfExp) and last_name(choice.test).isupper() for choice in choices)


@rule(
    "uri-value",
    before="from mcp.types import Resource\n\ndef scheme(resource: Resource):\n    return resource.uri.scheme",
    after="return AnyUrl(resource.uri).scheme",
    proves_v1=True,
    on_both="same",
)
def uri_value(program: Program) -> Iterator[Finding]:
    """A URI that comes from the SDK is now a string.

    Reading its parts raises AttributeError, and comparing it with an `AnyUrl` is silently false.
    """
    if not any(_is_now_text(value) for access in program.attributes("uri") for value in program.values(access)):
        return
    for key, keyed in _lookups(program):
        keys = iterated(program.tracing_flow, program.origins(keyed))
        if _is_real_url(program.origins(key)) and any(map(_is_now_text, keys)) and not _is_real_url(keys):
            message = "On v2 the URIs that this is looked up among are strings."
            if program.project_of(key).target is Major.BOTH:  # On v1 they stay URLs.
                yield Finding(key, message, "Wrap it in `str()`, and those where they are collected.")
            else:
                yield Finding(key, message, "Wrap it in `str()`.", [Replace(key, f"str({copy(key)})")])
    for use in _uses_as_url(program):
        if any(map(_is_now_text, program.origins(use))):
            edit = Replace(use, f"{imported('pydantic', 'AnyUrl')}({copy(use)})")
            yield Finding(use, "On v2 this URI is a string.", "Wrap it in `AnyUrl()`.", [edit])


def _modules_with_urls(program: Program) -> list[Module]:
    makes_urls = any(map(program.mentioning, ("AnyUrl", "FileUrl", "HttpUrl"))) or registrations(program)
    return list(dict.fromkeys([*program.mentioning("uri"), *program.mentioning("AnyUrl")])) if makes_urls else []


@remembered
def _lookups(program: Program) -> list[tuple[ast.expr, ast.expr]]:
    """Each key with the container that it is looked up in."""
    found = []
    for module in _modules_with_urls(program):
        for key, container in _lookups_in(module):
            if not isinstance(key, ast.Constant) and any(map(_is_url, program.origins(key))):
                found.append((key, container))
    return found


def _lookups_in(module: Module) -> Iterator[tuple[ast.expr, ast.expr]]:
    for test in module.nodes(ast.Compare):
        if isinstance(test.ops[0], ast.In | ast.NotIn):
            yield test.left, test.comparators[0]
    for item in module.nodes(ast.Subscript):
        if is_load(item) and not in_annotation(item):
            yield item.slice, item.value
    for name in LOOKUP_METHODS:
        for method in module.attributes.get(name, ()):
            call = call_of(method)
            if call and call.args:
                yield call.args[0], method.value


def _uses_as_url(program: Program) -> Iterator[ast.expr]:
    """The expressions that have to be URL objects where they stand."""
    yield from (part.value for name in URL_PARTS for part in program.attributes(name))
    for test in map(call_taking, program.uses_of("pydantic.AnyUrl")):
        if test and last_name(test.func) == "isinstance" and not _only_makes_text(test):
            yield from test.args[:1]
    for key, keyed in _lookups(program):
        if _is_real_url(iterated(program.tracing_flow, program.origins(keyed))):
            yield key
    for module in _modules_with_urls(program):
        yield from _compared_with_urls(program, module)
        yield from (uri for uri in module.attributes.get("uri", ()) if _is_expected_of_handler(program, uri))


def _compared_with_urls(program: Program, module: Module) -> Iterator[ast.expr]:
    for test in module.nodes(ast.Compare):
        left, right = test.left, test.comparators[0]
        if not isinstance(test.ops[0], ast.Eq | ast.NotEq) or isinstance(right, ast.Constant):
            continue
        if _is_real_url(program.origins(right)):
            yield left
        if _is_real_url(program.origins(left)):
            yield right


def _only_makes_text(test: ast.Call) -> bool:
    """`str(uri) if isinstance(uri, AnyUrl) else uri` is right on both majors."""
    body = getattr(parent(test), "body", [])
    branch = body if isinstance(body, list) else [body]
    return any(isinstance(node, ast.Name) and node.id == "str" for part in branch for node in walk(part))


def _is_expected_of_handler(program: Program, uri: ast.Attribute) -> bool:
    """Whether a test asserts that a mock, registered as a low-level handler, was called with it."""
    call = call_taking(uri)
    if not call or not isinstance(call.func, ast.Attribute) or not call.func.attr.startswith("assert_"):
        return False
    if last_name(call.func.value) in SESSION_METHODS:
        return False
    return any(handler.kind in SESSION_METHODS and not handler.functions for handler in registrations(program))


@rule(
    "uri-normalisation",
    before='from mcp.types import Resource\n\nResource(name="a", uri="https://Example.com")',
    after='Resource(name="a", uri="https://example.com/")',
    history=History.FROM_V1,
    on_both="same",
)
def uri_normalisation(program: Program) -> Iterator[Finding]:
    """v1 normalised resource URIs; v2 lists and matches the exact string.

    The fix writes the form that v1 listed, which is the one that clients ask for.
    """
    registered = (
        argument(handler.registration, "uri", 0) for handler in handlers(program) if handler.kind == "resource"
    )
    for given in filter(None, (*_uri_arguments(program), *registered)):
        text = string_of(given) or ""
        if "{" not in text and (normal := _normalised(text)) != text:
            yield Finding(
                given,
                f"v1 turned this into `{normal}`; v2 does not.",
                "Write that form.",
                [Replace(given, f'"{normal}"')],
            )


def _normalised(uri: str) -> str:
    """As the URL standard has it, for the cases that people write."""
    parts = re.fullmatch(r"([A-Za-z][\w+.-]*)://([^/?#]*)([^\"\\]*)", uri)
    if not parts:
        return uri
    scheme, host = parts[1].lower(), parts[2]
    rest = quote(parts[3], safe="/%:@!$&'()*+,;=?#[]~|^")
    if scheme in ("http", "https", "ws", "wss", "ftp", "file"):
        if "@" not in host:
            host = host.lower()
        rest = "/" + rest.removeprefix("/")
    return f"{scheme}://{host}{rest}"
