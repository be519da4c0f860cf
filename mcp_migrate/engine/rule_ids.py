"""Rule ids as users write them: whole, or as a pattern such as `camel-*`."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

from mcp_migrate.text.spelling import did_you_mean


def names_rule(patterns: Iterable[str], id: str) -> bool:
    return any(fnmatchcase(id, pattern) for pattern in patterns)


def unknown_rule(pattern: str, ids: Collection[str]) -> str:
    """The complaint about a pattern that names none of the rules. Otherwise empty."""
    if any(fnmatchcase(id, pattern) for id in ids):
        return ""
    hint = did_you_mean(pattern, ids) or "`mcp-migrate explain` lists them."
    return f"There is no rule `{pattern}`. {hint}"
