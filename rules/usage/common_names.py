"""Imported names that the code of many fixes uses."""

from mcp_migrate.api import imported

ANY = imported("typing", "Any")
CALLABLE = imported("collections.abc", "Callable")
CONTEXT = imported("mcp.server.mcpserver", "Context")
HTTPX2 = imported("httpx2")
MCP_ERROR = imported("mcp.shared.exceptions", "MCPError")
