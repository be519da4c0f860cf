"""For an override of `call_tool` that returns something whose shape is only known at run time."""

import json
from typing import Any

from mcp.types import CallToolResult, TextContent


def tool_result(output: Any) -> CallToolResult:
    """Build the result for content, structured content, or a pair of both."""
    if isinstance(output, CallToolResult):
        return output
    if isinstance(output, dict):
        output = [TextContent(type="text", text=json.dumps(output, indent=2))], output
    content, structured = output if isinstance(output, tuple) else (output, None)
    return CallToolResult(content=list(content), structured_content=structured)
