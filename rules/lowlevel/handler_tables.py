"""`request_handlers` and `notification_handlers`, which held functions of a whole request, by its class."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Edit,
    Finding,
    Program,
    Replace,
    call_of,
    copy,
    helper,
    imported,
    indented,
    is_load,
    last_name,
    module_of,
    onward,
    operand,
    parent,
    rule,
)

from .. import sdk
from ..usage.common_names import ANY, CALLABLE
from ..usage.current_request import REQUEST_CTX
from ..usage.evidence import Access, accesses
from ..usage.registrations import METHODS, Endpoint
from .adapters import REQUEST_CONTEXT, SERVER, keeping_error_text, type_
from .construction import IMPORT
from .request_context import tracking

ENDPOINTS = {
    f"mcp.types.{each.request}": each
    for each in (
        *METHODS.values(),
        Endpoint("ping", "RequestParams", "PingRequest"),
        Endpoint("notifications/initialized", "NotificationParams", "InitializedNotification"),
        Endpoint("notifications/roots/list_changed", "NotificationParams", "RootsListChangedNotification"),
        Endpoint("notifications/cancelled", "CancelledNotificationParams", "CancelledNotification"),
    )
}
FUNCTION = f"{CALLABLE}[..., {ANY}]"
TAKES_REQUEST = helper(
    "takes_request",
    "\n".join(
        [
            f"def takes_request(request_type: {ANY}, function: {FUNCTION}) -> {FUNCTION}:",
            '    """Make a handler of a function that takes the whole request."""\n',
            f"    async def handle(ctx: {REQUEST_CONTEXT}, params: {ANY}) -> {ANY}:",
            indented(keeping_error_text("return await function(request_type(params=params))"), 2),
            "\n    return handle",
        ]
    ),
)
REGISTERED = helper(
    "registered_handler",
    f'''
    def registered_handler(server: {SERVER}, method: str) -> {ANY}:
        """The server's handler as a function of the whole request, or None."""
        entry = server.get_request_handler(method) or server.get_notification_handler(method)
        if entry is None:
            return None

        async def call(request: {ANY}) -> {ANY}:
            ctx = {REQUEST_CTX}.get(None) or {imported("mcp.server", "ServerRequestContext")}(
                session={imported("typing", "cast")}({ANY}, None),
                lifespan_context={{}},
                protocol_version={imported("mcp.types.version", "LATEST_HANDSHAKE_VERSION")},
                method=method,
            )
            return await entry.handler(ctx, getattr(request, "params", None) or entry.params_type())

        return call
    ''',
)


TABLE = helper(
    "HandlerTable",
    f'''
    class HandlerTable({imported("collections.abc", "Mapping")}[{ANY}, {ANY}]):
        """A server's handlers by request class, as functions of a whole request."""

        def __init__(self, server: {SERVER}, messages: {ANY}) -> None:
            self.server, self.classes = server, {imported("typing", "get_args")}(messages)

        def __getitem__(self, cls: {ANY}) -> {ANY}:
            if handler := {REGISTERED}(self.server, cls.model_fields["method"].default):
                return handler
            raise KeyError(cls)

        def __setitem__(self, cls: {ANY}, function: {FUNCTION}) -> None:
            method, params = cls.model_fields["method"], cls.model_fields["params"]
            params_type = ({imported("typing", "get_args")}(params.annotation) or [params.annotation])[0]
            add = self.server.add_request_handler
            if method.default.startswith("notifications/"):
                add = self.server.add_notification_handler
            add(method.default, params_type, {TAKES_REQUEST}(cls, function))

        def __iter__(self) -> {imported("collections.abc", "Iterator")}[{ANY}]:
            return (cls for cls in self.classes if cls in self)

        def __len__(self) -> int:
            return sum(1 for _ in self)
    ''',
)


@rule(
    "handler-dicts",
    before="from mcp.types import PingRequest\n"
    + IMPORT
    + 'server = Server("tides")\nserver.request_handlers[PingRequest] = ping',
    after='server.add_request_handler("ping", RequestParams, takes_request(PingRequest, ping))',
    proves_v1=True,
    covers={sdk.LOWLEVEL: ["request_handlers", "notification_handlers"]},
)
def handler_dicts(program: Program) -> Iterator[Finding]:
    """`request_handlers` and `notification_handlers` are gone.

    Handlers are now keyed by method name and take `(ctx, params)`. Storing, fetching and testing for one are
    rewritten in place where the key is a known request class; other uses go through a small mapping.
    """
    for kind in ("request", "notification"):
        for access in accesses(program, f"{kind}_handlers", sdk.LOWLEVEL, exclusive=True):
            advice = f"Use `add_{kind}_handler` and `get_{kind}_handler`."
            yield access.finding(
                f"`{kind}_handlers` does not exist on v2.",
                advice,
                _edits(program, access, kind) or _as_table(program, access, kind),
            )


def _as_table(program: Program, access: Access, kind: str) -> list[Edit]:
    """Nothing for code that replaces the table or removes from it."""
    for use in onward(program, access.node) if is_load(access.node) else [None]:
        holder = use and parent(use)
        if (
            not holder
            or isinstance(getattr(holder, "ctx", None), ast.Del)
            or last_name(holder) in ("pop", "clear", "update", "setdefault", "copy")
        ):
            return []
    table = f"{TABLE}({copy(access.receiver)}, {type_(f'Client{kind.title()}')})"
    return [Replace(access.node, table), *([] if module_of(access.node).is_test else tracking(program, access.node))]


def _endpoint(program: Program, key: ast.expr) -> Endpoint | None:
    names = program.symbols(key)
    return ENDPOINTS.get(min(names)) if len(names) == len(program.values(key)) == 1 else None


def _edits(program: Program, access: Access, kind: str) -> list[Edit]:
    use, server = parent(access.node), operand(access.receiver)
    lookup = call_of(use) if isinstance(use, ast.Attribute) and use.attr == "get" else None
    if (
        isinstance(use, ast.Compare)
        and isinstance(use.ops[0], ast.In | ast.NotIn)
        and (endpoint := _endpoint(program, use.left))
    ):
        return [
            Replace(
                use, f'{server}.get_{kind}_handler("{endpoint.name}") is {"not " * isinstance(use.ops[0], ast.In)}None'
            )
        ]
    key = use.slice if isinstance(use, ast.Subscript) else lookup.args[0] if lookup and len(lookup.args) == 1 else None
    if not use or not key or not (endpoint := _endpoint(program, key)):
        return []
    if lookup or is_load(use):
        in_request = [] if module_of(use).is_test else tracking(program, use)
        return [Replace(lookup or use, f'{REGISTERED}({copy(access.receiver)}, "{endpoint.name}")'), *in_request]
    if isinstance(statement := parent(use), ast.Assign) and len(statement.targets) == 1:
        handler = f"{TAKES_REQUEST}({copy(key)}, {copy(statement.value)})"
        return [
            Replace(statement, f'{server}.add_{kind}_handler("{endpoint.name}", {type_(endpoint.params)}, {handler})')
        ]
    return []
