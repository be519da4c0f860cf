"""The v2 handler `(ctx, params)`: writing its head, and giving that head to a function of the project."""

from __future__ import annotations

import ast
from typing import NamedTuple

from mcp_migrate.api import (
    FUNCTIONS,
    AddItem,
    Edit,
    FunctionNode,
    InsertBefore,
    Object,
    Program,
    Remove,
    RemoveItem,
    Replace,
    ReplaceText,
    Span,
    ancestors,
    assigned_targets,
    bindings,
    block_of,
    imported,
    is_load,
    is_none,
    module_of,
    occurrences,
    parameters,
    parent,
    regex,
    scope_of,
    span,
    uses,
    walk,
)

from ..usage.common_names import ANY
from ..usage.registrations import Endpoint
from ..usage.syntax import first_statement

CONTEXT_TYPE = f"{imported('mcp.server', 'ServerRequestContext')}[{ANY}]"
ABOUT_OLD_PARAMETERS = regex(r"(?<=:) *# noqa: (?:(?:ANN401|ANN001|ARG001)[, ]*)+(?=[\r\n])")


class Parameter(NamedTuple):
    """A new parameter, and the edits that make the function read it."""

    name: str
    edits: list[Edit]


def type_(name: str) -> str:
    return imported("mcp.types", name)


def head(endpoint: Endpoint, ctx: str, params: str) -> list[str]:
    params_type = type_(endpoint.params)
    if endpoint.params == "PaginatedRequestParams":
        params_type += " | None"
    return [f"{ctx}: {CONTEXT_TYPE}", f"{params}: {params_type}"]


def adding(server: str, endpoint: Endpoint, handler: str) -> str:
    add = "add_notification_handler" if endpoint.name.startswith("notifications/") else "add_request_handler"
    return f'{server}.{add}("{endpoint.name}", {type_(endpoint.params)}, {handler})'


def gap_at(statement: ast.stmt) -> str:
    """The line breaks that ask for the blank lines around a definition there."""
    return "\n\n" if isinstance(parent(statement), ast.Module) else "\n"


def in_loop(statement: ast.AST) -> bool:
    for outer in ancestors(statement):
        if isinstance(outer, FUNCTIONS):
            return False
        if isinstance(outer, ast.For | ast.AsyncFor | ast.While):
            return True
    return False


def has_plain_parameters(function: FunctionNode) -> bool:
    given = function.args
    return not (given.posonlyargs or given.kwonlyargs or given.vararg or given.kwarg)


def new_head(function: FunctionNode, endpoint: Endpoint, ctx: str, params: str) -> list[Edit]:
    edits: list[Edit] = [RemoveItem(old) for old in parameters(function)]
    edits += [AddItem(function, code) for code in head(endpoint, ctx, params)]
    file, start, _ = span(function)
    if comment := ABOUT_OLD_PARAMETERS.search(file.text, start, span(function.body[0]).start):
        edits.append(ReplaceText(Span(file, *comment.span()), ""))
    return edits


def at_the_start(function: FunctionNode, lines: list[str]) -> list[Edit]:
    return [InsertBefore(first_statement(function), "\n".join(lines))] if lines else []


def references_to(program: Program, function: FunctionNode) -> list[ast.AST]:
    """All that may refer to the function. For a global, that is also what the model cannot resolve."""
    name = function.name
    found = [place for place in occurrences(program, name, function) if not isinstance(place, FUNCTIONS)]
    if any(isinstance(outer, FUNCTIONS) for outer in ancestors(function)):
        return found
    for module in program.mentioning(name):
        found += [alias for alias in module.nodes(ast.alias) if alias.name == name]
        found += [access for access in module.attributes.get(name, ()) if not _is_on_an_object(program, access)]
        found += [text for value, texts in module.strings.items() if value.endswith(f".{name}") for text in texts]
        if module is not module_of(function):
            found += module.strings.get(name, ())
    return found


def _is_on_an_object(program: Program, access: ast.Attribute) -> bool:
    """Whether the receiver is known to be no module."""
    holders = [value for value in program.values(access.value) if isinstance(value, Object)]
    return any(isinstance(value.cls, ast.ClassDef) or program.library.owns(value.cls) for value in holders)


def reads_of(parameter: ast.arg) -> list[ast.Name]:
    return uses(parameter.arg, parameter)


def is_rebound(parameter: ast.arg) -> bool:
    return len(bindings(parameter.arg, parameter)) > 1


def free_name(function: FunctionNode, wanted: str, prefix: str = "request") -> str:
    """A name for a new variable that nothing in the function uses."""
    nodes = [node for node in walk(function) if not isinstance(node, ast.keyword)]
    taken = {getattr(node, field, None) for node in nodes for field in ("id", "arg", "name", "asname")}
    candidates = [wanted, f"{prefix}_{wanted}", *(f"{wanted}_{number}" for number in range(2, len(taken) + 2))]
    return next(name for name in candidates if name not in taken)


def parameter_for(function: FunctionNode, wanted: str, reads: list[ast.expr], needed: bool = False) -> Parameter:
    """A parameter that stands for these expressions. It takes over a variable that held nothing else."""
    if not reads and not needed:
        return Parameter(free_name(function, f"_{wanted}"), [])
    for target in [target for read in reads for target in assigned_targets(read)]:
        if not isinstance(target, ast.Name) or scope_of(target) is not function:
            continue
        copies = [parent(binding) or binding for binding in bindings(target.id, target)]
        if all(_only_copies(statement, reads) and scope_of(statement) is function for statement in copies):
            others = [read for read in reads if parent(read) not in copies]
            if all(bindings(target.id, read) == bindings(target.id, target) for read in others):
                return Parameter(target.id, [*map(Remove, copies), *(Replace(read, target.id) for read in others)])
    name = free_name(function, wanted)
    return Parameter(name, [Replace(read, name) for read in reads])


def _only_copies(statement: ast.AST | None, reads: list[ast.expr]) -> bool:
    if not isinstance(statement, ast.Assign) or len(statement.targets) > 1:
        return False
    return statement.value in reads and len(block_of(statement)) > 1


def from_request(function: FunctionNode, endpoint: Endpoint, forwarded: list[ast.expr]) -> Parameter:
    """`params` in place of the whole request, which is rebuilt if more is read. `forwarded` are left to the caller."""
    request = parameters(function)[0]
    reads: list[ast.expr] = []
    for use in reads_of(request):
        holder = parent(use)
        if use in forwarded:
            reads.append(use)
        elif isinstance(holder, ast.Attribute) and holder.attr == "params" and is_load(holder):
            reads.append(_with_guard(holder, request.arg))
        elif not _is_guard(use, request.arg):
            break
    else:
        if not is_rebound(request):
            return parameter_for(function, "params", reads)
    name = free_name(function, "params")
    edits = at_the_start(function, [f"{request.arg} = {type_(endpoint.request)}(params={name})"])
    return Parameter(name, edits + [Replace(use, f"{request.arg}.params") for use in forwarded])


def _with_guard(read: ast.expr, request: str) -> ast.expr:
    """All of `request.params if request else None`, since v1 could list tools without a request."""
    choice = parent(read)
    if not isinstance(choice, ast.IfExp) or choice.body is not read or not is_none(choice.orelse):
        return read
    return choice if ast.unparse(choice.test) in (request, f"{request} is not None") else read


def _is_guard(use: ast.expr, request: str) -> bool:
    choice = next((outer for outer in ancestors(use) if isinstance(outer, ast.IfExp)), None)
    if choice is None or ast.unparse(choice.body) != f"{request}.params":
        return False
    return _with_guard(choice.body, request) is choice
