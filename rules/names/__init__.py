"""Modules and names that moved, were renamed or are gone."""

from mcp_migrate.api import rules_in

from . import embedded, removed, renamed

RULES = rules_in(embedded, removed, renamed)
