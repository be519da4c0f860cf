"""Hide strings, handlers and stars that the running `ast` refuses behind older syntax of the same length.

libcst finds the new constructs. The expressions inside them stay where they are, so rules still see them.
"""

from __future__ import annotations

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

from mcp_migrate.text.source import LINE_END

STRINGS_WITH_FIELDS = (cst.FormattedString, cst.TemplatedString)


def mask_newer_syntax(text: str) -> str:
    """`text` itself if libcst refuses it too."""
    try:
        tree = cst.parse_module(text)
    except cst.ParserSyntaxError:
        return text
    masker = _Masker(text)
    MetadataWrapper(tree, unsafe_skip_copy=True).visit(masker)
    return "".join(masker.characters)


def _fields(node: cst.CSTNode) -> list[cst.BaseExpression]:
    """The expressions of a string's replacement fields, format specifications included."""
    if isinstance(node, cst.ConcatenatedString):
        return [*_fields(node.left), *_fields(node.right)]
    if isinstance(node, STRINGS_WITH_FIELDS):
        return [field for part in node.parts for field in _fields(part)]
    if isinstance(node, cst.FormattedStringExpression | cst.TemplatedStringExpression):
        return [node.expression, *(field for part in node.format_spec or () for field in _fields(part))]
    return []


class _Masker(cst.CSTVisitor):
    METADATA_DEPENDENCIES = (PositionProvider,)

    def __init__(self, text: str) -> None:
        self.text, self.characters = text, list(text)
        self.line_starts = [0, *(match.end() for match in LINE_END.finditer(text))]

    def span(self, node: cst.CSTNode) -> tuple[int, int]:
        found = self.get_metadata(PositionProvider, node)
        start, end = (self.line_starts[at.line - 1] + at.column for at in (found.start, found.end))
        return start, end

    def blank(self, start: int, end: int) -> None:
        self.characters[start:end] = [each if each in "\r\n" else " " for each in self.text[start:end]]

    def on_visit(self, node: cst.CSTNode) -> bool:
        if isinstance(node, (cst.ConcatenatedString, *STRINGS_WITH_FIELDS)):
            self.mask_string(node)
            return False
        if isinstance(node, cst.ExceptStarHandler | cst.ExceptHandler) and node.type:
            self.mask_handler(self.span(node)[0] + len("except"), node.type)
        elif isinstance(node, cst.Index) and node.star:
            self.blank_star_before(node.value)
        elif isinstance(node, cst.Annotation) and isinstance(node.annotation, cst.StarredElement):
            self.blank_star_before(node.annotation.value)
        return not isinstance(node, cst.TypeParameters)

    def mask_string(self, node: cst.CSTNode) -> None:
        """`f"a{x}b{y}"` becomes the tuple `(   x,  y,)`."""
        fields = _fields(node)
        if not fields and not isinstance(node, cst.TemplatedString):
            return
        start, end = self.span(node)
        self.blank(start, end)
        self.characters[start], self.characters[end - 1] = "(", ")"
        for field in fields:
            first, last = self.span(field)
            self.characters[first:last] = self.text[first:last]
            self.characters[self.characters.index(" ", last)] = ","
            field.visit(self)

    def mask_handler(self, after_keyword: int, caught: cst.BaseExpression) -> None:
        start = self.span(caught)[0]
        self.characters[after_keyword:start] = self.text[after_keyword:start].replace("*", " ")
        if isinstance(caught, cst.Tuple) and not caught.lpar:
            for element in caught.elements[:-1]:
                self.characters[self.text.index(",", self.span(element.value)[1])] = "|"

    def blank_star_before(self, node: cst.CSTNode) -> None:
        self.characters[self.text.rindex("*", 0, self.span(node)[0])] = " "
