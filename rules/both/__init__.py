"""The target `both`. The other rules find what differs; this package decides how it is spelt for either major.

The project's code stays as v1 has it, and takes what v2 lacks from one compat module.
"""

from mcp_migrate.api import rules_in

from . import entrance

RULES = rules_in(entrance)
