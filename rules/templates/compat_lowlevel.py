"""The low-level server, as v1 has it."""

import base64
from collections.abc import Awaitable, Callable
from importlib import import_module
from logging import getLogger
from pkgutil import resolve_name
from typing import Any, get_args

from pydantic import AnyUrl

from .compat import (
    CALL_TOOL,
    CHANGES,
    COMPLETION,
    CURRENT_REQUEST,
    GET_PROMPT,
    HANDLER_TABLES,
    LIST_PROMPTS,
    LIST_RESOURCE_TEMPLATES,
    LIST_RESOURCES,
    LIST_TOOLS,
    PROGRESS_NOTIFICATION,
    READ_RESOURCE,
    SET_LOGGING_LEVEL,
    SUBSCRIBE_RESOURCE,
    UNSUBSCRIBE_RESOURCE,
    _Dynamic,
    _LowLevel,
    _McpError,
    _types,
)
from .compat_requests import (
    _changes,
    _request_ctx,
    _tool_failure,
    _tool_result,
    _track_request,
)


def _validate(kind: str, value: object, schema: dict[str, Any]) -> None:
    jsonschema = import_module("jsonschema")  # Early releases of v1 lack it.
    try:
        jsonschema.validate(value, schema)
    except jsonschema.ValidationError as invalid:
        message = f"{kind} validation error: {invalid.message}"
        raise ValueError(message) from invalid


def _contents(uri: object, item: _Dynamic) -> _Dynamic:
    data: Any = getattr(item, "content", item)
    mime_type = getattr(item, "mime_type", None)
    common = {"uri": str(uri), "_meta": getattr(item, "meta", None)}
    if isinstance(data, str):
        return _types.TextResourceContents(text=data, mime_type=mime_type or "text/plain", **common)
    blob = base64.b64encode(data).decode()
    return _types.BlobResourceContents(blob=blob, mime_type=mime_type or "application/octet-stream", **common)


class _Handlers(dict[Any, Any]):
    """Handlers by the class of their message. Storing one registers it."""

    def __init__(self, register: Callable[..., None]) -> None:
        super().__init__()
        self._register = register

    def __setitem__(self, kind: _Dynamic, function: _Dynamic) -> None:
        async def handle(_ctx: object, params: _Dynamic) -> _Dynamic:
            try:
                return await self[kind](kind(params=params))
            except _McpError:
                raise
            except Exception as error:
                raise _McpError(0, str(error)) from error

        super().__setitem__(kind, function)
        params = kind.model_fields["params"].annotation
        self._register(kind.model_fields["method"].default, (get_args(params) or [params])[0], handle)

    if HANDLER_TABLES:

        def adopt(self, kind: _Dynamic, entry: _Dynamic) -> None:
            """List a handler that the SDK has registered."""

            async def call(request: _Dynamic) -> _Dynamic:
                params = getattr(request, "params", None) or entry.params_type()
                return await entry.handler(_request_ctx.get(None), params)

            super().__setitem__(kind, call)


class _Server(_LowLevel):
    """The low-level server of v2, with the decorators of v1."""

    def __init__(self, name: str, *given: object, **options: _Dynamic) -> None:
        options.update(zip(("version", "instructions", "website_url", "icons", "lifespan"), given, strict=False))
        options["version"] = options.get("version") or ""
        if CHANGES:
            options["on_subscriptions_listen"] = resolve_name("mcp.server.subscriptions.ListenHandler")(_changes)
        super().__init__(name, **options)
        if CURRENT_REQUEST:
            self.middleware.append(_track_request)
        self.list_handlers()

    def __class_getitem__(cls, _parameters: object) -> type:
        return cls

    def list_handlers(self) -> None:
        """Fill the tables of v1 with what is registered."""
        self._tools: dict[str, Any] = {}
        self.request_handlers = _Handlers(self.add_request_handler)
        self.notification_handlers = _Handlers(self.add_notification_handler)
        if HANDLER_TABLES:
            for kind in get_args(_types.ClientRequest):
                if entry := self.get_request_handler(kind.model_fields["method"].default):
                    self.request_handlers.adopt(kind, entry)

    if CURRENT_REQUEST:

        @property
        def request_context(self) -> _Dynamic:
            """The request that is being handled, or else a `LookupError`."""
            return _request_ctx.get()

    def _decorator(self, kind: _Dynamic, answer: Callable[[Any, Any], Awaitable[Any]]) -> Callable[[Any], Any]:
        def register(function: _Dynamic) -> _Dynamic:
            async def handle(request: _Dynamic) -> _Dynamic:
                return await answer(function, request)

            is_notification = issubclass(kind, _types.Notification)
            (self.notification_handlers if is_notification else self.request_handlers)[kind] = handle
            return function

        return register

    def _listing(self, kind: _Dynamic, result: _Dynamic, field: str) -> Callable[[Any], Any]:
        async def answer(function: _Dynamic, request: _Dynamic) -> _Dynamic:
            hints = getattr(function, "__annotations__", {})
            takers = [name for name, hint in hints.items() if kind.__name__ in str(hint) and name != "return"]
            listed = await function(**dict.fromkeys(takers, request))
            page = listed if isinstance(listed, result) else result(**{field: listed})
            if field == "tools":
                earlier = self._tools if page is listed else {}
                self._tools = earlier | {tool.name: tool for tool in page.tools}
            return page

        return self._decorator(kind, answer)

    if LIST_TOOLS:

        def list_tools(self) -> Callable[[Any], Any]:
            """Register the handler of tools/list."""
            return self._listing(_types.ListToolsRequest, _types.ListToolsResult, "tools")

    if LIST_RESOURCES:

        def list_resources(self) -> Callable[[Any], Any]:
            """Register the handler of resources/list."""
            return self._listing(_types.ListResourcesRequest, _types.ListResourcesResult, "resources")

    if LIST_RESOURCE_TEMPLATES:

        def list_resource_templates(self) -> Callable[[Any], Any]:
            """Register the handler of resources/templates/list."""
            kind, result = _types.ListResourceTemplatesRequest, _types.ListResourceTemplatesResult
            return self._listing(kind, result, "resource_templates")

    if LIST_PROMPTS:

        def list_prompts(self) -> Callable[[Any], Any]:
            """Register the handler of prompts/list."""
            return self._listing(_types.ListPromptsRequest, _types.ListPromptsResult, "prompts")

    if CALL_TOOL:

        async def _find_tool(self, name: str) -> _Dynamic:
            if name not in self._tools and _types.ListToolsRequest in self.request_handlers:
                await self.request_handlers[_types.ListToolsRequest](None)
            return self._tools.get(name)

        def call_tool(self, *, validate_input: bool = True) -> Callable[[Any], Any]:
            """Register the handler of tools/call."""

            async def answer(function: _Dynamic, request: _Dynamic) -> _Dynamic:
                try:
                    name, arguments = request.params.name, request.params.arguments or {}
                    tool = await self._find_tool(name)
                    if tool and validate_input:
                        _validate("Input", arguments, tool.input_schema)
                    output = await function(name, arguments)
                    result = _tool_result(output)
                    if tool and tool.output_schema is not None and result is not output:
                        _validate("Output", result.structured_content, tool.output_schema)
                except Exception as error:
                    getLogger(__name__).debug("A tool failed", exc_info=True)
                    return _tool_failure(error)
                return result

            return self._decorator(_types.CallToolRequest, answer)

    if READ_RESOURCE:

        def read_resource(self) -> Callable[[Any], Any]:
            """Register the handler of resources/read."""

            async def answer(function: _Dynamic, request: _Dynamic) -> _Dynamic:
                uri = AnyUrl(request.params.uri)
                data = await function(uri)
                items = [data] if isinstance(data, str | bytes) else data
                return _types.ReadResourceResult(contents=[_contents(uri, item) for item in items])

            return self._decorator(_types.ReadResourceRequest, answer)

    if GET_PROMPT:

        def get_prompt(self) -> Callable[[Any], Any]:
            """Register the handler of prompts/get."""

            async def answer(function: _Dynamic, request: _Dynamic) -> _Dynamic:
                return await function(request.params.name, request.params.arguments)

            return self._decorator(_types.GetPromptRequest, answer)

    if SUBSCRIBE_RESOURCE:

        def subscribe_resource(self) -> Callable[[Any], Any]:
            """Register the handler of resources/subscribe."""
            return self._decorator(_types.SubscribeRequest, _with_uri)

    if UNSUBSCRIBE_RESOURCE:

        def unsubscribe_resource(self) -> Callable[[Any], Any]:
            """Register the handler of resources/unsubscribe."""
            return self._decorator(_types.UnsubscribeRequest, _with_uri)

    if SET_LOGGING_LEVEL:

        def set_logging_level(self) -> Callable[[Any], Any]:
            """Register the handler of logging/setLevel."""

            async def answer(function: _Dynamic, request: _Dynamic) -> _Dynamic:
                await function(request.params.level)
                return _types.EmptyResult()

            return self._decorator(_types.SetLevelRequest, answer)

    if COMPLETION:

        def completion(self) -> Callable[[Any], Any]:
            """Register the handler of completion/complete."""

            async def answer(function: _Dynamic, request: _Dynamic) -> _Dynamic:
                found = await function(request.params.ref, request.params.argument, request.params.context)
                return _types.CompleteResult(completion=found or _types.Completion(values=[]))

            return self._decorator(_types.CompleteRequest, answer)

    if PROGRESS_NOTIFICATION:

        def progress_notification(self) -> Callable[[Any], Any]:
            """Register the handler of notifications/progress."""

            async def answer(function: _Dynamic, notification: _Dynamic) -> None:
                params = notification.params
                await function(params.progress_token, params.progress, params.total, params.message)

            return self._decorator(_types.ProgressNotification, answer)


async def _with_uri(function: _Dynamic, request: _Dynamic) -> _Dynamic:
    await function(AnyUrl(request.params.uri))
    return _types.EmptyResult()
