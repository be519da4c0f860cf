"""The SDK now runs on httpx2, whose classes are unrelated to httpx's."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    FUNCTIONS,
    AddItem,
    Edit,
    Finding,
    History,
    MoveImport,
    Object,
    Package,
    Program,
    Rename,
    Replace,
    Severity,
    ancestors,
    argument,
    dotted_strings,
    in_annotation,
    is_within,
    keyword,
    last_name,
    module_of,
    reaching,
    remembered,
    rule,
    stem_of,
    uses,
)

from ..usage.common_names import HTTPX2
from ..usage.constructors import through_subclasses
from ..usage.mappings import unpacked_keywords
from .connections import NEW, http_connections, probed_connections
from .httpx_usage import chooses_httpx_itself, conversion, httpx_names, makes_own_requests, names_left

CLIENTS = ("httpx.AsyncClient", "httpx2.AsyncClient")
IMPORTS = "import httpx\nfrom mcp.client.sse import sse_client\n\n"


def to_httpx2(program: Program, nodes: list[ast.expr]) -> list[Edit]:
    """A name that was imported from httpx, and is used nowhere else, is imported from httpx2."""
    edits: list[Edit] = []
    for node in nodes:
        name = httpx_names(program)[node]
        aliases = reaching(node) if isinstance(node, ast.Name) else []
        if len(aliases) == 1 and isinstance(aliases[0], ast.alias) and set(uses(last_name(node), node)) <= set(nodes):
            edits.append(MoveImport(aliases[0], "httpx2", name))
        else:
            edits.append(Replace(node, f"{HTTPX2}.{name}"))
    return list(dict.fromkeys(edits))


@remembered
def _moving(program: Program) -> list[ast.expr]:
    """What meets the SDK. If that leaves the project no requests of its own, its other annotations mean the same."""
    nodes = list(conversion(program).converted)
    if nodes and not makes_own_requests(program):
        nodes += [node for node in httpx_names(program) if in_annotation(node) and not module_of(node).is_test]
    return program.in_order(node for node in nodes if not chooses_httpx_itself(program, node))


def _patch_targets(program: Program, moving: list[ast.expr]) -> Iterator[Edit]:
    """Those of a name that the project no longer uses, or through a module that no longer uses httpx."""
    names = {httpx_names(program)[node] for node in moving} - names_left(program)
    staying = set(map(module_of, httpx_names(program).keys() - moving))
    moved = {Package(stem_of(module.path)) for module in map(module_of, moving) if module not in staying}
    for module in program.mentioning("httpx"):
        for text in dotted_strings(module, "httpx"):
            parts = str(text.value).split(".")
            holder = ".".join(parts[: parts.index("httpx")])
            if names.intersection(parts) or (holder and not moved.isdisjoint(program.dotted(holder, text))):
                yield Rename(text, "httpx", "httpx2")
    for access in program.attributes("httpx"):
        if not is_within(access, moving) and not moved.isdisjoint(program.values(access.value)):
            yield Rename(access, "httpx", "httpx2")


@rule(
    "httpx-objects",
    before=IMPORTS + 'auth = httpx.BasicAuth("me", "secret")\nsse_client(url, auth=auth)',
    after='auth = httpx2.BasicAuth("me", "secret")',
    proves_v1=True,
    on_both="same",
)
def httpx_objects(program: Program) -> Iterator[Finding]:
    """Clients, auth objects, timeouts and factories that are given to the SDK have to be httpx2's.

    What they are built from follows, and so does any other client that shares them. The rest of the
    project's httpx code stays.
    """
    if not program.mentioning("httpx") and not http_connections(program):
        return
    nodes = _moving(program)
    edits = to_httpx2(program, nodes)
    if nodes:
        edits += _patch_targets(program, nodes)
    first_in_file = {module_of(node): node for node in reversed(nodes)}
    for node in first_in_file.values():
        message = "This httpx object meets the SDK, which uses httpx2 on v2."
        yield Finding(node, message, "Use the same class of `httpx2`.", edits)
    for call in conversion(program).foreign:
        message = "If this is an `httpx.Auth`, the SDK's httpx2 client refuses it."
        yield Finding(call, message, "Use an auth class that derives from `httpx2.Auth`.")


@rule(
    "httpx-in-public-api",
    before=IMPORTS
    + '__all__ = ["connect"]\n\ndef connect(url, auth: httpx.Auth):\n    return sse_client(url, auth=auth)',
    after="# In the release notes: `connect` now takes an `httpx2.Auth`.",
    severity=Severity.WARNING,
    history=History.FROM_V1,
    on_both="moot",
)
def httpx_in_public_api(program: Program) -> Iterator[Finding]:
    """Where a library hands its users' httpx objects on to the SDK, those users have to move to httpx2 as well.

    `fix` changes the signature. It cannot change their code, in which an `httpx.Auth` now raises TypeError.
    """
    if not program.mentioning("httpx"):
        return
    public = [node for node in _moving(program) if in_annotation(node) and _is_public(program, node)]
    if not public:
        return
    names = ", ".join(sorted({f"`httpx.{httpx_names(program)[node]}`" for node in public}))
    yield Finding(
        public[0],
        f"This package's public signatures change: where its users pass {names}, v2 needs httpx2's.",
        "Say so in the release notes, and release it as a breaking change.",
    )


def _is_public(program: Program, annotation: ast.expr) -> bool:
    module, project = module_of(annotation), program.project_of(annotation)
    if module.is_test or not (project.is_built or module.has_word("__all__")):
        return False
    if not {"examples", "scripts", "__main__.py"}.isdisjoint(module.path.relative_to(project.root).parts):
        return False
    is_command = module.path.with_name("__main__.py") in project.paths
    if is_command and module.path.stem not in project.tree.text(module.path.with_name("__init__.py")):
        return False
    inner: ast.AST = annotation
    names = [module.path.stem]
    for outer in ancestors(annotation):
        if isinstance(outer, FUNCTIONS) and isinstance(inner, ast.stmt):
            return False
        if isinstance(outer, (*FUNCTIONS, ast.ClassDef)):
            names.append(outer.name)
        inner = outer
    return not any(name.startswith("_") and not name.endswith("__") for name in names)


@rule(
    "http-client-timeout",
    before="import httpx\nfrom mcp.client import streamable_http\n\n"
    'connect = first_of(streamable_http, "streamablehttp_client", "streamable_http_client")\n'
    "client = httpx.AsyncClient(headers=headers)\n"
    "connect(url, http_client=client)",
    after="client = httpx2.AsyncClient(headers=headers, timeout=httpx2.Timeout(30, read=300))",
    severity=Severity.WARNING,
    on_both="same",
)
def http_client_timeout(program: Program) -> Iterator[Finding]:
    """An HTTP client that is built without `timeout=` gives up after 5 seconds. The SDK's own waits 300.

    That cuts off slow tools in hand ports, and in code that only takes this branch now that
    `streamablehttp_client` is gone. A client that already had this limit on v1 keeps it.
    """
    for call in (*program.calls_to(NEW), *probed_connections(program)):
        given = argument(call, "http_client")
        is_new_branch = call in probed_connections(program)
        came_from_v1 = program.project_of(call).came_from_v1
        if not given or module_of(call).is_test or (came_from_v1 and not is_new_branch):
            continue
        for client in _without_timeout(program, given):
            yield Finding(
                client,
                "This client's default timeout ends any call that takes over 5 seconds.",
                "Pass `timeout=httpx2.Timeout(30, read=300)`, as the SDK does.",
                [AddItem(client, f"timeout={HTTPX2}.Timeout(30, read=300)")],
                safe=came_from_v1,
            )


def _without_timeout(program: Program, given: ast.expr) -> Iterator[ast.Call]:
    for value in program.origins(given):
        if not isinstance(value, Object):
            continue
        base = next((cls for cls in CLIENTS if cls in program.classes_of(value)), None)
        if not base or any(program.is_instance(store.value, base) for store in program.stores("timeout")):
            continue
        calls = [value.site]
        if isinstance(value.cls, ast.ClassDef):
            calls = [*through_subclasses(program, base, [value.cls])]
        made = [call for call in calls if isinstance(call, ast.Call) and not module_of(call).is_test]
        if not any(_may_pass_timeout(program, call) for call in made):
            yield from made[:1]


def _may_pass_timeout(program: Program, call: ast.Call) -> bool:
    return bool(keyword(call, "timeout") or unpacked_keywords(program, call).keys() & {"timeout", None})
