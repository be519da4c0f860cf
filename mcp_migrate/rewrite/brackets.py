"""Taking the list out of a call, definition, display, import or `with`, and putting it back.

libcst gives each kind its own fields for the same commas and spaces.
"""

from __future__ import annotations

from typing import Any

import libcst as cst

from mcp_migrate.rewrite.counterparts import Route, follow, is_keyword_argument, with_part
from mcp_migrate.rewrite.lists import NO_SPACE, Gap, Item, ItemList, has_comment
from mcp_migrate.rewrite.precedence import parenthesised

NO_COMMA = cst.MaybeSentinel.DEFAULT
ITEMS: dict[type, str] = {cst.Call: "args", cst.With: "items", cst.Import: "names", cst.ImportFrom: "names"}
SPACE_AFTER: dict[type, str] = {
    cst.Arg: "whitespace_after_arg",
    cst.Param: "whitespace_after_param",
    cst.ParamSlash: "whitespace_after",
}


def items_of(node: Any) -> list[Any]:
    if isinstance(node, cst.FunctionDef):
        return _flattened(node.params)
    if isinstance(node, cst.ClassDef):
        return [*node.bases, *node.keywords]
    return list(getattr(node, ITEMS.get(type(node), "elements")))


def take_list(node: Any) -> ItemList:
    opening, closing = _inner_spaces(node)
    nodes = items_of(node)
    gaps: list[Gap] = [follow(node, opening) if opening else NO_SPACE]
    gaps += map(_gap_after, nodes)
    if closing and gaps[-1].empty:
        gaps[-1] = follow(node, closing)
    has_trailing_comma = bool(nodes) and isinstance(nodes[-1].comma, cst.Comma)
    if isinstance(node, cst.Tuple) and len(nodes) == 1 and gaps[-1].empty:
        has_trailing_comma = False  # It only made the tuple.
    return ItemList([Item(each) for each in nodes], gaps, has_trailing_comma)


def put_list(node: Any, found: ItemList) -> Any:
    opening, closing = _inner_spaces(node)
    nodes = []
    for item, gap in zip(found.items, found.gaps[1:], strict=True):
        if item is not found.items[-1]:
            nodes.append(_followed_by(item.node, gap, has_comma=True))
        else:
            nodes.append(_followed_by(item.node, NO_SPACE if closing else gap, found.has_trailing_comma))
    first = found.gaps[0] if nodes or has_comment(found.gaps[0]) else NO_SPACE
    node = _with_items(node, nodes)
    if opening:
        node = with_part(node, opening, first)
    if closing:
        node = with_part(node, closing, found.gaps[-1] if nodes else NO_SPACE)
    return node


def bare(item: Any) -> Any:
    """Without its comma and the space after it."""
    return _followed_by(item, NO_SPACE, has_comma=False)


def _inner_spaces(node: Any) -> tuple[Route, Route]:
    """The ways to the space after the opening bracket and before the closing one. Empty where there is no field."""
    if isinstance(node, cst.Call):
        return ("whitespace_before_args",), ()
    if isinstance(node, cst.FunctionDef):
        return ("whitespace_before_params",), ()
    if isinstance(node, cst.List):
        return ("lbracket", "whitespace_after"), ("rbracket", "whitespace_before")
    if isinstance(node, cst.Dict | cst.Set):
        return ("lbrace", "whitespace_after"), ("rbrace", "whitespace_before")
    if isinstance(node, cst.Tuple) and node.lpar:
        return ("lpar", len(node.lpar) - 1, "whitespace_after"), ("rpar", 0, "whitespace_before")
    if isinstance(getattr(node, "lpar", None), cst.LeftParen):
        return ("lpar", "whitespace_after"), ("rpar", "whitespace_before")
    return (), ()


def _gap_after(item: Any) -> Gap:
    if isinstance(item.comma, cst.Comma) and not item.comma.whitespace_after.empty:
        return item.comma.whitespace_after
    gap: Gap = getattr(item, SPACE_AFTER[type(item)]) if type(item) in SPACE_AFTER else NO_SPACE
    return gap


def _followed_by(item: Any, gap: Gap, has_comma: bool) -> Any:
    changes: dict[str, Any] = {"comma": NO_COMMA}
    if has_comma:
        comma = item.comma if isinstance(item.comma, cst.Comma) else cst.Comma()
        changes["comma"] = comma.with_changes(whitespace_after=gap)
    if type(item) in SPACE_AFTER:
        changes[SPACE_AFTER[type(item)]] = NO_SPACE if has_comma else gap
    return item.with_changes(**changes)


def _with_items(node: Any, items: list[Any]) -> Any:
    if isinstance(node, cst.FunctionDef):
        return node.with_changes(params=_grouped(items))
    if isinstance(node, cst.ClassDef):
        keywords = [item for item in items if is_keyword_argument(item)]
        return node.with_changes(bases=[item for item in items if item not in keywords], keywords=keywords)
    if isinstance(node, cst.Call):
        items = _with_generators_enclosed(items)
    return node.with_changes(**{ITEMS.get(type(node), "elements"): items})


def _with_generators_enclosed(arguments: list[cst.Arg]) -> list[cst.Arg]:
    """Only a lone generator may share the parentheses of its call."""
    if len(arguments) == 1 and not arguments[0].keyword and not isinstance(arguments[0].comma, cst.Comma):
        return arguments
    return [
        each.with_changes(value=parenthesised(each.value)) if isinstance(each.value, cst.GeneratorExp) else each
        for each in arguments
    ]


def _flattened(parameters: cst.Parameters) -> list[Any]:
    parts = [
        *parameters.posonly_params,
        parameters.posonly_ind,
        *parameters.params,
        parameters.star_arg,
        *parameters.kwonly_params,
        parameters.star_kwarg,
    ]
    return [part for part in parts if isinstance(part, cst.CSTNode)]


def _grouped(items: list[Any]) -> cst.Parameters:
    fields: dict[str, Any] = {"params": [], "kwonly_params": []}
    for item in items:
        if isinstance(item, cst.ParamSlash):
            fields.update(posonly_params=fields["params"], posonly_ind=item, params=[])
        elif isinstance(item, cst.ParamStar) or item.star == "*":
            fields["star_arg"] = item
        elif item.star == "**":
            fields["star_kwarg"] = item
        else:
            fields["kwonly_params" if "star_arg" in fields else "params"].append(item)
    return cst.Parameters(**fields)
