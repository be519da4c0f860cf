"""`mcp-migrate verify`: run the server before and after, and compare."""
