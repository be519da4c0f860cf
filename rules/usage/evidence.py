"""Deciding whether an attribute access is the SDK's: by what the receiver is, not by how it is spelt."""

from __future__ import annotations

import ast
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
    Module,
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
    keyword,
    last_name,
    module_of,
    named_on,
    parent,
    regex,
    remembered,
    spelt,
    string_of,
)

from .. import sdk
from .declared import has_sdk
from .mappings import unpacked_keywords

COMPUTED_LOOKUP = regex(r"""attr\([^,]+,\s*[^\s"']""")
NAMESPACE = "types.SimpleNamespace"
CARRIERS = ("anyio", "trio", "pydantic.", "pytest", "typing_extensions", "tenacity", "asgiref", "cachetools", "mock")
"""Libraries that hand back what they were given."""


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
    rivals: tuple[Value, ...] = ()
    """What else the receiver is seen to be that can have this name."""

    def finding(self, message: str, advice: str, edits: Sequence[Edit] = (), doubt: Severity | None = None) -> Finding:
        """`doubt` is the severity where the receiver is unknown."""
        if self.evidence is Evidence.MIXED:
            return Finding(self.node, message, "This value is only sometimes the SDK's: tell the cases apart.")
        if self.evidence is Evidence.GUESS:
            advice = f"If this value is the SDK's: {advice[0].lower()}{advice[1:]}"
            return Finding(self.node, message, advice, edits, safe=False, severity=doubt)
        return Finding(self.node, message, advice, edits)


def is_from_v1(program: Program, node: ast.AST) -> bool:
    """Whether the node's project is known to be written for v1."""
    return any(project.root == module_of(node).root and project.origin is Origin.V1 for project in program.projects)


def is_double(value: Value) -> bool:
    """A stand-in that a test made."""
    if not isinstance(value, Object):
        return False
    if isinstance(value.cls, ast.ClassDef):
        return module_of(value.cls).is_test
    return value.cls == NAMESPACE and value.site is not None and module_of(value.site).is_test


def _judged(
    program: Program, node: ast.expr, receiver: ast.expr, name: str, classes: Sequence[str], exclusive: bool
) -> Access:
    if is_super(receiver):
        inherited = isinstance(node, ast.Attribute) and any(program.is_member(node, cls) for cls in classes)
        return Access(node, receiver, Evidence.SDK if inherited else Evidence.OTHER)
    if name in sdk.renamed_fields() and is_used_as_method(node) and not _is_method(name, classes):
        return Access(node, receiver, Evidence.OTHER)
    values = program.values(receiver)
    if program.is_instance(receiver, *classes) and _is_overridden(program, name, *classes):
        values = program.origins(receiver)  # An annotation would hide the subclass.
    ours = {value for value in values if _has_sdk_member(program, value, name, classes)}
    rest = [value for value in values - ours if not is_vague(value) and not is_double(value)]
    rivals = tuple(value for value in rest if _could_have(program, value, name, exclusive and bool(ours)))
    if ours:
        has_strangers = not exclusive and any(map(is_vague, values)) and is_foreign(program, receiver)
        return Access(node, receiver, Evidence.MIXED if rivals or has_strangers else Evidence.SDK, rivals)
    unknown = not values or any(is_vague(value) or is_double(value) or value == Const(None) for value in values)
    if rivals or not unknown:
        return Access(node, receiver, Evidence.OTHER, rivals)
    if not has_sdk(program):  # Then it may implement the protocol itself, or use another library that does.
        is_own = supplied_by_project(program, name)
        return Access(node, receiver, Evidence.OTHER if is_own else Evidence.GUESS)
    if exclusive and not supplied_by_project(program, name) and not is_foreign(program, receiver):
        return Access(node, receiver, Evidence.SDK)
    return Access(node, receiver, Evidence.GUESS)


def is_foreign(program: Program, node: ast.expr) -> bool:
    """Whether the value is seen to come out of another library."""
    return any(program.library.is_foreign(name) and not name.startswith(CARRIERS) for name in program.makers(node))


def is_used_as_method(node: ast.expr) -> bool:
    read = node if isinstance(node, ast.Attribute) else call_taking(node)
    return bool(read and (call_of(read) or last_name(parent(read)) in ("return_value", "side_effect")))


def _is_method(name: str, classes: Sequence[str]) -> bool:
    return any(sdk.v1().signature(cls, name) for cls in classes)


@remembered
def _is_overridden(program: Program, name: str, *classes: str) -> bool:
    replaceable = (cls for cls in classes if not sdk.is_protocol_type(cls))
    subclasses = (subclass for cls in replaceable for subclass in program.subclasses(cls))
    return any(program.defines(program.lineage(subclass), name) for subclass in subclasses)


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
        if value.cls == NAMESPACE and isinstance(value.site, ast.Call):
            return not exclusive or any(given.arg in (name, None) for given in value.site.keywords)
        return not exclusive and not value.cls.startswith("builtins.")
    if isinstance(value, Object):
        own = [cls for cls in program.classes_of(value) if isinstance(cls, ast.ClassDef)]
        return any(module_of(cls).has_word(name) for cls in own)
    return not isinstance(value, Const | Display | Collection | Row)


@remembered
def supplied_by_project(program: Program, name: str) -> bool:
    """Whether the project, outside its tests, gives some object of its own an attribute of this name."""
    return any(_supplies(program, module, name) for module in program.mentioning(name) if not module.is_test)


def _supplies(program: Program, module: Module, name: str) -> bool:
    stores = [node for node in module.names.get(name, ()) if not is_load(node)]
    if any(map(_in_class_body, [*stores, *module.definitions.get(name, ())])):
        return True
    if any(not is_load(node) and last_name(node.value) == "self" for node in module.attributes.get(name, ())):
        return True
    if any(given.arg == name and _makes_record(program, given) for given in module.nodes(ast.keyword)):
        return True
    return f"--{name}" in module.strings


def _in_class_body(node: ast.AST) -> bool:
    holder = parent(node)
    if isinstance(holder, ast.ClassDef):
        return True
    return isinstance(holder, ast.stmt) and isinstance(parent(holder), ast.ClassDef)


def _makes_record(program: Program, given: ast.keyword) -> bool:
    call = call_taking(given.value)
    if not call:
        return False
    for callee in program.values(call.func):
        if isinstance(callee, Symbol) and not program.library.owns(callee.name):
            if callee.name.rpartition(".")[2][0].isupper():
                return True
        elif isinstance(callee, Class) and not any(map(sdk.is_protocol_type, program.lineage(callee.node))):
            return True
    return False


def all_accesses(program: Program, name: str, classes: Sequence[str], exclusive: bool) -> Iterator[Access]:
    attributes, texts = program.attributes(name), program.strings(name)
    for attribute in attributes:
        yield _judged(program, attribute, attribute.value, name, classes, exclusive)
    for text in texts:
        if receiver := named_on(text):
            yield _judged(program, text, receiver, name, classes, exclusive)


def computed_accesses(program: Program, name: str, cls: str) -> list[Access]:
    """`getattr(x, key)` on an instance of the class, where the key is no literal but is seen to be this name."""
    found = []
    for call in computed_lookups(program, "getattr"):
        receiver, key = call.args[:2]
        if not _may_spell(program, key, name) or not program.is_instance(receiver, cls):
            continue
        is_member = any(_has_sdk_member(program, value, name, [cls]) for value in program.values(receiver))
        if is_member and name in spelt(program.tracing_flow, key):
            found.append(Access(key, receiver, Evidence.SDK))
    return found


def _may_spell(program: Program, key: ast.expr, name: str) -> bool:
    """Unless the key is put together, the name has to be written somewhere. A plain word counts only close by."""
    if isinstance(key, ast.JoinedStr):
        return all((string_of(part) or "") in name for part in key.values)
    here = module_of(key)
    if not program.library.is_distinctive(name):
        return name in here.strings
    return any(here.is_test or not module_of(text).is_test for text in program.strings(name))


@remembered
def computed_lookups(program: Program, function: str) -> list[ast.Call]:
    """The calls of `getattr` or one of its kin whose key is no literal."""
    modules = program.searched_for(function, lambda search, _: bool(COMPUTED_LOOKUP.search(search.text)))
    calls = filter(None, (call_of(name) for module in modules for name in module.names.get(function, ())))
    return [call for call in calls if len(call.args) > 1 and not isinstance(call.args[1], ast.Constant)]


def accesses(program: Program, name: str, *classes: str, exclusive: bool = False) -> list[Access]:
    """The accesses of an SDK member. Unknown receivers count only if `exclusive`: no other library has the name."""
    wanted = (Evidence.SDK, Evidence.MIXED, Evidence.GUESS) if exclusive else (Evidence.SDK, Evidence.MIXED)
    return [access for access in all_accesses(program, name, classes, exclusive) if access.evidence in wanted]


def renamed_member(program: Program, cls: str, old: str, new: str, exclusive: bool = False) -> Iterator[Finding]:
    for access in accesses(program, old, cls, exclusive=exclusive):
        yield access.finding(f"`{old}` is `{new}` on v2.", f"Write `{new}`.", [Rename(access.node, old, new)])


def renamed_keyword(program: Program, calls: Sequence[ast.Call], old: str, new: str) -> Iterator[Finding]:
    """Also as a key of a `**mapping`, which is only safe to rename if nothing else in its file spells that key."""
    message, advice = f"`{old}=` is `{new}=` on v2.", f"Write `{new}=`."
    for call in calls:
        if given := keyword(call, old):
            yield Finding(given, message, advice, [Rename(given, old, new)])
    keys = dict.fromkeys(key for call in calls for key in unpacked_keywords(program, call).get(old, ()))
    for key in keys:
        is_only_use = all(text in keys for text in module_of(key).strings.get(old, ()))
        yield Finding(key, message, advice, [Rename(key, old, new)], safe=is_only_use)
