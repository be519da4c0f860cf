"""Keeping the values of environment variables out of everything that a server said."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

SOUNDS_SECRET = re.compile("KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH|(?<![A-Z])PIN(?![A-Z])", re.IGNORECASE)
ASSIGNMENT = re.compile(
    r"""(?ms)^[ \t]*(?:export[ \t]+)?([\w.]+)[ \t]*=[ \t]*(?:"(.*?)"|'(.*?)'|([^\n]*?)(?:[ \t]+#[^\n]*)?$)"""
)
PART_OF_VALUE = re.compile(r"://[^/:@]*:([^/@]+)@|^(?:Bearer|Basic) (.+)")
SAYS_NOTHING = {"true", "false", "none", "null", "0", "1"}
SHORTEST = 4
DISTINCTIVE = 8
"""A value this long is hidden even inside a word."""


def dotenv_values(path: Path) -> list[tuple[str, str]]:
    text = path.read_text("utf-8-sig", "replace") if path.is_file() else ""
    return [(each[1], (each[2] or each[3] or each[4] or "").strip()) for each in ASSIGNMENT.finditer(text)]


class Redactor:
    def __init__(self, variables: Iterable[tuple[str, str]], paths: dict[str, str]) -> None:
        """`paths` are ours, each with what to show in its place."""
        self._stand_ins = {form: f"${{{name}}}" for name, value in sorted(variables) for form in _forms(name, value)}
        self._stand_ins |= paths
        longest_first = sorted(self._stand_ins, key=len, reverse=True)
        patterns = (
            re.escape(each) if len(each) >= DISTINCTIVE else rf"(?<![^\W_]){re.escape(each)}(?![^\W_])"
            for each in longest_first
        )
        self._pattern = re.compile("|".join(patterns) or "(?!)")

    def __call__(self, text: str) -> str:
        return self._pattern.sub(lambda match: self._stand_ins[match[0]], text)


def _forms(name: str, value: str) -> Iterator[str]:
    """The ways in which a program is likely to write the value."""
    is_secret = bool(SOUNDS_SECRET.search(name))
    parts = [each[1] or each[2] for each in PART_OF_VALUE.finditer(value)]
    for text in {value, *map(str.strip, value.splitlines()), *parts}:
        if text.strip() and text.lower() not in SAYS_NOTHING and (is_secret or len(text) >= SHORTEST):
            yield from (
                text,
                repr(text)[1:-1],
                json.dumps(text)[1:-1],
                json.dumps(text, ensure_ascii=False)[1:-1],
                quote(text, safe="", errors="replace"),
            )
    if is_secret:  # pydantic and others shorten a long value to its two ends.
        for length in range(DISTINCTIVE, min(len(value), 40)):
            yield from (value[:length], value[-length:])
