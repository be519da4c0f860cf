"""Whether code is shown to only read, so that it can run again."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator

from mcp_migrate.api import (
    FUNCTIONS,
    UNKNOWN,
    Callable,
    Class,
    Collection,
    Display,
    Program,
    ancestors,
    argument,
    callees,
    is_load,
    is_none,
    is_super,
    last_name,
    own_nodes,
    regex,
    remembered,
    string_of,
    sure_callees,
    takes_self,
    wrappers,
)

from .. import sdk
from ..usage.questions import questions
from .entries import entries
from .libraries import READING, is_among, is_pure
from .writes import changed_object, is_fresh, is_local, is_set_once

HARMLESS_METHODS = {
    *(name for kind in (str, bytes, int, float, tuple, frozenset) for name in dir(kind) if name != "replace"),
    *("copy", "items", "keys", "values", "most_common", "model_copy", "model_dump", "model_dump_json"),
    *("model_json_schema", "model_validate", "model_validate_json", "hexdigest", "digest"),
    *("findall", "finditer", "fullmatch", "group", "groupdict", "groups", "match", "sub"),
    *("astimezone", "date", "isoformat", "strftime", "timestamp", "total_seconds", "weekday", "quantize", "samefile"),
    *("absolute", "as_posix", "as_uri", "exists", "expanduser", "glob", "is_absolute", "is_dir", "is_file"),
    *("is_relative_to", "is_symlink", "iterdir", "joinpath", "read_bytes", "read_text", "relative_to", "rglob"),
    *("stat", "with_name", "with_suffix", "cursor", "fetchall", "fetchone", "head", "json", "raise_for_status"),
    *("critical", "debug", "error", "exception", "info", "log", "warning", "report_progress", "send_log_message"),
    *("send_progress_notification", "check_client_capability", "get_context"),
    *("send_prompt_list_changed", "send_resource_list_changed", "send_resource_updated", "send_tool_list_changed"),
    *("notify_prompts_changed", "notify_resource_updated", "notify_resources_changed", "notify_tools_changed"),
}
"""Methods that only read, log or tell the client how things stand, on any object that is likely to have them."""
ON_OWN_FILE = {"read", "readline", "readlines", "close"}
"""Harmless on a file or a connection that this call has opened."""
ENTER_AND_EXIT = ("__enter__", "__exit__", "__aenter__", "__aexit__")
CALL_THEIR_ARGUMENT = {"map", "filter", "reduce", "starmap", "to_thread", "run_sync"}
QUERY = regex(r"\s*select\b(?!.*\b(into|nextval|for update)\b)", re.IGNORECASE | re.DOTALL)


def first_change(program: Program, pieces: Iterable[ast.AST]) -> ast.AST | None:
    """The first place among these pieces of code that is not shown to only read, by itself or through its callees."""
    for piece in pieces:
        for node in _evaluated(piece):
            if _changes(program, node) or any(_has_change(program, function) for function in _run_by(program, node)):
                return node
    return None


def _evaluated(piece: ast.AST) -> Iterator[ast.AST]:
    pending = [piece]
    for node in pending:
        yield node
        if not isinstance(node, FUNCTIONS):
            pending += ast.iter_child_nodes(node)


def _run_by(program: Program, node: ast.AST) -> list[Callable]:
    if isinstance(node, ast.withitem):
        classes = [cls for value in program.values(node.context_expr) for cls in program.classes_of(value)]
        methods = (method for name in ENTER_AND_EXIT for method in program.bindings_in(classes, name))
        return [method for method in methods if isinstance(method, FUNCTIONS)]
    if not isinstance(node, ast.Call | ast.Attribute) or node in questions(program):
        return []
    run = callees(program, node)
    return [callee for callee in run if not builds_request(program, callee) and not _lists_tools(program, callee)]


def _lists_tools(program: Program, function: Callable) -> bool:
    """A client may list the tools as often as it likes, so a check of the arguments may too."""
    if any(entry.method == "tools/list" and entry.function is function for entry in entries(program)):
        return True
    returns = getattr(function, "returns", None)
    return returns is not None and "mcp.types.ListToolsResult" in program.symbols(returns)


@remembered
def builds_request(program: Program, function: Callable) -> bool:
    """Whether the function puts a question into the form in which a 2026-07-28 client gets it."""
    wanted = ("ElicitRequest", "CreateMessageRequest", "ListRootsRequest", "InputRequiredResult")
    calls = (node for node in own_nodes(function) if isinstance(node, ast.Call))
    return any(name.rpartition(".")[2] in wanted for call in calls for name in program.symbols(call.func))


@remembered
def _has_change(program: Program, function: Callable) -> bool:
    pending = [function]
    for reached in pending:
        further = list(wrappers(program, reached))
        for node in own_nodes(reached):
            if _changes(program, node):
                return True
            further += _run_by(program, node)
        pending += [callee for callee in dict.fromkeys(further) if callee not in pending]
    return False


def _changes(program: Program, node: ast.AST) -> bool:
    if isinstance(node, ast.Name):
        return not is_load(node) and not is_local(node) and not is_set_once(node)
    changed = changed_object(node)
    if changed and not sure_callees(program, node):
        return not is_fresh(program, changed) and not is_set_once(node)
    return isinstance(node, ast.Call) and not _only_reads(program, node)


def _only_reads(program: Program, call: ast.Call) -> bool:
    """As far as the call itself goes. The project's functions that it runs are looked at apart."""
    if call in questions(program) or is_forwarding(call):
        return True
    if last_name(call.func) == "open":
        return _opens_to_read(call)
    if names := program.symbols(call.func):
        return all(map(_is_harmless, names)) and not _writes_to_file(call) and not _calls_unknown(program, call)
    values = program.values(call.func)
    classes = [value.node for value in values if isinstance(value, Class)]
    if classes and len(classes) == len(values):
        bases = (base for cls in classes for base in program.lineage(cls))
        return all(_is_harmless(base) for base in bases if isinstance(base, str))
    if sure_callees(program, call) and program.functions(call.func):
        return True
    if not isinstance(call.func, ast.Attribute):
        return False
    # Such as what a lifespan yielded. The project's methods of that name are all that it is seen to run.
    if program.values(call.func.value) == UNKNOWN and _is_own_method(program, call, call.func.attr):
        return True
    return _method_only_reads(program, call, call.func)


def _is_own_method(program: Program, call: ast.Call, name: str) -> bool:
    return any(getattr(callee, "name", "") == name and takes_self(callee) for callee in callees(program, call))


def _is_harmless(name: str) -> bool:
    if is_pure(name) or is_among(name, READING) or sdk.is_protocol_type(name):
        return True
    return name.endswith(("Error", "Exception")) or name.startswith((sdk.CONTEXT, "mcp.server.subscriptions."))


def _calls_unknown(program: Program, call: ast.Call) -> bool:
    """`map(os.remove, paths)`"""
    if last_name(call.func) not in CALL_THEIR_ARGUMENT or not call.args or program.functions(call.args[0]):
        return False
    names = program.symbols(call.args[0])
    return not is_none(call.args[0]) and not (names and all(map(_is_harmless, names)))


def _writes_to_file(call: ast.Call) -> bool:
    printed_to = argument(call, "file") if last_name(call.func) == "print" else None
    return bool(printed_to) and last_name(printed_to) != "stderr"


def _method_only_reads(program: Program, call: ast.Call, method: ast.Attribute) -> bool:
    if method.attr in HARMLESS_METHODS or (is_super(method.value) and method.attr == "__init__"):
        return True
    if method.attr == "publish":
        return program.must_be(method.value, "mcp.server.subscriptions.InMemorySubscriptionBus")
    if method.attr == "get":
        return not _may_be_queue(program, method.value) or bool(call.args)
    if method.attr == "replace":
        return len(call.args) > 1 or bool(call.keywords)
    if method.attr == "resolve":  # Of a path.
        return not call.args
    if method.attr == "search":  # Of a pattern.
        return len(call.args) <= 1
    if method.attr in ("execute", "fetch", "fetchrow", "fetchval") and call.args:
        return _is_query(program, call.args[0])
    return method.attr in ON_OWN_FILE and isinstance(method.value, ast.Name) and _is_opened_here(program, method.value)


def _may_be_queue(program: Program, receiver: ast.expr) -> bool:
    if program.is_unknown(receiver):
        return bool(program.mentioning("Queue"))
    kinds: list[str] = []
    for value in program.values(receiver):
        kinds += map(str, program.classes_of(value))
        if isinstance(value, Collection):
            kinds.append(value.kind)
        elif isinstance(value, Display):
            kinds.append(ast.unparse(value.node))
    return any("queue" in kind.lower() for kind in kinds)


def _is_opened_here(program: Program, name: ast.Name) -> bool:
    return is_local(name) and not any(isinstance(binding, ast.arg) for binding in program.definitions(name))


def _is_query(program: Program, sql: ast.expr) -> bool:
    if isinstance(sql, ast.JoinedStr):
        parts = [string_of(part) or "" for part in sql.values]
        return bool(parts and parts[0] and QUERY.match(" ".join(parts)))
    texts = program.constants(sql) or set()
    return bool(texts) and all(isinstance(text, str) and QUERY.match(text) for text in texts)


def _opens_to_read(call: ast.Call) -> bool:
    is_method = isinstance(call.func, ast.Attribute) and last_name(call.func.value) not in ("aiofiles", "gzip", "io")
    mode = argument(call, "mode", 0 if is_method else 1)
    if mode is None:
        return not is_method or not call.args
    return string_of(mode) in ("r", "rb", "rt")


def is_forwarding(call: ast.Call) -> bool:
    """`function(*args, **kwargs)` in a decorator, which stands for the function that it wraps."""
    if not isinstance(call.func, ast.Name):
        return False
    owners = [outer for outer in ancestors(call) if isinstance(outer, FUNCTIONS)][1:]
    is_first_parameter = any(outer.args.args and outer.args.args[0].arg == call.func.id for outer in owners)
    return is_first_parameter and not is_local(call.func)
