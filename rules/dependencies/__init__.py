"""What a project declares and installs."""

from mcp_migrate.api import rules_in

from . import blockers, comments, floors, locks, requirements, stray_pins, target, transitive, warning_filters

RULES = rules_in(blockers, comments, floors, locks, requirements, stray_pins, target, transitive, warning_filters)
