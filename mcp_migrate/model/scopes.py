"""Python's scoping: which bindings a name refers to, and which of them can reach a use."""

from __future__ import annotations

import ast
from typing import Any

from mcp_migrate.model.module import Module, ancestors, module_of, parent
from mcp_migrate.model.nodes import OWN_SCOPES, block_of, enclosing, is_within, starts_at, statement_of

COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
SCOPES = {*OWN_SCOPES, *COMPREHENSIONS}
LOOPS = (ast.For, ast.AsyncFor, ast.While)


def scope_of(node: ast.AST) -> ast.AST:
    """The function, class, comprehension or module in which the node is evaluated or bound."""
    inner: Any = node
    while outer := inner.parent:
        if type(outer) in SCOPES and (isinstance(inner, ast.stmt) or _is_inside(outer, inner, node)):
            break
        inner = outer
    found: ast.AST = outer or inner
    return found


def _is_inside(scope: Any, part: ast.AST, node: ast.AST) -> bool:
    """Whether `node`, which stands in that expression or parameter list of the scope, belongs to it and not to the one around."""
    if type(scope) in OWN_SCOPES:
        return part is scope.body or (type(node) is ast.arg and part is parent(node))
    escapes = isinstance(holder := parent(node), ast.NamedExpr) and holder.target is node
    return not escapes and not is_within(node, scope.generators[0].iter)


def variables(module: Module, name: str) -> dict[ast.AST, list[ast.AST]]:
    """The bindings of `name`, by the scope that owns the variable."""
    found = module.scope_cache.get(name)
    if found is None:
        found = module.scope_cache[name] = _by_owner(module, name)
    return found


def _by_owner(module: Module, name: str) -> dict[ast.AST, list[ast.AST]]:
    places: list[ast.AST] = [node for node in module.names.get(name, ()) if type(node.ctx) is not ast.Load]
    places += module.definitions.get(name, ())
    places.sort(key=starts_at)
    found: dict[ast.AST, list[ast.AST]] = {}
    for binding in places:
        found.setdefault(scope_of(binding), []).append(binding)
    for declaration in module.declarations:
        if name in declaration.names and (moved := found.pop(scope := scope_of(declaration), None)):
            owner = module.tree if isinstance(declaration, ast.Global) else _owner(found, scope_of(scope))
            found.setdefault(owner, []).extend(moved)
    return found


def _owner(found: dict[ast.AST, list[ast.AST]], scope: ast.AST) -> ast.AST:
    innermost = scope
    while type(scope) is not ast.Module:
        if scope in found and (scope is innermost or type(scope) is not ast.ClassDef):
            break
        scope = scope_of(scope)
    return scope


def bindings(name: str, at: ast.AST) -> list[ast.AST]:
    """Every binding of the variable that `name` means where `at` stands."""
    module = module_of(at)
    found = variables(module, name)
    if not found:
        return []
    is_only_global = len(found) == 1 and module.tree in found
    return found.get(module.tree if is_only_global else _owner(found, scope_of(at)), [])


def uses(name: str, at: ast.AST) -> list[ast.Name]:
    """Every read, in this file, of the variable that `name` means where `at` stands."""
    module = module_of(at)
    found = variables(module, name)
    if name not in module.read_cache:
        reads = (node for node in module.names.get(name, ()) if isinstance(node.ctx, ast.Load))
        by_owner = module.read_cache[name] = {}
        for read in sorted(reads, key=starts_at):
            by_owner.setdefault(_owner(found, scope_of(read)), []).append(read)
    return list(module.read_cache[name].get(_owner(found, scope_of(at)), ()))


def reaching(use: ast.Name) -> list[ast.AST]:
    """The bindings whose value the use can see."""
    candidates = bindings(use.id, use)
    if len(candidates) < 2:
        return candidates
    scope = scope_of(use)
    while isinstance(scope, COMPREHENSIONS) and scope is not scope_of(candidates[0]):
        scope = scope_of(scope)
    local = [binding for binding in candidates if scope_of(binding) is scope]
    if not local or isinstance(scope, COMPREHENSIONS):
        return candidates
    found = _still_bound(local, use) + [binding for binding in candidates if binding not in local]
    if not found and isinstance(scope, ast.ClassDef):
        return bindings(use.id, scope)
    return found or candidates


def _still_bound(local: list[ast.AST], use: ast.Name) -> list[ast.AST]:
    """The last binding that every path passes, those between it and the use, and those that a loop carries round."""
    earlier = [binding for binding in local if _precedes(binding, use)]
    last = next((binding for binding in reversed(earlier) if dominates(binding, use)), None)
    loops = [outer for outer in ancestors(use) if isinstance(outer, LOOPS)]
    if last:
        earlier = earlier[earlier.index(last) :]
        loops = [loop for loop in loops if not is_within(last, loop)]
    found = [binding for binding in earlier if not excludes(binding, use)]
    if loops:
        found += [binding for binding in local if binding not in found and is_within(binding, loops)]
    return found


def _precedes(binding: ast.AST, use: ast.AST) -> bool:
    if isinstance(binding, ast.Name) and not isinstance(parent(binding), ast.NamedExpr):
        holder = statement_of(binding)
        if holder is statement_of(use) and not isinstance(holder, (ast.With, ast.AsyncWith)):
            return False
    return starts_at(binding) < starts_at(use)


def dominates(earlier: ast.AST, later: ast.AST) -> bool:
    """Whether every path to `later` has passed `earlier`, which stands before it."""
    if isinstance(earlier, ast.arg):
        return True
    if isinstance(earlier, ast.ExceptHandler):
        return is_within(later, earlier)
    if isinstance(earlier, ast.pattern):
        return is_within(later, enclosing(earlier, ast.match_case) or ())
    statement = statement_of(earlier)
    if isinstance(statement, ast.AugAssign) or (isinstance(statement, ast.AnnAssign) and not statement.value):
        return False
    if isinstance(statement, (ast.For, ast.AsyncFor)):
        return is_within(later, statement.body)
    while isinstance(holder := parent(statement), (ast.With, ast.AsyncWith)):
        statement = holder
    return is_within(later, block_of(statement))


def excludes(first: ast.AST, second: ast.AST) -> bool:
    """Whether the two stand in different branches of one `if` or `match`."""
    around_second = {second, *ancestors(second)}
    if first in around_second:
        return False
    choice = next((outer for outer in ancestors(first) if outer in around_second), None)
    if type(choice) is ast.If:
        branches = [choice.body, choice.orelse]
    elif type(choice) is ast.Match:
        branches = [case.body for case in choice.cases]
    else:
        return False
    return sum(is_within(first, branch) or is_within(second, branch) for branch in branches) == 2


def fresh_name(wanted: str, at: ast.AST) -> str:
    """A name for a new variable near `at` that hides nothing and is not hidden."""
    module, scope = module_of(at), scope_of(at)
    name, number = wanted, 1
    while bindings(name, at) or any(is_within(namesake, scope) for namesake in module.names.get(name, ())):
        number += 1
        name = f"{wanted}_{number}"
    return name
