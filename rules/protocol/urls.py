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
    Invocation,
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
    remembered,
    rule,
    string_of,
)

from .. import sdk
from ..usage.arguments import all_arguments
from ..usage.evidence import is_from_v1
from ..usage.handlers import handlers
from ..usage.registrations import registrations

URL_PARTS = (
    "scheme",
    "host",
    "port",
    "path",
    "query",
    "fragment",
    "username",
    "password",
    "query_params",
    "unicode_string",
    "unicode_host",
    "encoded_string",
)
SESSION_METHODS = ("read_resource", "subscribe_resource", "unsubscribe_resource")
SEGMENT = r"(/[\w-][\w.-]*)"
ALREADY_NORMAL = re.compile(
    rf"(?!(https?|wss?|ftp|file):)[a-z][a-z0-9+.-]*://[a-z0-9_-]+{SEGMENT}*"
    rf"|(file://|https?://([a-z0-9]+\.)*[a-z]+){SEGMENT}+",
    re.ASCII,
)


def _is_url(value: Value) -> bool:
    return (
        isinstance(value, Object)
        and isinstance(value.cls, str)
        and bool(re.fullmatch(r"(pydantic|pydantic_core)\..*Url", value.cls))
    )


def _is_now_text(value: Value) -> bool:
    """A URI that was read from one of the SDK's objects."""
    read = isinstance(value, Object) and (
        isinstance(value.site, ast.pattern)
        or last_name(value.site) == "uri"
        or (isinstance(value.site, ast.Call) and last_name(value.site.func) == "getattr")
    )
    return isinstance(value, Object) and value.cls == sdk.URL and read


def _is_real_url(values: Values) -> bool:
    return any(_is_url(each) and not _is_now_text(each) for each in values)


@cache
def _classes_with_uri() -> list[str]:
    having = (cls for cls in sdk.facts("v1")["classes"] if "uri" in sdk.v1().fields(cls))
    return [cls for cls in having if sdk.v2().member(cls, "uri") == "builtins.str"]


@remembered
def _uri_arguments(program: Program) -> list[ast.expr]:
    """The arguments that fill a `uri` which is now a string."""
    given = (
        each
        for cls in _classes_with_uri()
        for call in program.calls_to(cls)
        for each in all_arguments(program, call, cls)
    )
    built = [value for name, value in given if name == "uri"]
    asked = [each.argument("uri", 0) for name in SESSION_METHODS for each in _session_calls(program, name)]
    return [each for each in (*built, *asked) if each]


def _session_calls(program: Program, name: str) -> Iterator[Invocation]:
    has_client = program.mentioning("ClientSession") or program.mentioning("create_connected_server_and_client_session")
    for access in program.attributes(name) if has_client else ():
        made = invocation_of(access)
        if (
            made
            and made.argument("uri", 0)
            and (program.is_member(access, sdk.CLIENT_SESSION) or program.is_unknown(access.value))
        ):
            yield made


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
    expected = [
        each
        for name in SESSION_METHODS
        for access in program.attributes(name)
        if isinstance(check := parent(access), ast.Attribute)
        and check.attr.startswith("assert_")
        and (call := call_of(check))
        for each in (*call.args, *(given.value for given in call.keywords))
    ]
    for given in (*_uri_arguments(program), *expected):
        maybe = (
            program.is_unknown(given)
            and b"AnyUrl" in module_of(given).words
            and is_from_v1(program, given)
            and given not in expected
        )
        if maybe or (_is_real_url(program.origins(given)) and not _is_chosen_by_major(program, given)):
            text = (
                given.args[0]
                if isinstance(given, ast.Call) and len(given.args) == 1 and program.symbols(given.func)
                else None
            )
            code = copy(text) if text and ALREADY_NORMAL.fullmatch(string_of(text) or "") else f"str({copy(given)})"
            yield Finding(given, "On v2 a URI must be a string.", "Wrap it in `str()`.", [Replace(given, code)])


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
    if not any(_is_now_text(each) for access in program.attributes("uri") for each in program.values(access)):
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
            yield Finding(
                use,
                "On v2 this URI is a string.",
                "Wrap it in `AnyUrl()`.",
                [Replace(use, f"{imported('pydantic', 'AnyUrl')}({copy(use)})")],
            )


def _modules_with_urls(program: Program) -> set[Module]:
    makes_urls = any(map(program.mentioning, ("AnyUrl", "FileUrl", "HttpUrl"))) or registrations(program)
    return {*program.mentioning("uri"), *program.mentioning("AnyUrl")} if makes_urls else set()


@remembered
def _lookups(program: Program) -> list[tuple[ast.expr, ast.expr]]:
    """Each key with the container that it is looked up in."""
    found = []
    for module in _modules_with_urls(program):
        tests = (each for each in module.nodes(ast.Compare) if isinstance(each.ops[0], ast.In | ast.NotIn))
        found += [(each.left, each.comparators[0]) for each in tests]
        found += [
            (each.slice, each.value)
            for each in module.nodes(ast.Subscript)
            if is_load(each) and not in_annotation(each)
        ]
        methods = (
            each
            for name in ("get", "pop", "discard", "remove", "index", "count")
            for each in module.attributes.get(name, ())
        )
        found += [(call.args[0], each.value) for each in methods if (call := call_of(each)) and call.args]
    return [
        each for each in found if not isinstance(each[0], ast.Constant) and any(map(_is_url, program.origins(each[0])))
    ]


def _uses_as_url(program: Program) -> Iterator[ast.expr]:
    """The expressions that have to be URL objects where they stand."""
    yield from (each.value for name in URL_PARTS for each in program.attributes(name))
    for cls in program.uses_of("pydantic.AnyUrl"):
        if (asked := call_taking(cls)) and last_name(asked.func) == "isinstance" and not _only_makes_text(asked):
            yield from asked.args[:1]
    for key, keyed in _lookups(program):
        yield from [key] * _is_real_url(iterated(program.tracing_flow, program.origins(keyed)))
    for module in _modules_with_urls(program):
        for test in (each for each in module.nodes(ast.Compare) if isinstance(each.ops[0], ast.Eq | ast.NotEq)):
            pairs = ((test.left, test.comparators[0]), (test.comparators[0], test.left))
            if not isinstance(test.comparators[0], ast.Constant):
                yield from (one for one, other in pairs if _is_real_url(program.origins(other)))
        yield from (each for each in module.attributes.get("uri", ()) if _is_expected_of_handler(program, each))


def _only_makes_text(test: ast.Call) -> bool:
    """`str(uri) if isinstance(uri, AnyUrl) else uri` is right on both majors."""
    branch = getattr(parent(test), "body", [])
    inside = (each for part in (branch if isinstance(branch, list) else [branch]) for each in ast.walk(part))
    return any(isinstance(each, ast.Name) and each.id == "str" for each in inside)


def _is_expected_of_handler(program: Program, uri: ast.Attribute) -> bool:
    """Whether a test asserts that a mock, registered as a low-level handler, was called with it."""
    method = call.func if (call := call_taking(uri)) else None
    asserts = (
        isinstance(method, ast.Attribute)
        and method.attr.startswith("assert_")
        and last_name(method.value) not in SESSION_METHODS
    )
    return asserts and any(each.kind in SESSION_METHODS and not each.functions for each in registrations(program))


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
    registered = (argument(each.registration, "uri", 0) for each in handlers(program) if each.kind == "resource")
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
    scheme, host, rest = parts[1].lower(), parts[2], quote(parts[3], safe="/%:@!$&'()*+,;=?#[]~|^")
    if scheme in ("http", "https", "ws", "wss", "ftp", "file"):
        host, rest = host.lower() if "@" not in host else host, rest if rest.startswith("/") else f"/{rest}"
    return f"{scheme}://{host}{rest}"
