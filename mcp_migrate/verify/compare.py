"""Where two servers' answers differ, down to the single value."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from mcp_migrate.verify.records import ABSENT, Answers, Difference, Json, Subject

OPAQUE = {"structuredContent", "inputSchema", "outputSchema", "_meta", "data", "params", "experimental"}
"""Below these keys is the project's own data, in which null is a value like any other."""


def with_text(value: Json, change: Callable[[str], str]) -> Json:
    """The value with each of its strings changed."""
    if isinstance(value, dict):
        return {key: with_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [with_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def differences(old: Answers, new: Answers) -> list[Difference]:
    found: list[Difference] = []
    for subject in dict.fromkeys([*old, *new]):
        found += _within(subject, (), old.get(subject, ABSENT), new.get(subject, ABSENT))
    return found


def _as_said(value: Json, path: tuple[str | int, ...]) -> Json:
    """A field that has its default is as good as left out."""
    if value is None or (value is False and path == ("isError",)):
        return ABSENT
    return value


def are_equal(old: Json, new: Json) -> bool:
    """Unlike `==`, this tells true from 1."""
    return not any(_within(Subject(""), ("data",), old, new))


def shared_length(old: str, new: str) -> int:
    """How many characters they start with in common."""
    for index, (before, after) in enumerate(zip(old, new, strict=False)):
        if before != after:
            return index
    return min(len(old), len(new))


def _within(subject: Subject, path: tuple[str | int, ...], old: Json, new: Json) -> Iterator[Difference]:
    if OPAQUE.isdisjoint(path[:-1]):
        old, new = _as_said(old, path), _as_said(new, path)
    if isinstance(old, dict) and isinstance(new, dict) and (path or _outcome(old) == _outcome(new)):
        for key in dict.fromkeys([*old, *new]):
            yield from _within(subject, (*path, key), old.get(key, ABSENT), new.get(key, ABSENT))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, (before, after) in enumerate(zip(old, new, strict=True)):
            yield from _within(subject, (*path, index), before, after)
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield Difference(subject, path, old, new)


def has_failed(answer: Json) -> bool:
    return isinstance(answer, dict) and any(_outcome(answer))


def _outcome(answer: dict[str, Json]) -> tuple[bool, bool]:
    """Answers that end in different ways are shown whole, since their parts do not match up."""
    return "error" in answer, answer.get("isError") is True
