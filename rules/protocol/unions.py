"""`ServerResult`, `JSONRPCMessage` and their kin were wrappers with a `.root`. They are now plain unions."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Edit,
    Finding,
    Program,
    Rename,
    Replace,
    Severity,
    alternatives,
    argument,
    call_of,
    call_taking,
    copy,
    dotted_strings,
    imported,
    is_load,
    is_plain,
    last_name,
    module_of,
    onward,
    parent,
    rule,
    string_of,
)

from .. import sdk
from ..sdk.destinations import UNIONS
from ..usage.evidence import Access, Evidence, all_accesses, is_foreign
from .meta_doubles import as_dict

WRAPPERS = {f"mcp.types.{name}": f"{sdk.snake_case(name)}_adapter" for name in (*UNIONS, "JSONRPCMessage")}
PARSERS = {
    "model_validate": "validate_python",
    "model_validate_json": "validate_json",
    "parse_obj": "validate_python",
    "model_json_schema": "json_schema",
}
FIELDS_OF_MESSAGES = {"method", "params"}
NO_WRAPPER = "On v2 this type is a plain union: it cannot be called, and has no `.root`."


@rule(
    "root-model",
    before="from mcp.types import JSONRPCMessage\n\nrequest = JSONRPCMessage.model_validate_json(line).root",
    after="request = jsonrpc_message_adapter.validate_json(line)",
    proves_v1=True,
    on_both="union",
    symptoms=[r"(Request|Notification|Result)' object has no attribute 'root'"],
)
def root_model(program: Program) -> Iterator[Finding]:
    """The message types that wrapped a union are now the union itself.

    Wrapping and `.root` go away, and parsing moves to a `TypeAdapter` that the SDK exports.
    """
    for cls, adapter in WRAPPERS.items():
        for use in program.uses_of(cls):
            yield from _class_use(use, imported("mcp.types", adapter))
        yield from _patched_parsers(program, cls.rpartition(".")[2], adapter)
    if not program.mentioning(sdk.PACKAGE):
        return
    for access in all_accesses(program, "root", list(WRAPPERS), exclusive=False):
        if access.evidence is Evidence.GUESS and _is_message(program, access):
            access = access._replace(evidence=Evidence.SDK)
        if access.evidence is Evidence.OTHER or (
            access.evidence is Evidence.GUESS and not _may_be_one(program, access)
        ):
            continue
        edits = _without_root(access)
        if edits is not None:
            yield access.finding(NO_WRAPPER, "Use the message itself.", edits, doubt=Severity.WARNING)


def _patched_parsers(program: Program, name: str, adapter: str) -> Iterator[Finding]:
    for module in program.mentioning(name):
        for text in dotted_strings(module, name):
            owner, _, method = str(text.value).rpartition(".")
            if method in PARSERS and owner.endswith(f".{name}"):
                edit = Rename(text, str(text.value), f"mcp.types.{adapter}.{PARSERS[method]}")
                yield Finding(text, NO_WRAPPER, "Patch its adapter.", [edit])


def _class_use(use: ast.expr, adapter: str) -> Iterator[Finding]:
    holder = parent(use)
    if call := call_of(use):
        yield Finding(call, NO_WRAPPER, "Use the message itself.", [Replace(call, _unwrapped(call, adapter))])
    elif isinstance(holder, ast.Attribute) and holder.attr in PARSERS:
        yield Finding(
            holder, NO_WRAPPER, "Parse with its adapter.", [Replace(holder, f"{adapter}.{PARSERS[holder.attr]}")]
        )
    elif isinstance(holder, ast.MatchClass):
        yield Finding(holder, NO_WRAPPER, "Match the message's own class.", _pattern(holder))
    elif isinstance(holder, ast.ClassDef):
        yield Finding(use, "On v2 this type is a union, and cannot be subclassed.", "Define a union of your own.")
    elif isinstance(holder, ast.Compare) and (test := _as_isinstance(holder, use)):
        message = "On v2 this type is a union, which is no object's `type`."
        yield Finding(holder, message, "Use `isinstance`.", [Replace(holder, test)])


def _as_isinstance(comparison: ast.Compare, union: ast.expr) -> str:
    """For `type(x) is Union` and its like. Empty for any other comparison."""
    subject = comparison.left
    if comparison.comparators != [union] or not isinstance(subject, ast.Call) or last_name(subject.func) != "type":
        return ""
    test = f"isinstance({copy(subject.args[0])}, {copy(union)})"
    return f"not {test}" if isinstance(comparison.ops[0], ast.IsNot | ast.NotEq) else test


def _unwrapped(call: ast.Call, adapter: str) -> str:
    if inner := argument(call, "root", 0):
        return copy(inner)
    if [given.arg for given in call.keywords] == [None]:
        return f"{adapter}.validate_python({copy(call.keywords[0].value)})"
    return f"{adapter}.validate_python({as_dict(call)})"


def _pattern(pattern: ast.MatchClass) -> list[Edit]:
    inner = next(iter([*pattern.patterns, *pattern.kwd_patterns]), None)
    if inner and not (isinstance(inner, ast.MatchAs) and not inner.pattern):
        return [Replace(pattern, copy(inner))]
    case = parent(pattern)
    match = case and parent(case)
    if not isinstance(case, ast.match_case) or not isinstance(match, ast.Match) or not is_plain(match.subject):
        return []
    test = f"isinstance({copy(match.subject)}, {copy(pattern.cls)})"
    captured = copy(inner) if inner else "_"
    if case.guard:
        return [Replace(pattern, captured), Replace(case.guard, f"{test} and {copy(case.guard)}")]
    return [Replace(pattern, f"{captured} if {test}")]


def _is_message(program: Program, access: Access) -> bool:
    """Whether the use of an unknown `.root` shows it to be the SDK's."""
    if is_foreign(program, access.receiver):
        return False
    if last_name(access.receiver) == "message" and module_of(access.node).has_word("mcp"):
        return True
    if not isinstance(access.node, ast.Attribute):
        return False
    tested: list[ast.expr] = []
    for use in onward(program, access.node):
        holder, test = parent(use), call_taking(use)
        if test and last_name(test.func) == "isinstance":
            tested += alternatives(test.args[-1])
        elif isinstance(holder, ast.Match):
            tested += [case.pattern.cls for case in holder.cases if isinstance(case.pattern, ast.MatchClass)]
        elif last_name(holder) in ("isError", "structuredContent", "tools", "content") and module_of(use).is_test:
            return bool(program.mentioning("request_handlers"))
    return any(sdk.is_protocol_type(name) for cls in tested for name in program.symbols(cls))


def _may_be_one(program: Program, access: Access) -> bool:
    """Whether code that imports the SDK reads a message's fields from it. Other JSON-RPC libraries have them too."""
    if sdk.PACKAGE not in module_of(access.node).search.imported_packages or is_foreign(program, access.receiver):
        return False
    call = call_taking(access.node)
    if call and last_name(call.func) in ("getattr", "hasattr"):
        return not FIELDS_OF_MESSAGES.isdisjoint(map(string_of, call.args))
    return last_name(parent(access.node)) in FIELDS_OF_MESSAGES


def _without_root(access: Access) -> list[Edit] | None:
    """None where the code falls back on the message itself, which is right on v2 too."""
    if isinstance(access.node, ast.Attribute):
        return _without_attribute(access.node)
    probe = call_taking(access.node)
    return _without_probe(probe, access.receiver) if probe else None


def _without_attribute(root: ast.Attribute) -> list[Edit] | None:
    message, choice = copy(root.value), parent(root)
    if isinstance(choice, ast.IfExp) and choice.body is root and ast.dump(choice.orelse) == ast.dump(root.value):
        return None if "hasattr" in ast.dump(choice.test) else [Replace(choice, message)]
    return [Replace(root, message)] if is_load(root) else []


def _without_probe(probe: ast.Call, receiver: ast.expr) -> list[Edit] | None:
    """`hasattr(message, "root")` and `getattr(message, "root", fallback)` tell a message from an exception."""
    choice = parent(probe)
    fallback = choice.orelse if isinstance(choice, ast.IfExp) else next(iter(probe.args[2:]), None)
    if fallback and ast.dump(fallback) == ast.dump(receiver):
        return None
    message = copy(receiver)
    is_message = f"not isinstance({message}, Exception)"
    if last_name(probe.func) == "hasattr":
        return [Replace(probe, is_message)]
    if last_name(probe.func) != "getattr" or not is_plain(receiver):
        return []
    return [Replace(probe, f"{message} if {is_message} else {copy(fallback)}" if fallback else message)]
