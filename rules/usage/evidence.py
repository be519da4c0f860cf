"""Deciding whether an attribute access is the SDK's: by what the receiver is, not by how it is spelt."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from enum import Enum
from typing import NamedTuple

from mcp_migrate.api import (
    Class,
    Collection,
    Const,
    Display,
    Edit,
    Finding,
    Object,
    Origin,
    Program,
    Rename,
    Row,
    Severity,
    Symbol,
    Value,
    call_of,
    call_taking,
    is_load,
    is_super,
    is_vague,
    last_name,
    module_of,
    named_on,
    parent,
    remembered,
    spelt,
)

from .. import sdk

COMPUTED_LOOKUP = re.compile(r"""getattr\([^,]+,\s*[^\s"']""")


class Evidence(Enum):
    SDK = "known to be the SDK's, or nothing else could have this name"
    MIXED = "the SDK's on some paths, and something else's on others"
    GUESS = "unknown"
    OTHER = "known not to be the SDK's"


class Access(NamedTuple):
    node: ast.expr
    """The attribute, or the string that names it for `getattr` and its kin."""
    receiver: ast.expr
    evidence: Evidence

    def finding(self, message: str, advice: str, edits: Sequence[Edit] = (), doubt: Severity | None = None) -> Finding:
        """`doubt` is the severity where the receiver is unknown."""
        if self.evidence is Evidence.MIXED:
            return Finding(self.node, message, "This value is only sometimes the SDK's: tell the cases apart.")
        if self.evidence is Evidence.GUESS:
            return Finding(
                self.node, message, f"If this value is the SDK's: {advice[0].lower()}{advice[1:]}", edits, False, doubt
            )
        return Finding(self.node, message, advice, edits)


def is_from_v1(program: Program, node: ast.AST) -> bool:
    """Whether the node's project is known to be written for v1."""
    return any(each.root == module_of(node).root and each.origin is Origin.V1 for each in program.projects)


def is_double(value: Value) -> bool:
    """A stand-in that a test made."""
    if not isinstance(value, Object):
        return False
    made_in = (
        value.cls
        if isinstance(value.cls, ast.ClassDef)
        else value.site
        if value.cls == "types.SimpleNamespace"
        else None
    )
    return made_in is not None and module_of(made_in).is_test


def evidence_for(program: Program, receiver: ast.expr, name: str, classes: Sequence[str], exclusive: bool) -> Evidence:
    if is_super(receiver):
        access = parent(receiver)
        inherited = isinstance(access, ast.Attribute) and any(program.is_member(access, cls) for cls in classes)
        return Evidence.SDK if inherited else Evidence.OTHER
    values = program.values(receiver)
    ours = {each for each in values if _has_sdk_member(program, each, name, classes)}
    rest = [each for each in values - ours if not is_vague(each) and not is_double(each)]
    rivals = [each for each in rest if _could_have(program, each, name, exclusive and bool(ours))]
    if ours:
        return Evidence.MIXED if rivals else Evidence.SDK
    unknown = not values or any(is_vague(each) or is_double(each) or each == Const(None) for each in values)
    if rivals or not unknown:
        return Evidence.OTHER
    return Evidence.SDK if exclusive and not supplied_by_project(program, name) else Evidence.GUESS


def _has_sdk_member(program: Program, value: Value, name: str, classes: Sequence[str]) -> bool:
    if isinstance(value, Symbol):
        return any(cls in classes for cls in program.lineage(value.name))
    lineage = program.classes_of(value)
    is_field = any(map(sdk.is_protocol_type, lineage))
    return any(cls in classes for cls in lineage) and (is_field or not program.defines(lineage, name))


def _could_have(program: Program, value: Value, name: str, exclusive: bool) -> bool:
    if isinstance(value, Object) and isinstance(value.cls, str):
        if program.library.owns(value.cls):
            return program.library.has_member(value.cls, name)
        return not exclusive and not value.cls.startswith("builtins.")
    if isinstance(value, Object):
        own = [cls for cls in program.classes_of(value) if isinstance(cls, ast.ClassDef)]
        return any(name.encode() in module_of(cls).words for cls in own)
    return not isinstance(value, Const | Display | Collection | Row)


@remembered
def supplied_by_project(program: Program, name: str) -> bool:
    """Whether the project, outside its tests, gives some object of its own an attribute of this name."""
    for module in (each for each in program.mentioning(name) if not each.is_test):
        stores = (each for each in module.names.get(name, ()) if not is_load(each))
        members = [each for each in (*stores, *module.definitions.get(name, ())) if _in_class_body(each)]
        on_self = [
            each for each in module.attributes.get(name, ()) if not is_load(each) and last_name(each.value) == "self"
        ]
        named = [each for each in module.nodes(ast.keyword) if each.arg == name and _makes_record(program, each)]
        if members or on_self or named or f"--{name}" in module.strings:
            return True
    return False


def _in_class_body(node: ast.AST) -> bool:
    holder = parent(node)
    return isinstance(holder, ast.ClassDef) or (
        isinstance(holder, ast.stmt) and isinstance(parent(holder), ast.ClassDef)
    )


def _makes_record(program: Program, given: ast.keyword) -> bool:
    call = call_taking(given.value)
    callees = program.values(call.func) if call else ()
    outside = (each.name for each in callees if isinstance(each, Symbol) and not program.library.owns(each.name))
    own = (each.node for each in callees if isinstance(each, Class))
    return any(name.rpartition(".")[2][0].isupper() for name in outside) or any(
        not any(map(sdk.is_protocol_type, program.lineage(cls))) for cls in own
    )


def all_accesses(program: Program, name: str, classes: Sequence[str], exclusive: bool) -> Iterator[Access]:
    places: list[tuple[ast.Attribute | ast.Constant, ast.expr | None]] = [
        (each, each.value) for each in program.attributes(name)
    ]
    places += [(each, named_on(each)) for each in program.strings(name)]
    for node, receiver in places:
        if receiver:
            yield Access(node, receiver, evidence_for(program, receiver, name, classes, exclusive))


def computed_accesses(program: Program, name: str, cls: str) -> list[Access]:
    """`getattr(x, key)` on an instance of the class, where the key is no literal but is seen to be this name."""
    return [
        Access(call.args[1], call.args[0], Evidence.SDK)
        for call in _computed_lookups(program, cls)
        if name in spelt(program.tracing_flow, call.args[1])
        and any(_has_sdk_member(program, each, name, [cls]) for each in program.values(call.args[0]))
    ]


@remembered
def _computed_lookups(program: Program, cls: str) -> list[ast.Call]:
    sources = (each for each in program.searched_for("getattr") if COMPUTED_LOOKUP.search(each.file.text))
    lookups = filter(None, (call_of(each) for module in sources for each in module.names.get("getattr", ())))
    computed = (each for each in lookups if len(each.args) > 1 and not isinstance(each.args[1], ast.Constant))
    return [each for each in computed if program.is_instance(each.args[0], cls)]


def accesses(program: Program, name: str, *classes: str, exclusive: bool = False) -> list[Access]:
    """The accesses of an SDK member. Unknown receivers count only if `exclusive`: no other library has the name."""
    wanted = (Evidence.SDK, Evidence.MIXED, Evidence.GUESS) if exclusive else (Evidence.SDK, Evidence.MIXED)
    return [each for each in all_accesses(program, name, classes, exclusive) if each.evidence in wanted]


def renamed_member(program: Program, cls: str, old: str, new: str, exclusive: bool = False) -> Iterator[Finding]:
    for access in accesses(program, old, cls, exclusive=exclusive):
        yield access.finding(f"`{old}` is `{new}` on v2.", f"Write `{new}`.", [Rename(access.node, old, new)])


def renamed_keyword(calls: Sequence[ast.Call], old: str, new: str) -> Iterator[Finding]:
    for given in (each for call in calls for each in call.keywords if each.arg == old):
        yield Finding(given, f"`{old}=` is `{new}=` on v2.", f"Write `{new}=`.", [Rename(given, old, new)])
