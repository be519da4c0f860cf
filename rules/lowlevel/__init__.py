"""The low-level `Server`."""

from mcp_migrate.api import rules_in

from . import construction, decorators, handler_tables, identity, probes, request_context, validation

RULES = rules_in(construction, decorators, handler_tables, identity, probes, request_context, validation)
