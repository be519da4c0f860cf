"""Every place that spells a variable's name, across files and inside strings."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.model.imports import stem_of
from mcp_migrate.model.linking import walk
from mcp_migrate.model.model import Model
from mcp_migrate.model.module import Module, last_name, module_of, parent
from mcp_migrate.model.nodes import call_taking, statement_of
from mcp_migrate.model.remembering import remembered
from mcp_migrate.model.scopes import bindings, scope_of, uses
from mcp_migrate.model.values import Package, Values, one
from mcp_migrate.text.search import TextSearch

TAKE_A_NAME = {"getattr", "hasattr", "setattr", "delattr", "object"}
TAKE_A_PATH = {
    *("patch", "setattr", "delattr", "import_module", "importorskip", "find_spec", "__import__", "getLogger"),
    *("import_string", "resolve_name", "setitem", "delitem", "dict", "get", "pop", "setdefault", "at_level"),
}


def occurrences(model: Model, name: str, at: ast.AST) -> list[ast.AST]:
    """The bindings and reads of the variable, and of the variables that import it under the same name."""
    found: list[ast.AST] = [*bindings(name, at), *uses(name, at)]
    holders = [module_of(at)] if found and isinstance(scope_of(found[0]), ast.Module) else []
    for module in holders:
        for place in outside_uses(model, module, name):
            found.append(place)
            if not isinstance(place, ast.alias) or place.asname:
                continue
            found += [*bindings(name, place), *uses(name, place)]
            if isinstance(scope_of(place), ast.Module) and module_of(place) not in holders:
                holders.append(module_of(place))
    return [place for place in dict.fromkeys(found) if getattr(place, "name", None) != "*"]


def declarations(name: str, places: list[ast.AST]) -> list[ast.Global | ast.Nonlocal]:
    """The `global` and `nonlocal` statements that govern these places."""
    scopes = set(map(scope_of, places))
    found = [statement for module in dict.fromkeys(map(module_of, places)) for statement in module.declarations]
    return [statement for statement in found if name in statement.names and scope_of(statement) in scopes]


def outside_uses(model: Model, module: Module, name: str) -> list[ast.AST]:
    """The places that reach a module's global other than by its plain name in that module."""
    return _outside_uses_by_stem(model, name).get(stem_of(module.path), [])


@remembered
def _outside_uses_by_stem(model: Model, name: str) -> dict[str, list[ast.AST]]:
    found: dict[str, list[ast.AST]] = {}
    for module in model.mentioning(name):
        if not module.shows(_may_reach, name):
            continue
        for place, holders in _reaches(model, module, name):
            for holder in holders:
                if isinstance(holder, Package):
                    found.setdefault(holder.stem, []).append(place)
    return found


def _may_reach(search: TextSearch, name: str) -> bool:
    return search.takes_from_elsewhere(name) or f'{name}"' in search.text or f"{name}'" in search.text


def _reaches(model: Model, module: Module, name: str) -> Iterator[tuple[ast.AST, Values]]:
    """The places that take `name` from something, each with what that can be."""
    for alias in module.nodes(ast.alias):
        if alias.name in (name, "*") and isinstance(statement := parent(alias), ast.ImportFrom):
            yield alias, one(Package(model.imports.source_of(module, statement) or ""))
    yield from ((access, model.values(access.value)) for access in module.attributes.get(name, ()))
    for text in module.strings.get(name, ()):
        if holder := named_on(text):
            yield text, model.values(holder)
        elif _in_all(text):
            yield text, one(Package(stem_of(module.path)))
    for text in dotted_strings(module, name):
        parts = str(text.value).split(".")
        if name in parts[1:]:
            yield text, model.dotted(".".join(parts[: parts.index(name, 1)]), text)


def named_on(text: ast.Constant) -> ast.expr | None:
    """`x` if the string names an attribute of it, as in `getattr(x, "name")` or `patch.object(x, "name")`."""
    call = call_taking(text)
    return call.args[0] if call and last_name(call.func) in TAKE_A_NAME and call.args[1:2] == [text] else None


def _in_all(text: ast.Constant) -> bool:
    return "__all__" in map(last_name, walk(statement_of(text)))


def dotted_strings(module: Module, part: str) -> list[ast.Constant]:
    """The string literals that are a dotted path with that part, such as patch targets."""
    if not module.shows(TextSearch.has_in_dotted_string, part):
        return []
    paths = [text for text in module.strings if part in text and "." in text and part in text.split(".")]
    return [node for text in paths if text.replace(".", "_").isidentifier() for node in module.strings[text]]
