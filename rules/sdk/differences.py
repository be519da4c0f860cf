"""Why two answers differ: the SDK alone and harmlessly, or for a reason that one of the rules explains."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

Json = Any
Subject = tuple[str, str]
"""The kind of thing that a server said, such as `tool` or `call`, and its name."""
Path = tuple[str | int, ...]
Difference = tuple[Subject, Path, Json, Json]
"""Where it is, and the old and the new value."""
Answers = Mapping[Any, Json]
"""By subject."""

ABSENT = ...
CALLS = ("call", "get", "read")
SCHEMAS = (("inputSchema",), ("outputSchema",))
OF_A_FORM = (("params", "requestedSchema", "title"), ("params", "requestedSchema", "description"))
SCHEMA_DATA = {"default", "const", "enum", "examples"}
ECHOED_INPUT = re.compile(r"(?m)(\[type=\w+), input_value=.*, input_type=[\w.]+\]$")
PYDANTIC_VERSION = re.compile(r"(?<=errors\.pydantic\.dev/)[\d.]+")
MEDIA_TYPES = (("image/jpg", "image/jpeg"), ("audio/mp3", "audio/mpeg"))
SDK_ERROR_CODES = (-32602, -32603)
RESOURCE_NOT_FOUND = -32002


def explain_difference(
    difference: Difference, old: Answers, new: Answers, releases: tuple[str, str]
) -> tuple[str, str]:
    """The rule that explains it, if any, and the reason if the SDK alone made it and it is harmless.

    Each harmless case is as narrow as the SDK's own change, since whatever matches cannot fail the run.
    """
    subject = difference[0]
    if subject[0] in CALLS:
        harmless = _harmless_in_answer(difference, old.get(subject))
    else:
        harmless = _harmless_in_description(difference, *releases)
    return harmless or (_explaining_rule(difference, old, new), "")


def _harmless_in_description(difference: Difference, old_sdk: str, new_sdk: str) -> tuple[str, str] | None:
    (kind, _), path, before, after = difference
    if kind == "identity" and path == ("version",) and before == old_sdk and after in ("", new_sdk):
        return "default-version", "A server without a version of its own no longer reports the SDK's"
    if kind == "capabilities" and path == ("experimental",) and before == {} and after is ABSENT:
        return "capability-experimental", "An empty `experimental` capability is left out"
    if kind == "capabilities" and path == ("resources", "subscribe") and (before, after) == (False, True):
        return "", "Subscriptions are advertised once the server handles them"
    if kind == "protocol" and before < after:
        return "", "The newer SDK agrees on a newer protocol version"
    if kind == "tool" and after is ABSENT and path[:1] in SCHEMAS and _is_generated_title(path, before):
        return "schema-titles", "Schemas have no generated titles"
    return None


def _harmless_in_answer(difference: Difference, old_answer: Json) -> tuple[str, str] | None:
    (_, name), path, before, after = difference
    if path == ("error", "code") and before in (0, RESOURCE_NOT_FOUND) and after in SDK_ERROR_CODES:
        return "", "Errors have a standard code"
    if path == ("error", "data") and before is ABSENT and after == {"uri": name}:
        return "", "An error about a resource names it in its data"
    if path == ("content",) and before == [] and after == [{"type": "text", "text": "[]"}]:
        return "small-conversions", "An empty list also comes as text"
    if path[:1] == ("askedOfClient",) and path[2:] in OF_A_FORM and after is ABSENT:
        return "", "From 2026-07-28 on, a form as a whole has no title or description"
    if "structuredContent" in path or not (path and isinstance(before, str) and isinstance(after, str)):
        return None
    if path[-1] == "mimeType" and (before, after) in MEDIA_TYPES:
        return "small-conversions", "Media types have their standard names"
    if path[-1] == "text" and _is_reindented(before, after):
        return "json-text", "JSON text is not indented"
    if _has_failed(old_answer) and _without_echo(before) == _without_echo(after):
        return "small-conversions", "Errors about arguments do not repeat the input"
    return None


def _has_failed(answer: Json) -> bool:
    return "error" in answer or answer.get("isError") is True


def _is_generated_title(path: Path, title: Json) -> bool:
    if path[-1] != "title" or not isinstance(title, str):
        return False
    if len(path) == 2:
        return title.endswith(("Arguments", "Output"))
    in_data = any(key in SCHEMA_DATA and path[index - 1] != "properties" for index, key in enumerate(path))
    return not in_data and path[-3] == "properties" and title == str(path[-2]).title().replace("_", " ").strip()


def _is_reindented(before: str, after: str) -> bool:
    """Whether they are the same JSON, token for token, and the new one is on a single line."""
    try:
        same_value: bool = json.loads(before) == json.loads(after)
    except (ValueError, RecursionError):
        return False
    return same_value and "\n" not in after and "".join(before.split()) == "".join(after.split())


def _without_echo(text: str) -> str:
    return PYDANTIC_VERSION.sub("", ECHOED_INPUT.sub(r"\1]", text))


def _explaining_rule(difference: Difference, old: Answers, new: Answers) -> str:
    subject, path, before, after = difference
    kind, name = subject
    if kind == "transport":
        return "" if path == ("kind",) else "ctor-transport"
    if kind == "instructions" or (kind == "identity" and path == ("title",)):
        said = old["instructions", ""]
        return "ctor-positional" if said and said == new["identity", ""].get("title") else ""
    if kind == "identity" and (before, after) == ("FastMCP", "mcp-server"):
        return "default-name"
    if kind == "list" and name == "of tools" and before is ABSENT:
        return "result-validation"
    if kind == "notifications":
        return "change-notifications"
    if path[:1] == ("progress",):
        return "unrelated-progress"
    if kind in CALLS and subject in old and subject in new:
        if "askedOfClient" in old[subject] and "askedOfClient" not in new[subject]:
            return "no-back-channel"
        if path[:1] != ("structuredContent",):
            return _rule_for_answers(kind, old[subject], new[subject])
    if path[:1] in (("outputSchema",), ("structuredContent",)) and after is ABSENT:
        if len(path) == 1:
            return "content-output"
        if path[1:] in (("result",), ("properties",)):
            return "typing-dict-output"
    return ""


def _rule_for_answers(kind: str, before: Json, after: Json) -> str:
    old_text, new_text = json.dumps(before), json.dumps(after)
    if kind == "call" and re.search("(In|Out)put validation error", old_text):
        return "lowlevel-decorators"
    if not (_has_failed(before) and _has_failed(after)):
        return "sync-wrapper-coroutine" if "<coroutine object" in new_text else ""
    if kind != "call":
        return "resource-exception-text" if kind == "read" else "prompt-exception-text"
    if "error" in after and "error" not in before:
        return "tool-mcp-error" if "Error executing tool" in old_text else "lowlevel-decorators"
    return "tool-exception-text" if re.search(r'"Error executing tool [^:"]*"', new_text) else ""
