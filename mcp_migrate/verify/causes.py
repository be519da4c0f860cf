"""Why two answers differ: the SDK alone and harmlessly, or for a reason that one of the rules explains."""

from __future__ import annotations

import json
import re
from typing import NamedTuple

from mcp_migrate.verify.compare import are_equal, has_failed
from mcp_migrate.verify.records import ABSENT, Answers, Difference, Json

SCHEMAS = (("inputSchema",), ("outputSchema",))
SCHEMA_DATA = {"default", "const", "enum", "examples"}
ECHOED_INPUT = re.compile(r"(?m)(\[type=\w+), input_value=.*, input_type=[\w.]+\]$")
PYDANTIC_VERSION = re.compile(r"(?<=errors\.pydantic\.dev/)[\d.]+")
MEDIA_TYPES = (("image/jpg", "image/jpeg"), ("audio/mp3", "audio/mpeg"))
SDK_ERROR_CODES = (-32602, -32603)
LOG_SIGNS = {
    "lost-transitive": re.compile(r"No module named '(httpx|httpx_sse|httpcore|certifi|pydantic_settings|dotenv)'"),
    "ws-extra": re.compile(r"No module named 'websockets'"),
    "fastmcp-module": re.compile(r"No module named 'mcp\.server\.fastmcp"),
    "fastmcp-class": re.compile(r"cannot import name 'FastMCP'"),
    "mcp-error-name": re.compile(r"cannot import name 'McpError'"),
    "ctor-transport": re.compile(
        r"__init__\(\) got an unexpected keyword argument '(host|port|stateless_http|json_response)'"
    ),
    "settings-fields": re.compile(r"Settings. object has no (field|attribute)"),
    "lowlevel-decorators": re.compile(
        r"'Server' object has no attribute '(list_\w+|call_tool|read_resource|get_prompt)'"
    ),
    "dependency-floors": re.compile(r"No solution found"),
}


class Cause(NamedTuple):
    rule: str
    reason: str


def rule_in_log(log: list[str]) -> str:
    return next((rule for rule, sign in LOG_SIGNS.items() if any(map(sign.search, log))), "")


def harmless_cause(difference: Difference, old: Answers, old_sdk: str, new_sdk: str) -> Cause | None:
    """Each case is as narrow as the SDK's own change, since whatever matches here cannot fail the run."""
    subject, path, before, after = difference[:4]
    if subject.kind == "identity" and path == ("version",) and before == old_sdk and after in ("", new_sdk):
        return Cause("default-version", "A server without a version of its own no longer reports the SDK's")
    if subject.kind == "capabilities" and path == ("experimental",) and before == {} and after is ABSENT:
        return Cause("capability-experimental", "An empty `experimental` capability is left out")
    if subject.kind == "capabilities" and path == ("resources", "subscribe") and (before, after) == (False, True):
        return Cause("", "Subscriptions are advertised once the server handles them")
    if subject.kind == "protocol" and before < after:
        return Cause("", "The newer SDK agrees on a newer protocol version")
    if subject.kind == "tool" and after is ABSENT and _is_generated_title(path, before):
        return Cause("schema-titles", "Schemas have no generated titles")
    if subject.kind not in ("call", "get", "read"):
        return None
    if path == ("error", "code") and before == 0 and after in SDK_ERROR_CODES:
        return Cause("", "Errors that had code 0 have a standard code")
    if path == ("error", "data") and before is ABSENT and after == {"uri": subject.name}:
        return Cause("", "An error about a resource names it in its data")
    if path == ("content",) and before == [] and after == [{"type": "text", "text": "[]"}]:
        return Cause("small-conversions", "An empty list also comes as text")
    if "structuredContent" in path or not (path and isinstance(before, str) and isinstance(after, str)):
        return None
    if path[-1] == "mimeType" and (before, after) in MEDIA_TYPES:
        return Cause("small-conversions", "Media types have their standard names")
    if path[-1] == "text" and _is_reindented(before, after):
        return Cause("json-text", "JSON text is not indented")
    if has_failed(old[subject]) and _without_echo(before) == _without_echo(after):
        return Cause("small-conversions", "Errors about arguments do not repeat the input")
    return None


def _is_generated_title(path: tuple[str | int, ...], title: Json) -> bool:
    if path[:1] not in SCHEMAS or path[-1] != "title" or not isinstance(title, str):
        return False
    if len(path) == 2:
        return title.endswith(("Arguments", "Output"))
    in_data = any(key in SCHEMA_DATA and path[index - 1] != "properties" for index, key in enumerate(path))
    return not in_data and path[-3] == "properties" and title == str(path[-2]).title().replace("_", " ").strip()


def _is_reindented(before: str, after: str) -> bool:
    """Whether they are the same JSON, token for token, and the new one is on a single line."""
    try:
        same_value = are_equal(json.loads(before), json.loads(after))
    except (ValueError, RecursionError):
        return False
    return same_value and "\n" not in after and "".join(before.split()) == "".join(after.split())


def _without_echo(text: str) -> str:
    return PYDANTIC_VERSION.sub("", ECHOED_INPUT.sub(r"\1]", text))


def explaining_rule(difference: Difference, old: Answers, new: Answers) -> str:
    subject, path, before, after = difference[:4]
    if subject.kind == "transport":
        return "" if path == ("kind",) else "ctor-transport"
    if subject.kind == "instructions" or (subject.kind == "identity" and path == ("title",)):
        said = next((value for key, value in old.items() if key.kind == "instructions"), None)
        title = next((value.get("title") for key, value in new.items() if key.kind == "identity"), None)
        return "ctor-positional" if said and said == title else ""
    if subject.kind == "identity":
        return "default-name" if (before, after) == ("FastMCP", "mcp-server") else ""
    if subject.kind == "list":
        return "result-validation" if subject.name == "of tools" and before is ABSENT else ""
    if path[:1] in (("outputSchema",), ("structuredContent",)):
        if len(path) == 1 and after is ABSENT:
            return "content-output"
        return "typing-dict-output" if after is ABSENT and (path[1:] in (("result",), ("properties",))) else ""
    if subject.kind in ("call", "get", "read") and subject in old and subject in new:
        return _rule_for_answers(subject.kind, old[subject], new[subject])
    return ""


def _rule_for_answers(kind: str, before: Json, after: Json) -> str:
    old_text, new_text = json.dumps(before), json.dumps(after)
    if kind == "call" and re.search("(In|Out)put validation error", old_text):
        return "lowlevel-decorators"
    if not (has_failed(before) and has_failed(after)):
        return "sync-wrapper-coroutine" if "<coroutine object" in new_text else ""
    if kind != "call":
        return "resource-exception-text" if kind == "read" else "prompt-exception-text"
    if "error" in after and "error" not in before:
        return "tool-mcp-error" if "Error executing tool" in old_text else "lowlevel-decorators"
    return "tool-exception-text" if re.search(r'"Error executing tool [^:"]*"', new_text) else ""
