"""Clients, their transports and their authentication."""

from mcp_migrate.api import rules_in

from . import auth, error_codes, httpx_errors, httpx_objects, limits, loggers, session, streams, testing, timeouts

RULES = rules_in(auth, error_codes, httpx_errors, httpx_objects, limits, loggers, session, streams, testing, timeouts)
