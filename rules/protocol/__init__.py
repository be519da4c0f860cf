"""The protocol types of `mcp.types`, and errors."""
