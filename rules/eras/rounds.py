"""The edits that send a question through the helpers, which ask a 2026-07-28 client in rounds."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    AddItem,
    Callable,
    Class,
    Display,
    Edit,
    InsertAfter,
    Program,
    Replace,
    ReplaceText,
    Span,
    argument,
    block_of,
    caught_classes,
    copy,
    handlers_around,
    keyword,
    last_name,
    nodes_in,
    own_nodes,
    remembered,
    span,
)

from .. import sdk
from ..templates import template
from ..usage.questions import questions
from .entries import variable_of
from .ways import entries_reaching, points_to

PARAMETERS = {
    "ask_user": ("message", "schema"),
    "ask_form": ("message", "requested_schema", "related_request_id"),
    "ask_model": ("messages",),
    "ask_roots": (),
}
HELPERS = {"elicit": "ask_form", "elicit_form": "ask_form", "create_message": "ask_model", "list_roots": "ask_roots"}


def helper_for(program: Program, question: ast.Call) -> str:
    """Empty for the requests that have none: pings, URLs to visit, and sampling with tools."""
    method = question.func
    if not isinstance(method, ast.Attribute) or keyword(question, "tools") or keyword(question, "tool_choice"):
        return ""
    if program.is_instance(method.value, sdk.CONTEXT):
        return "ask_user" if method.attr == "elicit" else ""
    if method.attr == "elicit" and program.has_unknown_receiver(method):
        return _by_schema(program, argument(question, "schema", 1) or argument(question, "requested_schema"))
    return HELPERS.get(method.attr, "")


def _by_schema(program: Program, schema: ast.expr | None) -> str:
    """A `Context` takes a class, and a session a dict."""
    values = program.values(schema) if schema else ()
    if values and all(isinstance(value, Class) for value in values):
        return "ask_user"
    return "ask_form" if values and all(isinstance(value, Display) for value in values) else ""


def ask_in_rounds(program: Program, question: ast.Call) -> list[Edit]:
    """Nothing if a server that gets here is out of sight, or is not kept where a statement can follow."""
    assert isinstance(question.func, ast.Attribute)
    name = helper_for(program, question)
    entries = entries_reaching(program, question)
    if not name or not all(entry.servers for entry in entries):
        return []
    definition = "ask_related_form" if name == "ask_form" and _relates_forms(program) else name
    helper = template("asking").helper(definition, **_direct_call(program, name))
    first = next(iter((*question.args, *question.keywords)), None)
    edits: list[Edit] = [Replace(question.func, helper), AddItem(question, copy(question.func.value), before=first)]
    for server in dict.fromkeys(server for entry in entries for server in entry.servers):
        installing = _install(program, server)
        if installing is None:
            return []
        edits += installing
    return edits + _narrowed_fallbacks(program, question)


def _relates_forms(program: Program) -> bool:
    calls = [call for call in questions(program) if helper_for(program, call) == "ask_form"]
    return any(argument(call, "related_request_id", 2) for call in calls)


@remembered
def _direct_call(program: Program, name: str) -> dict[str, str]:
    """The helper's call for a 2025 client, spelt as the project's own are."""
    calls = [call for call in questions(program) if helper_for(program, call) == name]
    positional = len(calls[0].args)
    wanted = PARAMETERS[name]
    if name == "ask_form" and not _relates_forms(program):
        wanted = wanted[:2]
    by_keyword = [f"{parameter}={parameter}" for parameter in wanted[positional:]]
    arguments = ", ".join([*wanted[:positional], *by_keyword])
    if name == "ask_user":
        return {"ELICIT": f"ctx.elicit({arguments})"}
    if name == "ask_form":
        return {"ELICIT_FORM": f"session.{last_name(calls[0].func)}({arguments})"}
    if name == "ask_model":
        return {"CREATE_MESSAGE": f"session.create_message({arguments}, **options)"}
    return {}


def _install(program: Program, server: ast.Call) -> list[Edit] | None:
    middleware = template("asking").helper("ask_in_rounds")
    kept = variable_of(server)
    given = keyword(server, "middleware")
    if given and _ends_rounds(program, given):
        return []
    if kept:
        statement, variable = kept
        calls = (line for line in block_of(statement) if isinstance(line, ast.Expr))
        on_server = f"{ast.unparse(variable)}."
        if any(_ends_rounds(program, call) and ast.unparse(call).startswith(on_server) for call in calls):
            return []
        return [InsertAfter(statement, f"{copy(variable)}.middleware.append({middleware})")]
    if sdk.SERVER not in program.symbols(server.func):
        return None
    if given:
        return [Replace(given.value, f"[*{copy(given.value)}, {middleware}]")]
    return [AddItem(server, f"middleware=[{middleware}]")]


def _ends_rounds(program: Program, code: ast.AST) -> bool:
    """Whether it names middleware that catches an exception which is no `Exception`."""
    names = nodes_in(code, ast.Name)
    return any(_catches_own_signal(program, function) for name in names for function in program.functions(name))


def _catches_own_signal(program: Program, function: Callable) -> bool:
    for handler in own_nodes(function):
        if not isinstance(handler, ast.ExceptHandler):
            continue
        for cls in caught_classes(program, handler):
            if isinstance(cls, ast.ClassDef) and "BaseException" in map(last_name, cls.bases):
                return True
    return False


def _narrowed_fallbacks(program: Program, question: ast.Call) -> list[Edit]:
    """A bare `except` would take the end of a round for a client that cannot be asked."""
    edits: list[Edit] = []
    for point in points_to(program, question):
        for handler in handlers_around(point):
            if handler.type is None:
                file, start, _ = span(handler)
                edits.append(ReplaceText(Span(file, start, start + len("except")), "except Exception"))
            elif last_name(handler.type) == "BaseException":
                edits.append(Replace(handler.type, "Exception"))
    return edits
