"""The one place that imports the rules."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mcp_migrate.contract.knowledge import Knowledge


@cache
def knowledge() -> Knowledge:
    from mcp_migrate.engine.comment_rules import with_comment_rules

    if TYPE_CHECKING:  # Checkers see the folder where it lies in the repository.
        from rules.knowledge import KNOWLEDGE
    else:
        from mcp_migrate.rules.knowledge import KNOWLEDGE
    return with_comment_rules(KNOWLEDGE)
