"""How the examples in the documentation of rules begin."""

IMPORT = "from mcp.server.fastmcp import FastMCP\n\n"
SERVER = IMPORT + 'mcp = FastMCP("tides")\n\n'
HANDLER = "from mcp.server.fastmcp import Context\n\nasync def tool(ctx: Context):\n    "
