"""The calls that run a function, and which argument goes to which parameter."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from mcp_migrate.model.module import FunctionNode, last_name, parent
from mcp_migrate.model.nodes import FUNCTIONS, Callable, argument, call_of, call_taking, function_of, positionals

if TYPE_CHECKING:
    from mcp_migrate.model.model import Model

FORWARDERS = {"partial", "run", "run_sync", "to_thread", "start_soon", "start", "submit", "call_soon", "call"}
"""These call their first argument with the rest of their own."""


class Invocation(NamedTuple):
    call: ast.Call
    shift: int
    """A parameter's position plus this is its argument's position."""

    def argument(self, name: str, position: int) -> ast.expr | None:
        return argument(self.call, name, position + self.shift)

    def argument_for(self, function: Callable, parameter: ast.arg) -> ast.expr | None:
        positional = [*function.args.posonlyargs, *function.args.args]
        position = positional.index(parameter) + self.shift if parameter in positional else -1
        return argument(self.call, parameter.arg, position if position >= 0 else None)

    def extra(self, function: Callable) -> list[ast.expr]:
        """What goes into the function's `*args`."""
        named = len(function.args.posonlyargs) + len(function.args.args)
        return positionals(self.call)[named + self.shift :]


def invocations(model: Model, function: Callable) -> Iterator[Invocation]:
    for reference, is_bound in model.references(function):
        found = invocation_of(reference)
        if found:
            yield Invocation(found.call, found.shift - is_bound)


def invocation_of(callee: ast.expr) -> Invocation | None:
    """The call that calls it, or that hands it to a function such as `start_soon` along with its arguments."""
    if call := call_of(callee):
        return Invocation(call, 0)
    taker = call_taking(callee)
    if taker and taker.args[:1] == [callee] and last_name(taker.func) in FORWARDERS:
        return Invocation(taker, 1)
    return None


def decorated_by(model: Model, decorator: Callable) -> Iterator[FunctionNode]:
    """The functions that it decorates, by its own name or as the result of the function around it."""
    for reference, _ in model.references(decorator):
        factory = function_of(reference) if isinstance(parent(reference), ast.Return) else None
        uses = [made.call for made in invocations(model, factory)] if factory else [reference]
        for use in uses:
            holder = parent(use)
            if isinstance(holder, FUNCTIONS) and use in holder.decorator_list:
                yield holder
