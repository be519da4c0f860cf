"""The edits that turn a tool's opening question into a parameter, which the SDK asks any client for."""

from __future__ import annotations

import ast
import re
from itertools import chain

from mcp_migrate.api import (
    AddItem,
    Edit,
    InsertBefore,
    Program,
    Remove,
    RemoveItem,
    argument,
    assigned_targets,
    bindings,
    copy,
    default_of,
    fresh_name,
    function_of,
    imported,
    indented,
    is_within,
    last_name,
    own_nodes,
    parameters,
    parent,
    span,
    starts_at,
    statement_of,
    unpacked,
    uses,
    walk,
)

from ..usage.handlers import context_parameter, only_the_server_calls, registrations_of
from ..usage.linting import is_enabled
from ..usage.questions import questions
from ..usage.syntax import has_alias
from .rounds import helper_for
from .ways import entries_reaching, reached_by
from .writes import is_local, root_of

MCPSERVER = "mcp.server.mcpserver"
RENAMED_BY_SDK = {"construct", "copy", "dict", "json", "schema", "validate"}
"""Parameters that clash with members of a pydantic model."""


def ask_by_resolver(program: Program, question: ast.Call) -> list[Edit]:
    """Nothing unless the tool opens with `answer = await question`, after at most working out its text."""
    tool, statement = function_of(question), statement_of(question)
    if not isinstance(tool, ast.AsyncFunctionDef) or not _may_gain_parameter(program, tool, question):
        return []
    awaited = parent(question)
    targets = assigned_targets(awaited) if isinstance(awaited, ast.Await) else []
    if statement not in tool.body[:-1] or len(targets) != 1 or not isinstance(targets[0], ast.Name):
        return []
    answer = targets[0].id
    first = 1 if ast.get_docstring(tool) else 0
    opening = tool.body[first : tool.body.index(statement)]
    arguments = [*question.args, *(given for given in question.keywords if given.arg != "related_request_id")]
    moved: list[ast.AST] = [*opening, *arguments]
    if len(bindings(answer, statement)) > 1 or not all(_is_only_for(line, moved) for line in opening):
        return []
    needed = [parameter for parameter in parameters(tool) if _is_used_in(parameter, moved)]
    request = _request(program, question, tool)
    if not request or _has_comment(opening, statement):
        return []
    if not all(_is_plain_argument(tool, parameter) for parameter in needed):
        return []

    marker, marker_type, answer_type = request
    name = fresh_name(f"ask_{tool.name.lstrip('_')}", tool)
    keyword = "async def" if _reads_variables(program, moved) else "def"
    head = f"{keyword} {name}({', '.join(map(_declared, needed))}) -> {marker_type}:\n"
    body = [*map(copy, opening), f"return {marker}({', '.join(map(copy, arguments))})"]
    annotation = f"{imported('typing', 'Annotated')}[{answer_type}, {imported(MCPSERVER, 'Resolve')}({name})]"
    optional = next((parameter for parameter in tool.args.args if default_of(tool, parameter)), None)
    edits: list[Edit] = [
        InsertBefore(tool, head + indented("\n".join(body)) + "\n\n"),
        AddItem(tool, f"{answer}: {annotation}", before=optional),
        *map(Remove, [*opening, statement]),
    ]
    context = context_parameter(program, tool)
    if context and all(is_within(use, statement) for use in uses(context.arg, context)):
        edits.append(RemoveItem(context))
    return edits


def _is_used_in(parameter: ast.arg, code: list[ast.AST]) -> bool:
    return any(is_within(use, code) for use in uses(parameter.arg, parameter))


def _declared(parameter: ast.arg) -> str:
    return f"{parameter.arg}: {copy(parameter.annotation)}" if parameter.annotation else parameter.arg


def _may_gain_parameter(program: Program, tool: ast.AsyncFunctionDef, question: ast.Call) -> bool:
    """The SDK reads the annotation in the module's scope, and a call has one way of asking."""
    if not isinstance(parent(tool), ast.Module) or not only_the_server_calls(program, tool) or unpacked(question):
        return False
    if tool.args.vararg or tool.args.kwarg or tool.args.posonlyargs:
        return False
    if any(handler.kind != "tool" for handler in registrations_of(program)[tool]):
        return False
    if any(entry.function is not tool for entry in entries_reaching(program, question)):
        return False
    if any(other is not question and function_of(other) in reached_by(program, tool) for other in questions(program)):
        return False
    if any(module.is_test for module in program.mentioning(last_name(question.func))):
        return False
    awaits = [node for node in own_nodes(tool) if isinstance(node, ast.Await)]
    return len(awaits) > 1 or not is_enabled(program, tool, "RUF029")


def _is_only_for(statement: ast.stmt, moved: list[ast.AST]) -> bool:
    """Whether it sets a variable that nothing but the question needs."""
    if not isinstance(statement, ast.Assign) or len(statement.targets) > 1:
        return False
    target = statement.targets[0]
    if not isinstance(target, ast.Name) or len(bindings(target.id, target)) > 1:
        return False
    return all(is_within(use, moved) for use in uses(target.id, target))


def _has_comment(opening: list[ast.stmt], statement: ast.stmt) -> bool:
    """A comment would stay behind, and explain nothing."""
    file, start, _ = span([*opening, statement][0])
    text = file.text[file.line_start(file.line_start(start) - 1) : file.line_end(span(statement).end)]
    return bool(re.search(r"(^|\s)# ", text))


def _is_plain_argument(tool: ast.AsyncFunctionDef, parameter: ast.arg) -> bool:
    """A resolver gets an argument by its name on the wire."""
    if any(code and has_alias(code) for code in (parameter.annotation, default_of(tool, parameter))):
        return False
    return not parameter.arg.startswith("model_") and parameter.arg not in RENAMED_BY_SDK


def _request(program: Program, question: ast.Call, tool: ast.AsyncFunctionDef) -> tuple[str, str, str] | None:
    """The class that a resolver returns for this question, its annotation, and that of the answer."""
    kind = helper_for(program, question)
    if kind == "ask_model":
        sample = imported(MCPSERVER, "Sample")
        return sample, sample, imported("mcp.types", "CreateMessageResult")
    if kind == "ask_roots":
        list_roots = imported(MCPSERVER, "ListRoots")
        return list_roots, list_roots, imported("mcp.types", "ListRootsResult")
    schema = argument(question, "schema", 1) if kind == "ask_user" else None
    if not schema or not _is_class_above(program, schema, tool):
        return None
    elicit = imported(MCPSERVER, "Elicit")
    return elicit, f"{elicit}[{copy(schema)}]", f"{imported(MCPSERVER, 'ElicitationResult')}[{copy(schema)}]"


def _is_class_above(program: Program, schema: ast.expr, tool: ast.AsyncFunctionDef) -> bool:
    root = root_of(schema)
    definitions = program.definitions(schema)
    if not isinstance(root, ast.Name) or len(definitions) != 1 or not isinstance(definitions[0], ast.ClassDef):
        return False
    return all(starts_at(binding) < starts_at(tool) for binding in bindings(root.id, root))


def _reads_variables(program: Program, moved: list[ast.AST]) -> bool:
    """Whether it has to stay on the event loop. The SDK sends a `def` resolver to a thread."""
    for node in chain.from_iterable(map(walk, moved)):
        if isinstance(node, ast.Await):
            return True
        if not isinstance(node, ast.Name) or is_local(node):
            continue
        if any(not isinstance(binding, ast.ClassDef | ast.alias) for binding in program.definitions(node)):
            return True
    return False
