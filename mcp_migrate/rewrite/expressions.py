"""Applying the edits that lie within one statement or header to libcst's tree of it."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import libcst as cst

from mcp_migrate.edits import AddDecorator, AddItem, MakeAsync, NodeEdit, Remove, RemoveItem, Rename, Replace
from mcp_migrate.model.module import ancestors, parent
from mcp_migrate.rewrite import definitions
from mcp_migrate.rewrite.brackets import bare, put_list, take_list
from mcp_migrate.rewrite.counterparts import follow, is_keyword_argument, route_to, with_part
from mcp_migrate.rewrite.fragments import Fragment, Items
from mcp_migrate.rewrite.job import PLACEHOLDER
from mcp_migrate.rewrite.lists import Item, ItemList, Layout
from mcp_migrate.rewrite.pieces import PIECES
from mcp_migrate.rewrite.precedence import parenthesised
from mcp_migrate.rewrite.renames import renamed
from mcp_migrate.rewrite.splice import Clash
from mcp_migrate.text.patterns import regex

NEVER_EXPRESSIONS = (ast.keyword, ast.alias, ast.withitem, ast.Starred)
SEQUENCES = (ast.Call, ast.List, ast.Set, ast.Tuple)
AS_KEYWORD = regex(r"\w+=(?!=)")


class ExpressionRewriter:
    """Only the nodes on the way to an edit are rebuilt. All else is libcst's own, and so keeps its bytes."""

    def __init__(
        self,
        fragment: Callable[[str, ast.AST], Fragment],
        layout: Callable[[ast.AST], Layout],
        copies: dict[str, ast.AST],
    ) -> None:
        self._fragment, self._layout = fragment, layout
        self._edits: dict[ast.AST, list[Any]] = defaultdict(list)
        self._edited_children: dict[ast.AST, dict[ast.AST, None]] = defaultdict(dict)
        self._active: set[Replace] = set()
        self._placeholders = {node: name for name, node in copies.items()}

    def add(self, edit: NodeEdit) -> ast.AST:
        """Returns the statement or clause that it changes."""
        node = _subject_of(edit)
        self._edits[node].append(edit)
        while not isinstance(node, PIECES):
            holder = parent(node)
            assert holder
            self._edited_children[holder][node] = None
            node = holder
        return node

    def is_being_replaced(self, node: ast.AST) -> bool:
        return any(edit in self._active for edit in self._of_kind(node, Replace))

    def rewritten(self, node: ast.AST, counterpart: Any) -> Any:
        replacement = self._next_replacement(node)
        if replacement:
            self._active.add(replacement)
            try:
                return self._replaced(replacement, counterpart)
            finally:
                self._active.remove(replacement)
        return self._rebuilt(node, counterpart)

    def _of_kind(self, node: ast.AST, kind: Any) -> list[Any]:
        return [edit for edit in self._edits.get(node, ()) if isinstance(edit, kind)]

    def _next_replacement(self, node: ast.AST) -> Replace | None:
        """The outermost that is not under way. The others apply where it copies the node."""
        waiting: list[Replace] = [edit for edit in self._of_kind(node, Replace) if edit not in self._active]
        if len(waiting) < 2:
            return waiting[0] if waiting else None
        final = [edit for edit in waiting if self._placeholders.get(node) not in PLACEHOLDER.findall(edit.code)]
        if len(final) > 1 and not any(edit.overrides for edit in final):
            raise Clash(f"two edits replace the same code at line {getattr(node, 'lineno', '?')}")
        return max(waiting, key=lambda edit: (edit.overrides, bool(AS_KEYWORD.match(edit.code)), edit not in final))

    def _replaced(self, edit: Replace, old: Any) -> Any:
        node, holder = edit.node, parent(edit.node)
        fragment = self._fragment(edit.code, node)
        if isinstance(node, ast.arg):
            (new,) = fragment.items(list(ancestors(node))[1])
            return old.with_changes(name=new.name, annotation=new.annotation, default=new.default or old.default)
        if isinstance(node, ast.pattern):
            case = fragment.case()
            return case if case.guard else case.pattern
        assert holder
        if isinstance(node, NEVER_EXPRESSIONS):
            return Items(fragment.items(holder))
        is_item = isinstance(holder, SEQUENCES) and node is not getattr(holder, "func", None)
        if not is_item or fragment.code.isidentifier():
            return _in_parentheses_of(old, fragment.expression())
        first, *rest = fragment.items(holder)
        is_starred = isinstance(first, cst.StarredElement) or (isinstance(first, cst.Arg) and first.star)
        if rest or is_starred:
            return Items([first, *rest])
        value = _in_parentheses_of(old, first.value)
        return Items([first.with_changes(value=value)]) if getattr(first, "keyword", None) else value

    def _rebuilt(self, node: ast.AST, counterpart: Any) -> Any:
        original = counterpart
        leaving = {edit.node for edit in self._of_kind(node, RemoveItem | Remove)}
        new_items: dict[ast.AST, Items] = {}
        for child in self._edited_children.get(node, ()):
            if child in leaving:
                continue
            route = route_to(child, node, original)
            part = self.rewritten(child, follow(counterpart, route))
            if isinstance(part, Items):
                new_items[child] = part
            elif isinstance(part, cst.MatchCase):
                counterpart = definitions.with_guarded_pattern(counterpart, part)
            else:
                is_outermost = isinstance(node, (*PIECES, ast.withitem))
                counterpart = with_part(counterpart, route, _in_one_piece(part) if is_outermost else part)
        if renames := self._of_kind(node, Rename):
            counterpart = renamed(counterpart, renames)
        if new_items or self._of_kind(node, AddItem | RemoveItem):
            counterpart = self._with_list_edited(node, counterpart, new_items)
        return self._with_definition_edited(node, counterpart)

    def _with_list_edited(self, node: ast.AST, counterpart: Any, new_items: dict[ast.AST, Items]) -> Any:
        found, layout = take_list(counterpart), self._layout(node)
        item_for = _items_by_node(node, found)
        for child, (nodes,) in new_items.items():
            *earlier, last = nodes
            item = item_for[child]
            for each in earlier:
                found.add(Item(bare(each)), item, layout)
            item.node = last.with_changes(comma=item.node.comma)
        for addition in self._of_kind(node, AddItem):
            for each in self._fragment(addition.code, node).items(node):
                before = item_for[addition.before] if addition.before else _first_that_must_follow(each, found)
                found.add(Item(each), before, layout, addition.comment)
        removals = {edit.node: edit for edit in self._of_kind(node, RemoveItem)}
        for child, removal in removals.items():
            found.remove(item_for[child], keep_comment=not removal.comment_moved)
        return put_list(counterpart, found)

    def _with_definition_edited(self, node: ast.AST, counterpart: Any) -> Any:
        if removals := self._of_kind(node, Remove):
            decorators = getattr(node, "decorator_list", [])
            counterpart = definitions.without_decorators(
                counterpart, {decorators.index(each.node) for each in removals}
            )
        for addition in self._of_kind(node, AddDecorator):
            counterpart = definitions.with_decorator(counterpart, self._fragment(addition.code, node).expression())
        if self._of_kind(node, MakeAsync):
            counterpart = counterpart.with_changes(asynchronous=cst.Asynchronous())
        return counterpart


def _subject_of(edit: NodeEdit) -> ast.AST:
    """The node whose counterpart the edit changes."""
    holder = parent(edit.node)
    if isinstance(edit, RemoveItem | Remove):
        subject = parent(holder) if isinstance(holder, ast.arguments) else holder
    elif isinstance(edit.node, ast.Constant) and isinstance(holder, ast.JoinedStr):
        subject = holder
    else:
        subject = edit.node
    assert subject
    return subject


def _items_by_node(node: ast.AST, found: ItemList) -> dict[ast.AST, Item]:
    items = found.items
    children: list[Any]
    if isinstance(node, ast.Dict):
        by_key = {key: item for key, item in zip(node.keys, items, strict=True) if key}
        return {**by_key, **dict(zip(node.values, items, strict=True))}  # type: ignore[dict-item]
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        given = node.args
        children = [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]
        children = [child for child in children if child]
        items = [item for item in items if isinstance(item.node, cst.Param)]
    elif isinstance(node, ast.Call | ast.ClassDef):
        children = [*(node.args if isinstance(node, ast.Call) else node.bases), *node.keywords]
        items = sorted(items, key=lambda item: is_keyword_argument(item.node))
    else:
        children = next(getattr(node, field) for field in ("elts", "names", "items") if hasattr(node, field))
    return dict(zip(children, items, strict=True))


def _first_that_must_follow(new: Any, found: ItemList) -> Item | None:
    """A positional argument goes before the keywords, and a parameter before `**kwargs`."""
    for item in found.items:
        if isinstance(new, cst.Arg) and not is_keyword_argument(new) and is_keyword_argument(item.node):
            return item
        if isinstance(item.node, cst.Param) and item.node.star == "**":
            return item
    return None


def _in_parentheses_of(old: Any, new: Any) -> Any:
    """Parentheses stay in their place, with the comments in them, unless they are what makes the old expression."""
    if not isinstance(new, cst.BaseExpression) or not getattr(old, "lpar", None):
        return new
    own = int(isinstance(old, cst.Tuple | cst.GeneratorExp))
    left, right = old.lpar[: len(old.lpar) - own], old.rpar[own:]
    if not left:
        return new
    return new.with_changes(lpar=[*left, *new.lpar], rpar=[*new.rpar, *right])


def _in_one_piece(part: Any) -> Any:
    """Code that was copied from between brackets may break its lines where a statement cannot."""
    if not isinstance(part, cst.BaseExpression) or part.lpar:
        return part
    if isinstance(part, cst.Call) and isinstance(part.func, cst.Name):
        return part
    code = cst.Module([]).code_for_node(part)
    try:
        if "\n" in code:
            cst.parse_statement(code)
    except cst.ParserSyntaxError:
        return parenthesised(part)
    return part
