"""For a `raise` whose message is meant for the client, and whose old type some code relies on."""

from mcp.server.mcpserver.exceptions import ToolError as SHOWN

OLD = ValueError


class ShownError(OLD, SHOWN):
    """An error whose message is meant for the client."""
