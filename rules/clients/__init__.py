"""Clients, their transports and their authentication."""

from mcp_migrate.api import rules_in

from . import (
    auth,
    closed,
    error_codes,
    httpx_errors,
    httpx_objects,
    limits,
    loggers,
    session,
    side_effects,
    stream_types,
    streams,
    testing,
    timeouts,
)

RULES = rules_in(
    auth,
    closed,
    error_codes,
    httpx_errors,
    httpx_objects,
    limits,
    loggers,
    session,
    side_effects,
    stream_types,
    streams,
    testing,
    timeouts,
)
