"""`mcp-migrate report`: inventory and advice."""
