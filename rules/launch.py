"""What `verify` needs to know of a project before it can start its server. No rule lives here."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from pathlib import Path

from mcp_migrate.api import (
    Launch,
    Module,
    Origin,
    Program,
    Project,
    argument,
    assigned_targets,
    call_of,
    function_of,
    last_name,
    module_of,
    parent,
)

from . import sdk
from .origin import judge
from .usage.declared import declared_origin
from .usage.loading import loaded_by
from .usage.servers import instantiations

PATH_TAKERS = ("Mount", "mount", "Route")


def find_launch(program: Program, project: Project) -> Launch:
    # A port that is half done still has v1 names, but can no longer be installed with v1.
    is_v1 = judge(program, project) is Origin.V1 and declared_origin(program, project) is not Origin.V2
    high_level = instantiations(program, sdk.SERVER)
    holders = {module_of(call) for call in (*high_level, *instantiations(program, sdk.LOWLEVEL))}
    own = [module for module in project.modules if not module.is_test]
    serving = [module for module in own if not holders.isdisjoint(loaded_by(program, module))]
    loaded = list(dict.fromkeys(module for start in serving for module in loaded_by(program, start)))
    return Launch(
        is_v1=is_v1,
        serving=[module.path for module in serving],
        runnable=[module.path for module in serving if _runs_as_script(module)],
        objects=_global_objects([call for call in high_level if module_of(call) in own]),
        http_paths=_endpoint_paths(program, serving, "streamable_http_path", "mcp"),
        sse_paths=_endpoint_paths(program, serving, "sse_path", "sse"),
        variables=_required_variables(loaded),
        variable_prefix=_variable_prefix(program, loaded),
    )


def _runs_as_script(module: Module) -> bool:
    if module.path.name == "__main__.py" or "__main__" in module.strings:
        return True
    runs = map(call_of, module.attributes.get("run", ()))
    return any(call and not function_of(call) for call in runs)


def _global_objects(calls: list[ast.Call]) -> list[tuple[Path, str]]:
    targets = (target for call in calls if not function_of(call) for target in assigned_targets(call))
    return [(module_of(target).path, target.id) for target in targets if isinstance(target, ast.Name)]


def _endpoint_paths(program: Program, modules: list[Module], setting: str, default: str) -> list[str]:
    """Where the endpoint may be: each path that the code names, also below each mount."""
    ends = [*_paths(_settings(program, modules, setting)), f"/{default}"]
    mounts = []
    for module in modules:
        for call in module.nodes(ast.Call):
            if last_name(call.func) in PATH_TAKERS and (path := argument(call, "path", 0)):
                mounts += _paths(program.constants(path) or ())
    prefixes = ["", *(mount.rstrip("/") for mount in mounts)]
    found = [prefix + end for prefix in prefixes for end in ends]
    found += [mount for mount in mounts if default in mount.lower()]
    return list(dict.fromkeys(found))


def _paths(values: Iterable[object]) -> list[str]:
    return sorted({value for value in values if isinstance(value, str) and value.startswith("/")})


def _settings(program: Program, modules: list[Module], name: str) -> Iterator[object]:
    """The values that are passed under this keyword, or assigned to this attribute."""
    for module in modules:
        nodes = [argument(call, name) for call in module.nodes(ast.Call)]
        stores = [parent(attribute) for attribute in module.attributes.get(name, ())]
        nodes += [store.value for store in stores if isinstance(store, ast.Assign)]
        for node in filter(None, nodes):
            yield from program.constants(node) or ()


def _required_variables(modules: list[Module]) -> list[str]:
    keys = []
    for module in modules:
        for call in module.nodes(ast.Call):
            is_get = isinstance(call.func, ast.Attribute) and last_name(call.func.value) == "environ"
            if len(call.args) == 1 and not call.keywords and (is_get or last_name(call.func) == "getenv"):
                keys.append(call.args[0])
        for item in module.nodes(ast.Subscript):
            if last_name(item.value) == "environ" and isinstance(item.ctx, ast.Load):
                keys.append(item.slice)
    return list(dict.fromkeys(str(key.value) for key in keys if isinstance(key, ast.Constant)))


def _variable_prefix(program: Program, modules: list[Module]) -> str:
    prefixes = set(_settings(program, modules, "env_prefix"))
    return str(prefixes.pop()) if len(prefixes) == 1 else ""
