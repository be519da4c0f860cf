"""Whose fault a crash is. One plan is made of the work of all rules, whichever of them is asked first."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager


class RuleCrashed(Exception):
    def __init__(self, rule_id: str, error: Exception) -> None:
        self.rule_id, self.error = rule_id, error


@contextmanager
def blaming(rule_id: str) -> Iterator[None]:
    """The innermost use names the rule."""
    try:
        yield
    except RuleCrashed:
        raise
    except Exception as error:
        raise RuleCrashed(rule_id, error) from error
