"""The requests that run the project's own handlers. None is made unless the user asks."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from mcp_migrate.text.source import BadInput, SourceFile, read_bytes, reading_json
from mcp_migrate.verify.records import Answers, Json, Subject
from mcp_migrate.verify.replies import REPLY_SHAPE, is_reply

KINDS = {"tool": "call", "prompt": "get", "resource": "read"}
SHAPE = 'one of "tool", "prompt" or "resource" with a name, and maybe "answers" and, for the first two, "arguments"'
FORMATS = {
    "date": "2025-01-01",
    "date-time": "2025-01-01T00:00:00Z",
    "time": "00:00:00",
    "uuid": "00000000-0000-4000-8000-000000000000",
    "uri": "example:example",
    "email": "example@example.invalid",
}
DEEPEST = 6


class Call(NamedTuple):
    kind: str
    """A key of KINDS."""
    name: str
    arguments: dict[str, Any]
    is_guess: bool = False
    """Made up by us, and so made only if the side at hand marks the tool read-only."""
    replies: tuple[Json, ...] = ()
    """The user's answers to what the server asks meanwhile."""

    def __str__(self) -> str:
        return f"{self.name} {json.dumps(self.arguments, ensure_ascii=False)}" if self.kind != "resource" else self.name


def subjects_of(calls: list[Call]) -> list[Subject]:
    """A call that is made again has a number, since its answer may well be another."""
    found = []
    times = Counter[Subject]()
    for call in calls:
        subject = Subject(KINDS[call.kind], str(call))
        times[subject] += 1
        if times[subject] > 1:
            subject = subject._replace(name=f"{subject.name} #{times[subject]}")
        found.append(subject)
    return found


def read_calls(path: Path) -> list[Call]:
    with reading_json(path):
        entries = json.loads(SourceFile.decode(path, read_bytes(path), "utf-8-sig").text)
    if not isinstance(entries, list):
        raise BadInput(path, 'must hold a list, such as [{"tool": "add", "arguments": {"a": 1}}]')
    return [_call(path, number, entry) for number, entry in enumerate(entries, 1)]


def _call(path: Path, number: int, entry: Json) -> Call:
    keys = [*entry.keys() - {"arguments", "answers"}] if isinstance(entry, dict) else []
    if len(keys) != 1 or keys[0] not in KINDS or not isinstance(entry[keys[0]], str):
        raise BadInput(path, f"entry {number} must have {SHAPE}")
    kind, arguments = keys[0], entry.get("arguments", {})
    if not isinstance(arguments, dict) or (arguments and kind == "resource"):
        raise BadInput(path, f'entry {number}: "arguments" must be an object, and a resource takes none')
    if kind == "prompt" and not all(isinstance(value, str) for value in arguments.values()):
        raise BadInput(path, f"entry {number}: the arguments of a prompt must be strings")
    replies = entry.get("answers", [])
    if not isinstance(replies, list) or not all(map(is_reply, replies)):
        raise BadInput(path, f'entry {number}: "answers" must be a list of {REPLY_SHAPE}')
    return Call(kind, entry[kind], arguments, replies=tuple(replies))


def is_read_only(answers: Answers, tool: str) -> bool:
    annotations = answers.get(Subject("tool", tool), {}).get("annotations")
    return isinstance(annotations, dict) and annotations.get("readOnlyHint") is True


def read_only_calls(answers: Answers) -> Iterator[Call]:
    """For each read-only tool, a call that fits its schema and up to two that do not."""
    for subject, tool in answers.items():
        if subject.kind == "tool" and is_read_only(answers, subject.name):
            for arguments in _attempts(_mapping(tool.get("inputSchema"))):
                yield Call("tool", subject.name, arguments, is_guess=True)


def _attempts(schema: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Arguments that fit, none at all, and one of the wrong type."""
    fitting = _mapping(_sample({**schema, "type": "object"}, schema, 0))
    yield fitting
    if fitting:
        yield {}
    for name, field in _mapping(schema.get("properties")).items():
        kind = _resolved(field, schema).get("type")
        if kind and isinstance(kind, str):
            yield {**fitting, name: 0 if kind in ("array", "object") else []}
            return


def _mapping(value: Json) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: Json) -> list[Any]:
    return value if isinstance(value, list) else []


def _resolved(schema: Json, root: dict[str, Any]) -> dict[str, Any]:
    """With a local reference followed, and the first of its alternatives chosen."""
    found = _mapping(schema)
    for key in ("anyOf", "oneOf", "allOf"):
        found = {**found, **_mapping(next(iter(_list(found.get(key))), None))}
    if not str(found.get("$ref")).startswith("#/"):
        return found
    target = root
    for part in found["$ref"].split("/")[1:]:
        target = _mapping(target.get(part))
    return {**target, **found}


def _sample(field: Json, root: dict[str, Any], depth: int) -> Json:
    schema = _resolved(field, root)
    stated = [schema[key] for key in ("const", "default") if schema.get(key) is not None]
    if offered := [*stated, *_list(schema.get("examples")), *_list(schema.get("enum"))]:
        return offered[0]

    def bound(key: str, default: float) -> float:
        return float(schema[key]) if isinstance(schema.get(key), int | float) else default

    kind = next(iter(_list(schema.get("type"))), schema.get("type"))
    if kind == "null" or depth > DEEPEST:
        return None
    if kind == "object":
        properties = _mapping(schema.get("properties"))
        return {
            str(name): _sample(properties.get(str(name)), root, depth + 1) for name in _list(schema.get("required"))
        }
    if kind == "array":
        return [_sample(schema.get("items"), root, depth + 1)] * int(min(max(bound("minItems", 1), 1), 100))
    if kind in ("integer", "number"):
        low = max(1, bound("minimum", 1), bound("exclusiveMinimum", 0) + 1)
        return math.floor(min(low, bound("maximum", low), bound("exclusiveMaximum", low + 1) - 1))
    if kind == "boolean":
        return False
    text = "example".ljust(int(min(bound("minLength", 0), 1000)), "x")[: int(bound("maxLength", 1000))]
    return FORMATS.get(str(schema.get("format")), text)
