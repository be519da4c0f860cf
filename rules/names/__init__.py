"""Modules and names that moved, were renamed or are gone."""

from mcp_migrate.api import rules_in

from . import build_files, embedded, fallbacks, probes, prose, removed, renamed

RULES = rules_in(build_files, embedded, fallbacks, probes, prose, removed, renamed)
