"""The current request, its session, and what a call of a tool gives."""

import json
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from contextvars import ContextVar
from dataclasses import replace
from hashlib import sha256
from pkgutil import resolve_name
from typing import Any

from .compat import (
    ALL_ERRORS,
    CHANGES,
    MCP_V2,
    OWN_ERRORS,
    PROGRESS,
    QUESTIONS,
    SESSION_PROXY,
    _Dynamic,
    _errors,
    _McpError,
    _types,
)

_request_ctx: ContextVar[Any] = ContextVar("request_ctx")


async def _track_request(ctx: _Dynamic, call_next: Callable[[Any], Awaitable[Any]]) -> _Dynamic:
    """Share the request with all that its handler calls."""
    if SESSION_PROXY:
        ctx = replace(ctx, session=_Session(ctx))
    token = _request_ctx.set(ctx)
    if QUESTIONS:
        try:
            return await call_next(ctx)
        except _InputNeeded as needed:
            return needed.args[0]
        finally:
            _request_ctx.reset(token)
    else:
        try:
            return await call_next(ctx)
        finally:
            _request_ctx.reset(token)


class _InputNeeded(BaseException):
    """Ends a round of questions, unseen by any `except Exception`."""


_changes: Any = resolve_name("mcp.server.subscriptions.InMemorySubscriptionBus")() if MCP_V2 else None


class _Session:
    """A request's session, whose calls also reach clients of 2026-07-28."""

    def __init__(self, ctx: _Dynamic) -> None:
        self._ctx = ctx
        if QUESTIONS:
            self._is_modern = ctx.protocol_version >= "2026"
            self._answers: dict[str, Any] = {}

    def __getattr__(self, name: str) -> _Dynamic:
        return getattr(self._ctx.session, name)

    if QUESTIONS:

        def _answer_to(self, request: _Dynamic, capability: str) -> _Dynamic:
            """Find the answer to this request, or end the round to ask it."""
            if getattr(self.client_capabilities, capability, None) is None:
                message = f"{capability.capitalize()} not supported"
                raise _McpError(_types.METHOD_NOT_FOUND, message)
            params = self._ctx.params or {}
            known = json.loads(params.get("requestState") or "{}") | (params.get("inputResponses") or {})
            digest = sha256(request.model_dump_json().encode()).hexdigest()
            key = f"{len(self._answers)}-{digest}"
            if key not in known:
                state = json.dumps(self._answers) if self._answers else None
                raise _InputNeeded(_types.InputRequiredResult(input_requests={key: request}, request_state=state))
            self._answers[key] = known[key]
            return known[key]

        async def elicit_form(
            self, message: str, requested_schema: object = None, *more: object, **options: object
        ) -> _Dynamic:
            """Ask the user."""
            schema = options.pop("requestedSchema", requested_schema)
            if not self._is_modern:
                return await self._ctx.session.elicit_form(message, schema, *more, **options)
            request = _types.ElicitRequest(params={"message": message, "requestedSchema": schema})
            return _types.ElicitResult.model_validate(self._answer_to(request, "elicitation"))

        elicit = elicit_form

        async def create_message(self, messages: list[Any], **options: object) -> _Dynamic:
            """Ask the client's model."""
            if not self._is_modern:
                return await self._ctx.session.create_message(messages, **options)
            request = _types.CreateMessageRequest(params={"messages": messages, **options})
            return _types.CreateMessageResult.model_validate(self._answer_to(request, "sampling"))

        async def list_roots(self) -> _Dynamic:
            """Ask for the client's roots."""
            if not self._is_modern:
                return await self._ctx.session.list_roots()
            return _types.ListRootsResult.model_validate(self._answer_to(_types.ListRootsRequest(), "roots"))

    if PROGRESS:

        async def send_progress_notification(self, *given: object, **options: object) -> None:
            """Report progress on the stream of the request."""
            options.setdefault("related_request_id", self._ctx.request_id)
            await self._ctx.session.send_progress_notification(*given, **options)

    if CHANGES:

        async def _publish(self, event: str, *details: str) -> None:
            await _changes.publish(resolve_name(f"mcp.server.subscriptions.{event}")(*details))

        async def send_tool_list_changed(self) -> None:
            """Tell clients of either protocol."""
            await self._ctx.session.send_tool_list_changed()
            await self._publish("ToolsListChanged")

        async def send_prompt_list_changed(self) -> None:
            """Tell clients of either protocol."""
            await self._ctx.session.send_prompt_list_changed()
            await self._publish("PromptsListChanged")

        async def send_resource_list_changed(self) -> None:
            """Tell clients of either protocol."""
            await self._ctx.session.send_resource_list_changed()
            await self._publish("ResourcesListChanged")

        async def send_resource_updated(self, uri: object) -> None:
            """Tell clients of either protocol."""
            await self._ctx.session.send_resource_updated(uri)
            await self._publish("ResourceUpdated", str(uri))


class _ProgressContext:
    """Reports progress in steps, where v2 takes totals."""

    def __init__(self, ctx: _Dynamic, total: float | None) -> None:
        if (ctx.meta or {}).get("progress_token") is None:
            message = "No progress token provided"
            raise ValueError(message)
        self.session = ctx.session
        self.total = total
        self.current = 0.0

    async def progress(self, amount: float, message: str | None = None) -> None:
        """Report one more step."""
        self.current += amount
        await self.session.report_progress(self.current, self.total, message)


def _progress(ctx: _Dynamic, total: float | None = None) -> _Dynamic:
    return nullcontext(_ProgressContext(ctx, total))


_OWN_ERRORS: tuple[str, ...] = OWN_ERRORS


def _is_own(error: BaseException | None) -> bool:
    """Tell whether clients are meant to read this error. v2 would hide it."""
    if ALL_ERRORS:
        return error is not None
    bases = [cls for cls in type(error).__mro__ if cls.__module__ != "builtins"]
    return any(cls.__name__ in _OWN_ERRORS for cls in (type(error), *bases))


def _tool_failure(error: Exception) -> _Dynamic:
    """Make the result that tells the model of a failed call."""
    if isinstance(error, _errors.UrlElicitationRequiredError):
        raise error
    return _types.CallToolResult(content=[_types.TextContent(type="text", text=str(error))], is_error=True)


_PAIR = 2


def _tool_result(output: _Dynamic) -> _Dynamic:
    """Make the result for content, structured content, or a pair of both."""
    if isinstance(output, _types.Result):
        return output
    if isinstance(output, dict):
        output = [_types.TextContent(type="text", text=json.dumps(output, indent=2))], output
    is_pair = isinstance(output, tuple) and len(output) == _PAIR
    content, structured = output if is_pair else (output, None)
    if not hasattr(content, "__iter__"):
        message = f"Unexpected return type from tool: {type(output).__name__}"
        raise TypeError(message)
    return _types.CallToolResult(content=list(content), structured_content=structured)


def _tool_output(result: _Dynamic) -> _Dynamic:
    """Give a result's content, paired with any structured content."""
    if not isinstance(result, _types.CallToolResult) or result.is_error or result.meta:
        return result
    if result.structured_content is None:
        return result.content
    return result.content, result.structured_content
