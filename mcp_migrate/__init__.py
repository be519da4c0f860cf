"""Move projects from v1 of the MCP Python SDK to v2."""

__version__ = "0.1.0"
