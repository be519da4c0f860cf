"""What differs when clients of the 2026-07-28 protocol connect, and when calls run side by side."""

from mcp_migrate.api import rules_in

from . import connections, lifespans, threads

RULES = rules_in(connections, lifespans, threads)
