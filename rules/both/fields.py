"""Fields that v2 spells otherwise or does not have."""

from __future__ import annotations

import ast
from copy import copy as shallow_copy

from mcp_migrate.api import (
    AddItem,
    Finding,
    Program,
    Rename,
    Replace,
    call_taking,
    copy,
    is_load,
    is_mock,
    is_super,
    last_name,
    module_of,
    parent,
    string_of,
)

from .. import sdk
from ..protocol.dump_calls import dumped, plain_dumps
from ..protocol.dump_readers import fields_read
from ..protocol.renaming import is_inherited_field
from ..usage.evidence import is_double
from .compat_module import compat_name
from .needs import Feature, accessors
from .steps import Steps, is_call_of, wrapped

BY_NAME = {"getattr": "sdk_field", "hasattr": "has_field", "setattr": "set_field"}
FEATURES = {"root": "root", "client_id": "client-id", "fastmcp": "context-server", "_fastmcp": "context-server"}
"""The names that are more than spelt differently."""


def field(program: Program, finding: Finding) -> Steps | None:
    node = finding.at
    if isinstance(node, ast.MatchClass):
        return _either_spelling(node)
    if isinstance(node, ast.keyword) and node.arg and finding.edits:
        return _keyword(program, node, node.arg)
    if not isinstance(node, ast.expr):
        return None
    steps = _attribute(program, node) if isinstance(node, ast.Attribute) else _named(program, node, finding)
    name = node.attr if isinstance(node, ast.Attribute) else string_of(node)
    return [*steps, Feature(FEATURES[name])] if steps is not None and name in FEATURES else steps


def attribute(program: Program, finding: Finding) -> Steps | None:
    """A field that is read, assigned or matched. A look-alike keeps its old name, under which `sdk_field` finds it."""
    node = finding.at
    if isinstance(node, ast.Attribute | ast.MatchClass):
        return field(program, finding)
    return None if isinstance(node, ast.Name) and is_inherited_field(program, node, node.id) else []


def dump_key(program: Program, finding: Finding) -> Steps | None:
    """A key that is read from a plain dump, which gets v1's keys on either major."""
    for dump in plain_dumps(program):
        classes = {cls for value in dumped(program, dump) for cls in program.classes_of(value) if isinstance(cls, str)}
        reads = [read for _, read in fields_read(program, dump.call, set(filter(sdk.is_protocol_type, classes)))]
        if any(read.key is finding.at for read in reads):
            is_plain = not dump.call.keywords and all(read.name != "meta" for read in reads)
            return [AddItem(dump.call, "by_alias=True")] if is_plain else None
    return None


def _keyword(program: Program, given: ast.keyword, name: str) -> Steps:
    if name not in FEATURES and not is_call_of(call_taking(given.value), "dict"):
        return []  # It is a double's, on which `sdk_field` finds the old name.
    spelt = Replace(given, f'**{{{compat_name(program, "field_name", given)}("{name}"): {copy(given.value)}}}')
    return [spelt, Feature(FEATURES[name])] if name in FEATURES else [spelt]


def _named(program: Program, name: ast.expr, finding: Finding) -> Steps | None:
    """In a string, or in a variable that holds one."""
    call = call_taking(name)
    function = last_name(call.func) if call and call.args[1:2] == [name] else ""
    if call and function in BY_NAME:
        return [Replace(call.func, compat_name(program, BY_NAME[function], name))]
    if function in BY_NAME.values():
        return []
    is_computed = any(isinstance(edit, Replace) and edit.node is name for edit in finding.edits)
    is_one_name = finding.edits and (string_of(name) or "").isidentifier()
    if isinstance(parent(name), ast.pattern) or not (is_computed or is_one_name):
        return None
    return wrapped(program, "field_name", name)


def _attribute(program: Program, access: ast.Attribute) -> Steps | None:
    if is_super(access.value) or isinstance(parent(access), ast.pattern):
        return None
    values = program.values(access.value)
    is_on_double = bool(values) and all(is_mock(value) or is_double(value) for value in values)
    if is_on_double and module_of(access).is_test and not is_load(access):
        return []  # `sdk_field` finds a double's attribute under its old name.
    arguments = f'{copy(access.value)}, "{access.attr}"'
    if is_load(access) and access.attr in accessors():
        return [Replace(access, f"{compat_name(program, accessors()[access.attr], access)}({copy(access.value)})")]
    if is_load(access):
        return [Replace(access, f"{compat_name(program, 'sdk_field', access)}({arguments})")]
    statement = parent(access)
    if not isinstance(statement, ast.Assign) or statement.targets != [access]:
        return None
    return [Replace(statement, f"{compat_name(program, 'set_field', access)}({arguments}, {copy(statement.value)})")]


def _either_spelling(pattern: ast.MatchClass) -> Steps:
    """`Result(isError=True) | Result(is_error=True)`."""
    twin = shallow_copy(pattern)
    twin.kwd_attrs = [sdk.snake_case(name) if name in sdk.renamed_fields() else name for name in pattern.kwd_attrs]
    others = getattr(parent(pattern), "patterns", []) if isinstance(parent(pattern), ast.MatchOr) else []
    if any(getattr(other, "kwd_attrs", None) == twin.kwd_attrs for other in others):
        return []
    return [Replace(pattern, f"{copy(pattern)} | {ast.unparse(twin)}")]


def union(program: Program, finding: Finding) -> Steps | None:
    """`.root`, or a union of messages that is called, matched or asked to parse."""
    node = finding.at
    if isinstance(node, ast.MatchClass):
        return _wrapped_or_not(node)
    if isinstance(node, ast.Call):
        return wrapped(program, "sdk_union", node.func)
    if isinstance(node, ast.Attribute) and node.attr in ("model_validate", "model_validate_json"):
        return wrapped(program, "sdk_union", node.value)
    if isinstance(node, ast.AST) and "root" in (last_name(node), string_of(node)):
        return field(program, finding)
    return _patch_of_parser(program, node, finding) if isinstance(node, ast.Constant) else None


def _patch_of_parser(program: Program, target: ast.Constant, finding: Finding) -> Steps | None:
    if is_call_of(call_taking(target), "sdk_path"):
        return []
    on_v2 = next((edit.new for edit in finding.edits if isinstance(edit, Rename)), None)
    chosen = f'{compat_name(program, "sdk_path", target)}({copy(target)}, "{on_v2}")'
    return [Replace(target, chosen)] if on_v2 else None


def _wrapped_or_not(pattern: ast.MatchClass) -> Steps | None:
    """`object(root=Message()) | Message()`."""
    inner = next(iter([*pattern.patterns, *pattern.kwd_patterns]), None)
    if inner is None or (isinstance(inner, ast.MatchAs) and not inner.pattern):
        return None
    again = f"({ast.unparse(inner)})" if isinstance(inner, ast.MatchAs) else ast.unparse(inner)
    return [Replace(pattern, f"object(root={copy(inner)}) | {again}")]


def meta(program: Program, finding: Finding) -> Steps | None:
    """A read of a request's `meta`, which is a dict on v2."""
    node = finding.at
    if isinstance(node, ast.Attribute) and node.attr == "Meta":
        return None
    if isinstance(node, ast.Attribute) and is_load(node):
        return wrapped(program, "sdk_meta", node.value)
    if isinstance(node, ast.Call) and last_name(node.func) in ("getattr", "hasattr", "vars", "dict"):
        return wrapped(program, "sdk_meta", node.args[0])
    is_on_double = isinstance(node, ast.AST) and module_of(node).is_test and _is_double(program, node)
    return [] if is_on_double else None


def _is_double(program: Program, place: ast.AST) -> bool:
    """One that keeps v1's attributes is read as it is."""
    if not isinstance(place, ast.Attribute):
        return True
    return not program.is_instance(place.value, "mcp.types.RequestParams.Meta")
