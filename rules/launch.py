"""What `verify` needs to know of a project before it can start its server. No rule lives here."""

from __future__ import annotations

import ast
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

PATH_TAKERS = ("Mount", "mount", "Route")


def find_launch(program: Program, project: Project) -> Launch:
    # A port that is half done still has v1 names, but can no longer be installed with v1.
    is_v1 = judge(program, project) is Origin.V1 and declared_origin(program, project) is not Origin.V2
    high_level = _constructions(program, sdk.SERVER)
    holders = {module_of(each) for each in (*high_level, *_constructions(program, sdk.LOWLEVEL))}
    own = [each for each in project.modules if not each.is_test]
    serving = [each for each in own if not holders.isdisjoint(_loaded_by(program, each))]
    return Launch(
        is_v1=is_v1,
        serving=[each.path for each in serving],
        runnable=[each.path for each in serving if _runs_as_script(each)],
        objects=_global_objects([each for each in high_level if module_of(each) in own]),
        http_paths=_http_paths(program, serving),
    )


def _constructions(program: Program, cls: str) -> list[ast.Call]:
    return [*program.calls_to(cls), *(call for each in program.subclasses(cls) for call in program.constructions(each))]


def _loaded_by(program: Program, start: Module) -> list[Module]:
    """The module, and every module of the project that it can import."""
    found, imports = [start], program.imports
    for module in found:
        stems = [imports.resolve(module, alias.name) for each in module.nodes(ast.Import) for alias in each.names]
        for each in module.nodes(ast.ImportFrom):
            if source := imports.source_of(module, each):
                stems += [source, *(str(Path(source, alias.name)) for alias in each.names)]
        for stem in filter(None, stems):
            if (other := imports.module(stem)) and other not in found:
                found.append(other)
    return found


def _runs_as_script(module: Module) -> bool:
    runs = (call_of(each) for each in module.attributes.get("run", ()))
    return (
        module.path.name == "__main__.py"
        or "__main__" in module.strings
        or any(call and not function_of(call) for call in runs)
    )


def _global_objects(calls: list[ast.Call]) -> list[tuple[Path, str]]:
    targets = (each for call in calls if not function_of(call) for each in assigned_targets(call))
    return [(module_of(each).path, each.id) for each in targets if isinstance(each, ast.Name)]


def _http_paths(program: Program, modules: list[Module]) -> list[str]:
    """Where the endpoint may be: each path that the code names, also below each mount."""
    mounts: list[ast.expr | None] = []
    ends: list[ast.expr | None] = []
    for module in modules:
        for call in module.nodes(ast.Call):
            ends.append(argument(call, "streamable_http_path"))
            mounts += [argument(call, "path", 0)] * (last_name(call.func) in PATH_TAKERS)
        stores = (parent(each) for each in module.attributes.get("streamable_http_path", ()))
        ends += [each.value for each in stores if isinstance(each, ast.Assign)]

    def texts(nodes: list[ast.expr | None]) -> list[str]:
        values = (value for each in filter(None, nodes) for value in program.constants(each) or ())
        return sorted({each for each in values if isinstance(each, str) and each.startswith("/")})

    prefixes = ["", *(each.rstrip("/") for each in texts(mounts))]
    below = (prefix + end for prefix in prefixes for end in (*texts(ends), "/mcp"))
    return list(dict.fromkeys([*below, *(each for each in texts(mounts) if "mcp" in each.lower())]))
