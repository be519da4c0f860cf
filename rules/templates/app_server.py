"""Each class only holds members that a fix may give to the server's subclass."""

from collections.abc import Callable, Iterable
from typing import Any

from mcp.server.lowlevel.helper_types import ReadResourceContents
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ResourceError, ToolError, UnexpectedResourceError, UnexpectedToolError
from mcp.shared.exceptions import MCPError, UrlElicitationRequiredError
from mcp.types import INTERNAL_ERROR, CallToolResult, GetPromptResult, InputRequiredResult
from pydantic import AnyUrl

from .current_request import request_ctx

IS_SHOWN = True
"""A test of the variable `cause`."""


class ToolCauses(MCPServer[Any]):
    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        """Show the model the errors meant for it, which the SDK hides."""
        try:
            return await super().call_tool(name, arguments, context)
        except UnexpectedToolError as error:
            cause = error.__cause__
            if IS_SHOWN:
                raise ToolError(f"{error}: {cause}") from cause
            raise


class ToolProtocolErrors(MCPServer[Any]):
    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        """Turn a protocol error into a failed result, which the model sees."""
        try:
            return await super().call_tool(name, arguments, context)
        except UrlElicitationRequiredError:
            raise
        except MCPError as error:
            raise ToolError(f"Error executing tool {name}: {error}") from error


class ToolCausesAndProtocolErrors(MCPServer[Any]):
    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        """Show the model the errors meant for it, which the SDK hides."""
        try:
            return await super().call_tool(name, arguments, context)
        except UrlElicitationRequiredError:
            raise
        except MCPError as error:
            raise ToolError(f"Error executing tool {name}: {error}") from error
        except UnexpectedToolError as error:
            cause = error.__cause__
            if IS_SHOWN:
                raise ToolError(f"{error}: {cause}") from cause
            raise


class ResourceCauses(MCPServer[Any]):
    async def read_resource(
        self, uri: AnyUrl | str, context: Context[Any, Any] | None = None
    ) -> Iterable[ReadResourceContents] | InputRequiredResult:
        """Show clients the errors meant for them, which the SDK hides."""
        try:
            return await super().read_resource(uri, context)
        except UnexpectedResourceError as error:
            cause = error.__cause__
            if IS_SHOWN:
                raise ResourceError(f"{error}: {cause}") from cause
            raise


class PromptCauses(MCPServer[Any]):
    async def get_prompt(
        self, name: str, arguments: dict[str, Any] | None = None, context: Context[Any, Any] | None = None
    ) -> GetPromptResult | InputRequiredResult:
        """Show clients the errors meant for them, which the SDK hides."""
        try:
            return await super().get_prompt(name, arguments, context)
        except ValueError as error:
            # The SDK wraps a prompt's exception twice.
            cause = error.__cause__ and error.__cause__.__cause__
            if IS_SHOWN:
                raise MCPError(INTERNAL_ERROR, f"{error}: {cause}") from cause
            raise


class CompletionCauses(MCPServer[Any]):
    def completion(self) -> Callable[[Any], Any]:
        """Show clients the errors meant for them, which the SDK hides."""
        completion: Callable[[], Any] = super().completion

        def decorator(function: Any) -> Any:
            async def complete(*arguments: Any) -> Any:
                try:
                    return await function(*arguments)
                except MCPError:
                    raise
                except Exception as cause:
                    if IS_SHOWN:
                        raise MCPError(INTERNAL_ERROR, str(cause)) from cause
                    raise

            completion()(complete)
            return function

        return decorator


class AmbientContext(MCPServer[Any]):
    def get_context(self) -> Context[Any, Any]:
        """Return the context of the request that is being handled."""
        return Context(request_context=request_ctx.get(None), mcp_server=self)
