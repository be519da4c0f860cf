"""Which code's errors an exception class is matched against."""

from __future__ import annotations

import ast
import sys
from collections import abc
from collections.abc import Iterator
from typing import NamedTuple

from mcp_migrate.api import (
    FUNCTIONS,
    Callable,
    Program,
    ancestors,
    assigned_targets,
    call_of,
    call_taking,
    callees,
    enclosing,
    informative,
    is_load,
    is_super,
    is_vague,
    is_within,
    last_name,
    module_of,
    occurrences,
    own_nodes,
    parent,
    reaching,
    remembered,
    statement_of,
    sure_callees,
    walk,
    wrappers,
)

from .swallowing import ends_all_errors

CARRY_STATE = ("mcp", "starlette", "fastapi", "aiohttp", "flask", "click", "typer", "streamlit")
"""Libraries on whose objects projects keep their own."""
GUESSING_DEPTH = 2
"""Further from the guarded code, a method that only matches by name would lead anywhere in a large project."""
GROUPS = ast.Tuple | ast.List | ast.Set | ast.BinOp | ast.Starred


@remembered
def guarded_code(program: Program, cls: ast.expr) -> list[ast.AST]:
    """The statements and calls whose errors can meet the class. A whole module stands for a trail that ends in it."""
    return list(dict.fromkeys(_Trail(program, module_of(cls).is_test).from_class(cls)))


def cast_to(cls: ast.AST) -> ast.Call | None:
    """The `cast` in whose type the class stands."""
    inner = cls
    for outer in ancestors(cls):
        if isinstance(outer, ast.Call):
            is_type = last_name(outer.func) == "cast" and len(outer.args) == 2 and outer.args[0] is inner
            return outer if is_type else None
        inner = outer
    return None


class Part(NamedTuple):
    """Code that is looked at as one."""

    node: ast.AST
    is_called: bool
    """If so, it is a function, and those that it only defines are left out."""

    @property
    def nodes(self) -> list[ast.AST]:
        return own_nodes(self.node) if self.is_called and isinstance(self.node, Callable) else walk(self.node)


PartTest = abc.Callable[[Program, Part], bool]


def runs(program: Program, code: ast.AST, test: PartTest, surely: bool = False) -> bool:
    """Whether it, or a function that it reaches, passes the test. The product reaches no test's doubles."""
    in_test = module_of(code).is_test
    answers = _sure_answers(program, test, in_test)
    start = Part(code, is_called=False)
    ways: dict[Part, tuple[Part, ...]] = {start: (start,)}
    pending = [start]
    for part in pending:
        way = ways[part]
        guesses = not surely and len(way) <= GUESSING_DEPTH + 1
        if answers.get(part) is False and not guesses:
            continue
        if answers.get(part) or test(program, part):
            answers.update(dict.fromkeys(way if surely else way[GUESSING_DEPTH + 1 :], True))
            return True
        for called in _called_in(program, part, not guesses):
            if called not in ways and (in_test or not module_of(called.node).is_test):
                ways[called] = (*way, called)
                pending.append(called)
    answers.update(dict.fromkeys(pending, False))
    return False


@remembered
def exposed(program: Program, part: Part) -> list[ast.AST]:
    """Its nodes, less those whose errors end in an `except` of its own."""
    nodes = part.nodes
    handlers = [node for node in nodes if type(node) is ast.ExceptHandler]
    hidden: set[ast.AST] = set()
    for handler in handlers:
        if ends_all_errors(program, handler):
            hidden.update(node for statement in getattr(parent(handler), "body", ()) for node in _run_by(statement))
    return [node for node in nodes if node not in hidden] if hidden else nodes


def _run_by(node: ast.AST) -> Iterator[ast.AST]:
    """The functions that it defines may be called after it."""
    if not isinstance(node, Callable):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from _run_by(child)


@remembered
def _sure_answers(program: Program, test: PartTest, in_test: bool) -> dict[Part, bool]:
    """What `runs` has found so far, where nothing is guessed. Most searches go through the same functions."""
    return {}


@remembered
def _called_in(program: Program, part: Part, surely: bool) -> list[Part]:
    """The functions that it calls, with their decorators' wrappers."""
    steps = (node for node in exposed(program, part) if type(node) is ast.Call or type(node) is ast.Attribute)
    functions = dict.fromkeys(function for step in steps for function in _called(program, step, surely))
    layers = (layer for function in functions for layer in (function, *wrappers(program, function)))
    return [Part(layer, is_called=True) for layer in layers]


def _called(program: Program, node: ast.AST, surely: bool) -> list[Callable]:
    found = sure_callees(program, node) if surely else callees(program, node)
    if not found or not isinstance(node, ast.Call):
        return found
    if isinstance(node.func, ast.Attribute) and _only_shares_a_name(program, node.func):
        return []
    # An attribute that is passed on, such as `timeout.connect`, is seldom a callback.
    given = [*node.args, *(named.value for named in node.keywords)]
    guessed = {last_name(value) for value in given if isinstance(value, ast.Attribute) and program.is_unknown(value)}
    return [function for function in found if getattr(function, "name", "") not in guessed - {last_name(node.func)}]


def _only_shares_a_name(program: Program, method: ast.Attribute) -> bool:
    """A dunder of some unknown object, or a method deep in another library's, as `openai.beta.responses.connect`."""
    holder = method.value
    if method.attr.startswith("__"):
        return not is_super(holder) and any(map(is_vague, program.values(holder)))
    while isinstance(holder, ast.Attribute) and program.is_unknown(holder):
        holder = holder.value
    classes = [getattr(value, "cls", None) for value in informative(program.values(holder))]
    return holder is not method.value and bool(classes) and all(map(_is_third_party, classes))


def _is_third_party(cls: object) -> bool:
    return isinstance(cls, str) and cls.partition(".")[0] not in (*sys.stdlib_module_names, *CARRY_STATE)


class _Trail:
    def __init__(self, program: Program, through_tests: bool) -> None:
        self.program, self.through_tests = program, through_tests
        self.seen: set[ast.AST] = set()

    def _is_new(self, node: ast.AST) -> bool:
        if node in self.seen or (module_of(node).is_test and not self.through_tests):
            return False
        self.seen.add(node)
        return True

    def from_class(self, cls: ast.AST) -> Iterator[ast.AST]:
        """Forward, from a class or a group of classes to the tests that use it."""
        holder, call = parent(cls), call_taking(cls)
        if not holder or not self._is_new(cls):
            return
        if cast := cast_to(cls):
            yield from self.from_error(cast.args[1])
        elif isinstance(holder, GROUPS):
            yield from self.from_class(holder)
        elif isinstance(holder, ast.ExceptHandler):
            yield from getattr(parent(holder), "body", ())
        elif isinstance(holder, ast.MatchClass) and (match := enclosing(holder, ast.Match)):
            yield from self.from_error(match.subject)
        elif call:
            yield from self._from_argument(call)
        elif reads := self._reads(cls):
            for read in reads:
                yield from self.from_class(read)
        else:
            yield module_of(cls).tree

    def _reads(self, value: ast.AST) -> list[ast.AST]:
        found: list[ast.AST] = []
        for target in assigned_targets(value):
            if isinstance(target, ast.Name):
                found += occurrences(self.program, target.id, target)
            if isinstance(target, ast.Attribute) or isinstance(parent(statement_of(target)), ast.ClassDef):
                found += self.program.attributes(last_name(target))
        return list(filter(is_load, found))

    def _from_argument(self, call: ast.Call) -> Iterator[ast.AST]:
        name, item = last_name(call.func), parent(call)
        if name in ("isinstance", "issubclass") and call.args:
            yield from self.from_error(call.args[0])
        elif name in ("subgroup", "split"):
            yield from self.from_error(call.func)
        elif name in ("tuple", "frozenset", "cast"):
            yield from self.from_class(call)
        elif isinstance(item, ast.withitem):
            yield from getattr(parent(item), "body", ())
        else:
            yield from self._from_policy(call)

    def _from_policy(self, node: ast.AST) -> Iterator[ast.AST]:
        """A class or a predicate that is handed to a library, such as one that retries."""
        statement = statement_of(node)
        if isinstance(statement, FUNCTIONS) and is_within(node, statement.decorator_list):
            yield from statement.body
            return
        if not isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
            yield statement
        reads = self._reads(statement.value) if isinstance(statement, ast.Assign) else []
        for read in filter(self._is_new, reads):
            yield from self._from_policy(read)
        if not reads:
            yield module_of(node).tree

    def from_error(self, error: ast.AST) -> Iterator[ast.AST]:
        """Backward, from an exception object to where it was caught."""
        for node in walk(error):
            if isinstance(node, ast.Await):
                yield node
            elif isinstance(node, ast.Name) and is_load(node) and not call_of(node):
                for binding in filter(self._is_new, reaching(node)):
                    yield from self._from_binding(binding)

    def _from_binding(self, binding: ast.AST) -> Iterator[ast.AST]:
        if isinstance(binding, ast.ExceptHandler):
            yield from getattr(parent(binding), "body", ())
        elif isinstance(binding, ast.arg):
            yield from self._from_parameter(binding)
        elif isinstance(binding, ast.Name):
            for outer in ancestors(binding):
                if source := getattr(outer, "iter", None) or getattr(outer, "value", None):
                    yield from self.from_error(source)
                    return

    def _from_parameter(self, parameter: ast.arg) -> Iterator[ast.AST]:
        function = next(outer for outer in ancestors(parameter) if isinstance(outer, Callable))
        references = [reference for reference, _ in self.program.references(function)]
        references = [place for place in references if self.through_tests or not module_of(place).is_test]
        if not references or parameter.arg in ("self", "cls"):
            yield module_of(parameter).tree
            return
        for invocation in self.program.invocations(function):
            given = invocation.argument_for(function, parameter)
            if given and self._is_new(given):
                yield from self.from_error(given)
        for reference in references:
            if not call_of(reference):
                yield from self._from_policy(reference)
