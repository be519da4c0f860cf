"""Parts of the SDK that code names in pieces, as instrumentation does with what it wraps."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from itertools import takewhile

from mcp_migrate.api import (
    Edit,
    Finding,
    Program,
    Rename,
    argument,
    item_of,
    module_of,
    parent,
    regex,
    rule,
    spelt,
    string_of,
)

from .. import sdk
from ..sdk.destinations import destination, on_v2
from ..usage.references import references

DOTTED = regex(r"\w+(\.\w+)*")
IMPORTERS = ("importlib.import_module", "importlib.util.find_spec")
ENTRY_POINT = regex(r"(mcp[\w.]*):(\w+(?:\.\w+)*)")


@rule(
    "named-in-pieces",
    before='import mcp\n\nTRACED = ("mcp.server.fastmcp", "FastMCP", "call_tool")',
    after='TRACED = ("mcp.server.mcpserver", "MCPServer", "call_tool")',
)
def named_in_pieces(program: Program) -> Iterator[Finding]:
    """A module, a class and a method that are given as separate strings, or as `module:name`, have to exist on v2.

    Code that patches by such a table usually carries on when a target is missing, so tracing or a guard is
    silently off. The same goes for a module whose name is put together for `importlib`.
    """
    for module, names, texts in (*_side_by_side(program), *_entry_points(program)):
        if module_of(texts[0]).has_word("mcpserver") and module_of(texts[0]).has_word("fastmcp", "FastMCP"):
            continue  # The table serves both majors.
        if sdk.exists(sdk.v1(), f"{module}.{names[0]}"):
            yield from _check(module, names, texts)
    for call, path in _built_imports(program):
        if (to := destination(path)) and not program.strings(path) and not module_of(call).has_word("mcpserver"):
            yield Finding(call, f"`{path}` does not exist on v2.", f"Write `{to.path}`." if to.path else to.advice)


def _built_imports(program: Program) -> Iterator[tuple[ast.Call, str]]:
    """The modules of the SDK that an import by name is seen to put together."""
    for importer in IMPORTERS:
        for call in program.calls_to(importer):
            name, package = argument(call, "name", 0), argument(call, "package", 1)
            paths = _spellings(program, name)
            paths |= {base + path for base in _spellings(program, package) for path in paths if path.startswith(".")}
            yield from ((call, path) for path in sorted(paths) if sdk.v1().is_module(path))


def _spellings(program: Program, text: ast.expr | None) -> set[str]:
    if isinstance(text, ast.BinOp):
        return {start + end for start in _spellings(program, text.left) for end in _spellings(program, text.right)}
    return spelt(program.tracing_flow, text) if text else set()


def _side_by_side(program: Program) -> Iterator[tuple[str, list[str], list[ast.Constant]]]:
    for node, path in references(program):
        if not isinstance(node, ast.Constant) or node.value != path or not sdk.v1().is_module(path):
            continue
        following = list(takewhile(_is_name, _items_after(node)))
        texts = [text for text in following if isinstance(text, ast.Constant)]
        if texts:
            yield path, ".".join(str(text.value) for text in texts).split("."), [node, *texts]


def _is_name(node: ast.expr) -> bool:
    return bool(DOTTED.fullmatch(string_of(node) or ""))


def _items_after(text: ast.Constant) -> list[ast.expr]:
    holder = parent(item_of(text))
    items: list[ast.expr] = []
    if isinstance(holder, ast.Tuple | ast.List):
        items = holder.elts
    elif isinstance(holder, ast.Call):
        items = [*holder.args, *(given.value for given in holder.keywords)]
    elif isinstance(holder, ast.Dict):
        items = holder.values
    return items[items.index(text) + 1 :] if text in items else []


def _entry_points(program: Program) -> Iterator[tuple[str, list[str], list[ast.Constant]]]:
    for module in program.mentioning(sdk.PACKAGE):
        if not re.search(r"""mcp(?<=["']mcp)\.[\w.]+:\w""", module.file.text):
            continue
        for value, texts in module.strings.items():
            found = ENTRY_POINT.fullmatch(value)
            if found and sdk.v1().is_module(found[1]):
                yield from ((found[1], found[2].split("."), [text, text]) for text in texts)


def _check(module: str, names: list[str], texts: list[ast.Constant]) -> Iterator[Finding]:
    """`texts` start with the strings that hold the module and the first name."""
    path = f"{module}.{names[0]}"
    to = destination(path)
    if to and to.path:
        edits = list(_moved(module, names[0], to.path, texts))
        if edits:
            yield Finding(texts[1], f"`{path}` does not exist on v2.", f"Write `{to.path}`.", edits)
    elif to:
        yield Finding(texts[1], f"`{path}` does not exist on v2.", to.advice or "Name its successor.")
        return
    cls = sdk.v1().export(module, names[0]) or path
    if names[1:] and sdk.v1().has_member(cls, names[1]) and not sdk.v2().has_member(cls, names[1]):
        advice = "Wrap a public method, or use `middleware`."
        yield Finding(texts[-1], f"`{names[0]}.{names[1]}` does not exist on v2.", advice)


def _moved(module: str, name: str, new_path: str, texts: list[ast.Constant]) -> Iterator[Edit]:
    new_module, _, new_name = new_path.rpartition(".")
    has_own_finding = texts[0] is not texts[1] and new_module == on_v2(f"{module}.x").removesuffix(".x")
    if new_module != module and not has_own_finding:
        yield Rename(texts[0], module, new_module)
    if new_name != name:
        yield Rename(texts[1], name, new_name)
