"""The low-level `Server`."""

from mcp_migrate.api import rules_in

from . import construction, decorators, handler_tables, probes, request_context

RULES = rules_in(construction, decorators, handler_tables, probes, request_context)
