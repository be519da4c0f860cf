"""The edits that turn a tool's opening question into a parameter, which the SDK asks any client for."""

from __future__ import annotations

import ast
import re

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
    body_of,
    copy,
    default_of,
    fresh_name,
    function_of,
    imported,
    indented,
    is_within,
    last_name,
    parameters,
    parent,
    span,
    starts_at,
    statement_of,
    unpacked,
    uses,
)

from ..usage.handlers import context_parameter, only_the_server_calls, registrations_of
from ..usage.questions import questions
from .linting import is_enabled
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
    opening = tool.body[bool(ast.get_docstring(tool)) : tool.body.index(statement)]
    arguments = [*question.args, *(each for each in question.keywords if each.arg != "related_request_id")]
    moved: list[ast.AST] = [*opening, *arguments]
    if len(bindings(answer, statement)) > 1 or not all(_is_only_for(each, moved) for each in opening):
        return []
    needed = [each for each in parameters(tool) if any(is_within(use, moved) for use in uses(each.arg, each))]
    request = _request(program, question, tool)
    if not request or not all(_is_plain_argument(tool, each) for each in needed) or _has_comment(opening, statement):
        return []
    marker, marker_type, answer_type = request
    name = fresh_name(f"ask_{tool.name.lstrip('_')}", tool)
    signature = ", ".join(f"{each.arg}: {copy(each.annotation)}" if each.annotation else each.arg for each in needed)
    lines = [*map(copy, opening), f"return {marker}({', '.join(map(copy, arguments))})"]
    keyword = "async def" if _reads_variables(program, moved) else "def"
    resolver = f"{keyword} {name}({signature}) -> {marker_type}:\n" + indented("\n".join(lines))
    annotation = f"{imported('typing', 'Annotated')}[{answer_type}, {imported(MCPSERVER, 'Resolve')}({name})]"
    optional = next((each for each in tool.args.args if default_of(tool, each)), None)
    edits: list[Edit] = [
        InsertBefore(tool, resolver + "\n\n"),
        AddItem(tool, f"{answer}: {annotation}", before=optional),
    ]
    edits += [Remove(each) for each in (*opening, statement)]
    context = context_parameter(program, tool)
    if context and all(is_within(each, statement) for each in uses(context.arg, context)):
        edits.append(RemoveItem(context))
    return edits


def _may_gain_parameter(program: Program, tool: ast.AsyncFunctionDef, question: ast.Call) -> bool:
    """The SDK reads the annotation in the module's scope, and a call has one way of asking."""
    if not isinstance(parent(tool), ast.Module) or not only_the_server_calls(program, tool) or unpacked(question):
        return False
    if tool.args.vararg or tool.args.kwarg or tool.args.posonlyargs:
        return False
    if any(each.kind != "tool" for each in registrations_of(program)[tool]):
        return False
    if any(each.function is not tool for each in entries_reaching(program, question)):
        return False
    if any(each is not question and function_of(each) in reached_by(program, tool) for each in questions(program)):
        return False
    if any(each.is_test for each in program.mentioning(last_name(question.func))):
        return False
    awaits = [each for each in body_of(program, tool) if isinstance(each, ast.Await)]
    return len(awaits) > 1 or not is_enabled(program, tool, "RUF029")


def _is_only_for(statement: ast.stmt, moved: list[ast.AST]) -> bool:
    """Whether it sets a variable that nothing but the question needs."""
    if not isinstance(statement, ast.Assign) or len(statement.targets) > 1:
        return False
    target = statement.targets[0]
    if not isinstance(target, ast.Name) or len(bindings(target.id, target)) > 1:
        return False
    return all(is_within(each, moved) for each in uses(target.id, target))


def _has_comment(opening: list[ast.stmt], statement: ast.stmt) -> bool:
    """A comment would stay behind, and explain nothing."""
    file, start, _ = span([*opening, statement][0])
    text = file.text[file.line_start(file.line_start(start) - 1) : file.line_end(span(statement).end)]
    return bool(re.search(r"(^|\s)# ", text))


def _is_plain_argument(tool: ast.AsyncFunctionDef, parameter: ast.arg) -> bool:
    """A resolver gets an argument by its name on the wire."""
    declared = filter(None, (parameter.annotation, default_of(tool, parameter)))
    has_alias = any(
        isinstance(node, ast.keyword) and "alias" in (node.arg or "") for each in declared for node in ast.walk(each)
    )
    return not has_alias and not parameter.arg.startswith("model_") and parameter.arg not in RENAMED_BY_SDK


def _request(program: Program, question: ast.Call, tool: ast.AsyncFunctionDef) -> tuple[str, str, str] | None:
    """The class that a resolver returns for this question, its annotation, and that of the answer."""
    kind = helper_for(program, question)
    if kind == "ask_model":
        return (
            imported(MCPSERVER, "Sample"),
            imported(MCPSERVER, "Sample"),
            imported("mcp.types", "CreateMessageResult"),
        )
    if kind == "ask_roots":
        return (
            imported(MCPSERVER, "ListRoots"),
            imported(MCPSERVER, "ListRoots"),
            imported("mcp.types", "ListRootsResult"),
        )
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
    return all(starts_at(each) < starts_at(tool) for each in bindings(root.id, root))


def _reads_variables(program: Program, moved: list[ast.AST]) -> bool:
    """Whether it has to stay on the event loop. The SDK sends a `def` resolver to a thread."""
    for node in (each for piece in moved for each in ast.walk(piece)):
        if isinstance(node, ast.Await):
            return True
        if not isinstance(node, ast.Name) or is_local(node):
            continue
        if any(not isinstance(each, ast.ClassDef | ast.alias) for each in program.definitions(node)):
            return True
    return False
