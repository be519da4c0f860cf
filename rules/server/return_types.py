"""Whether a function returns what its annotation says."""

from __future__ import annotations

import ast

from mcp_migrate.api import Callable, Const, Display, Object, Program, Value, alternatives, last_name, own_nodes

ACCEPTED = {
    "str": {"str"},
    "int": {"int", "bool"},
    "float": {"float", "int", "bool"},
    "bool": {"bool"},
    "list": {"list", "tuple", "set"},
    "dict": {"dict"},
    "none": {"none"},
}
"""What validation lets pass for each annotation."""
SYNTAX = {
    ast.JoinedStr: "str",
    ast.Dict: "dict",
    ast.DictComp: "dict",
    ast.List: "list",
    ast.ListComp: "list",
    ast.Tuple: "tuple",
    ast.Set: "set",
}


def keeps_to_annotation(program: Program, function: Callable) -> bool | None:
    """False if it is seen to return something else. None if that cannot be told."""
    annotation = getattr(function, "returns", None)
    declared = [_declared(part) for part in alternatives(annotation)]
    if "any" in declared or (declared in (["dict"], ["list"]) and isinstance(annotation, ast.Name)):
        return True  # These give no output schema.
    returns = [node for node in own_nodes(function) if isinstance(node, ast.Return)]
    kinds = {kind for statement in returns for kind in _kinds(program, statement.value)} or {"none"}
    if all(name in ACCEPTED for name in declared):
        accepted = {kind for name in declared for kind in ACCEPTED[name]}
    elif isinstance(annotation, ast.Name) and _is_class(program, annotation):
        accepted = {"dict"}
    else:
        return None
    if kinds - accepted - {None}:
        return False
    is_generic = any(isinstance(part, ast.Subscript) for part in alternatives(annotation))
    return None if None in kinds or is_generic or accepted == {"dict"} else True


def _is_class(program: Program, annotation: ast.Name) -> bool:
    """A model or a TypedDict of the project."""
    classes = [binding for binding in program.definitions(annotation) if isinstance(binding, ast.ClassDef)]
    bases = (str(base) for cls in classes for base in program.lineage(cls))
    return any(base.endswith((".BaseModel", ".TypedDict")) for base in bases)


def _declared(annotation: ast.expr) -> str:
    if isinstance(annotation, ast.Constant):
        return str(annotation.value).lower()
    return last_name(annotation.value if isinstance(annotation, ast.Subscript) else annotation).lower()


def _kinds(program: Program, value: ast.expr | None) -> set[str | None]:
    if not value:
        return {"none"}
    if type(value) in SYNTAX:
        return {SYNTAX[type(value)]}
    return set(map(_kind, program.origins(value))) or {None}


def _kind(value: Value) -> str | None:
    if isinstance(value, Const):
        return "none" if value.value is None else type(value.value).__name__
    if isinstance(value, Display):
        return SYNTAX.get(type(value.node))
    name = str(value.cls).removeprefix("builtins.") if isinstance(value, Object) else ""
    return name if name in ACCEPTED else None
