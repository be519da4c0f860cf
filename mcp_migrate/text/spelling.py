"""Suggestions for a misspelt word."""

from __future__ import annotations

from collections.abc import Iterable


def did_you_mean(word: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(word.lower(), list(known), 1)
    return f"Did you mean `{close[0]}`?" if close else ""
