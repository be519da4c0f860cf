"""Tests that patch a module's variable by a name which no rename can follow."""

from __future__ import annotations

import ast

from mcp_migrate.api import Module, Program, call_of, last_name, named_on, onward, parent, remembered, spelt

PATCHERS = ("patch", "object", "setattr")


@remembered
def is_patched_loosely(program: Program, name: str) -> bool:
    tests = [module for module in program.mentioning(name) if module.is_test]
    return any(_is_keyword_of_multiple(module, name) or _is_handed_to_patch(program, module, name) for module in tests)


def _is_keyword_of_multiple(module: Module, name: str) -> bool:
    """`patch.multiple(app, FastMCP=DEFAULT)` hands the name on, as a key or a parameter."""
    calls = filter(None, map(call_of, module.attributes.get("multiple", ())))
    return any(given.arg == name for call in calls for given in call.keywords)


def _is_handed_to_patch(program: Program, module: Module, name: str) -> bool:
    """The bare name, which a helper or a loop makes into a target."""
    texts = [text for text in module.strings.get(name, ()) if not named_on(text)]
    if not texts:
        return False
    patches = [call for call in module.nodes(ast.Call) if last_name(call.func) in PATCHERS]
    computed = [given for call in patches for given in call.args[:2] if not isinstance(given, ast.Constant)]
    if any(name in spelt(program.tracing_flow, given) for given in computed):
        return True
    is_joined = any(isinstance(parent(use), ast.BinOp | ast.FormattedValue) for use in onward(program, *texts))
    return is_joined and bool(computed)
