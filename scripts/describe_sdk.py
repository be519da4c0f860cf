"""Print the API of the installed `mcp` as JSON: names, signatures and types.

`generate_facts.py` runs this in one environment per SDK release. Every class and function goes by one
canonical name, that of its v1 definition, so that the two majors can be compared and merged.
"""

import ast
import collections.abc
import importlib
import importlib.metadata
import importlib.util
import inspect
import json
import pkgutil
import re
import sys
import textwrap
import types
import typing
import warnings
from pathlib import Path
from typing import Any

V1_SPELLINGS = [
    (r"^mcp_types(\._types|\.jsonrpc)?\.(?=\w+$)", "mcp.types."),
    (r"^mcp_types\b", "mcp.types"),
    (r"\.mcpserver\.context\.Context$", ".fastmcp.server.Context"),
    (r"\.mcpserver\b", ".fastmcp"),
    (r"\.MCPServer(Error)?$", r".FastMCP\1"),
    (r"\.MCPError$", ".McpError"),
    (r"^mcp\.server\.context\.ServerRequestContext$", "mcp.shared.context.RequestContext"),
    (r"^pydantic\.(networks|main|root_model)\.", "pydantic."),
]
SKIPPED_MODULES = re.compile(r"__main__|^mcp\.cli\.|^mcp_types\._v\d")
MODULES: dict[str, types.ModuleType] = {}
CLASSES_BY_NAME: dict[str, Any] = {}


def canonical(name: str) -> str:
    for pattern, replacement in V1_SPELLINGS:
        name = re.sub(pattern, replacement, name)
    return name


def load_modules(package: str) -> None:
    root = MODULES[package] = importlib.import_module(package)
    for found in pkgutil.walk_packages(root.__path__, f"{package}.", onerror=lambda name: None):
        if not SKIPPED_MODULES.search(found.name):
            try:
                MODULES[found.name] = importlib.import_module(found.name)
            except ImportError:
                continue  # v2 keeps stubs that only raise


def imported_from(module: types.ModuleType) -> dict[str, str]:
    origins = {}
    for node in ast.walk(ast.parse(Path(inspect.getfile(module)).read_bytes())):
        if isinstance(node, ast.ImportFrom):
            source = importlib.util.resolve_name("." * node.level + (node.module or ""), module.__package__)
            for alias in node.names:
                starred = vars(MODULES[source]) if alias.name == "*" else ()
                origins.update({name: f"{source}.{name}" for name in starred})
                origins[alias.asname or alias.name] = f"{source}.{alias.name}"
    return origins


def definition(module: str, name: str, origins: dict[str, dict[str, str]]) -> str:
    value = getattr(MODULES[module], name, None)
    if inspect.ismodule(value):
        return value.__name__
    source, _, original = origins[module].get(name, "").rpartition(".")
    if source in MODULES and (source, original) != (module, name):
        return definition(source, original, origins)
    return f"{source}.{original}" if source else f"{module}.{name}"


def type_of(hint: Any, scope: dict[str, Any], depth: int = 0) -> Any:
    """A name, or a list of a head and its arguments; None for anything that says nothing."""
    if isinstance(hint, typing.ForwardRef):
        hint = hint.__forward_arg__
    if isinstance(hint, str):
        try:
            hint = eval(hint, {**CLASSES_BY_NAME, **scope})
        except Exception:
            return None
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if hint is Any or hint is inspect.Parameter.empty or depth > 6:
        return None
    if hint is None or hint is type(None):
        return "None"
    if isinstance(hint, typing.TypeVar):
        return type_of(hint.__bound__, scope, depth + 1) if hint.__bound__ else None
    if origin is typing.Annotated:
        return type_of(arguments[0], scope, depth + 1)
    if origin is typing.Literal:
        return type_of(type(arguments[0]), scope)
    if origin is collections.abc.Callable:
        taken = arguments[0] if arguments and isinstance(arguments[0], list) else []
        return ["callable", *(type_of(inner, scope, depth + 1) for inner in (*taken, *arguments[1:]))]
    if origin:
        head = "union" if origin in (typing.Union, types.UnionType) else type_of(origin, scope)
        return [head, *("..." if inner is ... else type_of(inner, scope, depth + 1) for inner in arguments)]
    if inspect.isclass(hint):
        return canonical(f"{hint.__module__}.{hint.__qualname__.partition('[')[0]}")
    return None


def signature_of(function: Any, scope: dict[str, Any], bound: bool) -> dict[str, Any]:
    signature = inspect.signature(function)
    marks: dict[object, str] = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    parameters = list(signature.parameters.values())[bound:]
    return {
        "parameters": {marks.get(p.kind, "") + p.name: type_of(p.annotation, scope) for p in parameters},
        "positional": sum(p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters),
        "required": [p.name for p in parameters if p.default is p.empty and p.kind not in marks],
        "returns": type_of(signature.return_annotation, scope),
    }


def instance_attributes(cls: type, scope: dict[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(cls)))
    except (OSError, TypeError):
        return found
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.target if isinstance(node, ast.AnnAssign) else node.targets[0]
            hint = node.annotation if isinstance(node, ast.AnnAssign) else getattr(node.value, "func", None)
            if isinstance(target, ast.Attribute) and ast.unparse(target.value) == "self":
                found[target.attr] = found.get(target.attr) or (hint and type_of(ast.unparse(hint), scope))
    return found


def describe_class(cls: Any, classes: dict[str, Any]) -> None:
    scope = vars(sys.modules[cls.__module__])
    members = instance_attributes(cls, scope)
    members.update({name: type_of(hint, scope) for name, hint in inspect.get_annotations(cls).items()})
    for name, member in vars(cls).items():
        if re.match(r"__(?!(init|call|aenter)__)|_abc_|_is_|model_(config|post_init)", name):
            continue
        function = getattr(member, "__func__", member)
        getter = getattr(member, "fget", None) or getattr(member, "func", None)
        if inspect.isfunction(getter):
            members[name] = type_of(inspect.signature(getter).return_annotation, scope)
        elif inspect.isfunction(function):
            members[name] = signature_of(function, scope, bound=not isinstance(member, staticmethod))
        elif inspect.isclass(member) and member.__qualname__.startswith(f"{cls.__qualname__}."):
            describe_class(member, classes)
            members[name] = ["type", type_of(member, scope)]
        else:
            members.setdefault(name, None)
    fields = getattr(cls, "model_fields", {})
    if "root" in fields:
        members["root"] = type_of(fields["root"].annotation, scope)
    bases = dict.fromkeys(type_of(base, scope) for base in cls.__mro__ if base not in (object, typing.Generic))
    classes[type_of(cls, scope)] = {"bases": list(bases)[1:], "members": members}
    if fields:
        classes[type_of(cls, scope)]["fields"] = list(fields)


def describe() -> dict[str, Any]:
    load_modules("mcp")
    if importlib.util.find_spec("mcp_types"):
        load_modules("mcp_types")
    for module in MODULES.values():
        CLASSES_BY_NAME.update({name: value for name, value in vars(module).items() if inspect.isclass(value)})
    origins = {name: imported_from(module) for name, module in MODULES.items()}
    facts: dict[str, Any] = {key: {} for key in ("modules", "classes", "functions", "aliases", "variables")}
    for path, module in MODULES.items():
        names = sorted({*vars(module), *getattr(module, "__all__", ())})
        exported = facts["modules"][path] = {}
        for name in filter(re.compile(r"(?!__)\w+").fullmatch, names):
            value, home = getattr(module, name, None), definition(path, name, origins)
            exported[name] = home if inspect.ismodule(value) else canonical(home)
            if home != f"{path}.{name}" or inspect.ismodule(value):
                continue
            if inspect.isclass(value) and (value.__module__, value.__name__) == (path, name):
                describe_class(value, facts["classes"])
            elif inspect.isfunction(value):
                facts["functions"][exported[name]] = signature_of(value, vars(module), bound=False)
            elif inspect.isclass(value) or typing.get_origin(value):
                facts["aliases"][exported[name]] = type_of(value, vars(module))
            elif hint := inspect.get_annotations(module).get(name):
                facts["variables"][exported[name]] = type_of(hint, vars(module))
    return {"version": importlib.metadata.version("mcp"), **facts}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    json.dump(describe(), sys.stdout)
