"""What differs when clients of the 2026-07-28 protocol connect, and when calls run side by side."""

from mcp_migrate.api import rules_in

from . import asking, handshake, lifespans, notifications, per_client, threads

RULES = rules_in(asking, handshake, lifespans, notifications, per_client, threads)
