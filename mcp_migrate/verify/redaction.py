"""Keeping secrets out of everything that a project's code said: those that we know, and what looks like one."""

from __future__ import annotations

import base64
import html
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

from mcp_migrate.verify.compare import are_equal, shared_length
from mcp_migrate.verify.records import ABSENT, Difference, Json, Report
from mcp_migrate.verify.secrets import SECRET_FIELD, Variable, is_secret_field, parts_of

HIDDEN = "<hidden>"
SAYS_NOTHING = {"true", "false", "none", "null", "0", "1"}
SHORTEST = 4
DISTINCTIVE = 8
"""A value this long is hidden even inside a word."""
LONGEST_END = 40
HOLD_A_VALUE = ("default", "const", "enum", "examples")
"""In the schema of a field."""
LOOKS_SECRET = [
    re.compile(pattern)
    for pattern in (
        rf"""(?i){SECRET_FIELD}\\*["']?\s?[:=]\s?\\*(?P<quote>["'])(?P<secret>.+?)\\*(?<!\\\\)(?P=quote)(?!\w)""",
        rf"""(?i)(?:{SECRET_FIELD}|[?&;](?:key|sig|code|auth|pwd))(?:=|%3D)(?!VALUE\b)(?P<secret>[^\s&;,"'\\)]+)""",
        rf"""(?i){SECRET_FIELD}: ?(?P<secret>(?=[^\s"']*\d)[^\s,"'\\]{{6,}})""",
        r"://[^/:@\s]*:(?P<secret>[^/\s]+)@",
        r"\b(?:Bearer|Basic) (?P<secret>(?![a-z]+[.,]?(?:\s|$))[\w.~+/=-]{8,})",
        r"(?s)(?P<secret>-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*-----|$))",
        r"\b(?P<secret>(?:sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA|AIza|eyJ)[\w.-]{12,})",
        # Made by a machine: long, with digits in more than one place among its letters.
        r"(?<![^\W_])(?P<secret>(?=[A-Za-z]*\d+[A-Za-z]+\d)[A-Za-z\d]{20,}(?:[+/_-][A-Za-z\d]+)*=*)",
    )
]

Span = tuple[int, int, str]
"""Start, end and what to show instead."""


class Redactor:
    def __init__(self, variables: Iterable[Variable]) -> None:
        self._stand_ins: dict[str, str] = {}
        self._ends: dict[str, str] = {}
        """pydantic and others shorten a long value to its two ends."""
        for name, value in sorted(variables):
            for part, is_secret in parts_of(name, value):
                self._learn(part, is_secret, f"${{{name}}}")

    def _learn(self, value: str, is_secret: bool, stand_in: str) -> None:
        if not value.strip() or value.lower() in SAYS_NOTHING or (len(value) < SHORTEST and not is_secret):
            return
        self._stand_ins[value] = stand_in
        if not is_secret:
            return
        self._stand_ins |= dict.fromkeys(_encodings(value), stand_in)
        for length in range(DISTINCTIVE, min(len(value), LONGEST_END)):
            self._ends |= dict.fromkeys([value[:length], value[-length:]], stand_in)

    def __call__(self, text: str) -> str:
        """Spans that overlap are hidden as one, so that no piece of either is left."""
        pieces, done = [], 0
        for start, end, stand_in in sorted(self._spans(text), key=lambda span: (span[0], -span[1])):
            if start >= done:
                pieces += [text[done:start], stand_in]
            done = max(done, end)
        return "".join([*pieces, text[done:]])

    def _spans(self, text: str) -> Iterator[Span]:
        for value, stand_in in self._stand_ins.items():
            if _longest_word(value) in text:
                yield from ((*match.span(), stand_in) for match in _however_escaped(value).finditer(text))
        for end, stand_in in self._ends.items():
            if end in text:
                yield from ((*match.span(), stand_in) for match in re.finditer(re.escape(end), text))
        for pattern in LOOKS_SECRET:
            yield from ((*match.span("secret"), HIDDEN) for match in pattern.finditer(text))

    def data(self, value: Json, path: tuple[str | int, ...] = ()) -> Json:
        """`path` is where the value stands, since a field's name can mark it as a secret."""
        if isinstance(value, dict):
            return {self(key): self.data(inner, (*path, key)) for key, inner in value.items()}
        if isinstance(value, list):
            return [self.data(inner, path) for inner in value]
        if value is ABSENT or value is None or isinstance(value, bool):
            return value
        names = [key for key in path if isinstance(key, str) and key not in HOLD_A_VALUE]
        shown = self(str(value))
        if names and is_secret_field(names[-1]) and shown and not re.fullmatch(r"\$\{[^}]*\}", shown):
            return HIDDEN
        return value if shown == str(value) else shown


def redacted(report: Report, hide: Redactor) -> Report:
    """Everything that the project's code said passes through here before it is shown."""
    problems = [
        problem._replace(
            message=hide(problem.message), log=hide("\n".join(problem.log)).splitlines(), advice=hide(problem.advice)
        )
        for problem in report.problems
    ]
    tests = report.tests and replace(
        report.tests,
        command=hide(report.tests.command),
        varying=[_test_name(name, hide) for name in report.tests.varying],
        lost=[test._replace(name=_test_name(test.name, hide), error=hide(test.error)) for test in report.tests.lost],
    )
    return replace(
        report,
        sides={name: replace(side, command=hide(side.command)) for name, side in report.sides.items()},
        port=replace(report.port, left=[left._replace(message=hide(left.message)) for left in report.port.left]),
        differences=[_difference(found, hide) for found in report.differences],
        sdk_differences=[_difference(found, hide) for found in report.sdk_differences],
        problems=problems,
        tools_called=hide.data(report.tools_called),
        tools_not_called=hide.data(report.tools_not_called),
        tests=tests,
        notes=hide.data(report.notes),
    )


def _test_name(name: str, hide: Redactor) -> str:
    """Of a pytest id, only the parameters can hold a value."""
    function, bracket, parameters = name.partition("[")
    return function + bracket + hide(parameters) if "::" in function else hide(name)


def _difference(found: Difference, hide: Redactor) -> Difference:
    old, new = hide.data(found.old, found.path), hide.data(found.new, found.path)
    reason = found.reason
    if are_equal(old, new):
        where = "They differ only in what is hidden"
        if isinstance(found.old, str) and isinstance(found.new, str):
            where += f", from character {shared_length(found.old, found.new) + 1}"
        reason = f"{reason}. {where}" if reason else where
    subject = found.subject._replace(name=hide(found.subject.name))
    return found._replace(subject=subject, path=tuple(hide.data([*found.path])), old=old, new=new, reason=reason)


def _encodings(value: str) -> Iterator[str]:
    """In hexadecimal, and in base64 wherever in a longer text it starts, as a password does in Basic authentication."""
    if len(value) < DISTINCTIVE:
        return
    data = value.encode(errors="replace")
    yield data.hex()
    for skipped in range(3):
        whole_groups = data[skipped : len(data) - (len(data) - skipped) % 3]
        yield base64.b64encode(whole_groups).decode()
        yield base64.urlsafe_b64encode(whole_groups).decode()


@cache
def _longest_word(value: str) -> str:
    """No escaping changes it, so a text without it cannot hold the value."""
    return max(re.split("[^A-Za-z0-9]", value), key=len)


@cache
def _however_escaped(value: str) -> re.Pattern[str]:
    """Libraries differ in which characters they escape, so each character is matched in all its spellings."""
    pattern = "".join(map(_spellings, value))
    if len(value) >= DISTINCTIVE:
        return re.compile(pattern)
    return re.compile(rf"(?:(?<![^\W_])|(?<=%[0-9A-F]{{2}})|(?<=\\[nrt])){pattern}(?![^\W_])")


@cache
def _spellings(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    data = character.encode(errors="replace")
    percent = "".join(f"%(?:25)?{byte:02X}" for byte in data)
    written = {character, html.escape(character), json.dumps(character)[1:-1], repr(data)[2:-1], f"\\{character}"}
    if character == " ":
        written |= {"+", "%2B"}
    # Text that was quoted twice has each backslash doubled.
    written |= {spelling.replace("\\", "\\\\") for spelling in written}
    literals = map(re.escape, sorted(written, key=len, reverse=True))
    return f"(?:(?i:{percent})|{'|'.join(literals)})"
