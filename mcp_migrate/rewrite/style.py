"""Making new code look like the file it goes into."""

from __future__ import annotations

import ast
from typing import NamedTuple

from mcp_migrate.model.linking import nodes_in
from mcp_migrate.model.module import Module, ancestors, outermost_fstring, span
from mcp_migrate.text.patterns import regex
from mcp_migrate.text.tokens import COMMENT, STRING

USUAL_LIMITS = (88, 100, 120)
SAMPLE_SIZE = 100
QUOTED_WORD = regex(r"""(["'])[\w.]+\1""")
STRING_OR_COMMENT = regex(f"{STRING}|{COMMENT}")


class Style(NamedTuple):
    newline: str
    step: str
    """One level of indentation."""
    quote: str
    limit: int

    def adapt(self, code: str, indent: str, at: ast.AST) -> str:
        """Requote the code of an edit, and indent all its lines but the first."""
        if '"' in code and self._quote_at(at) == "'":
            code = STRING_OR_COMMENT.sub(lambda token: _single_quoted(token[0]), code)
        first, *rest = code.split("\n")
        return self.newline.join([first, *(self._indented(line, indent) for line in rest)])

    def _indented(self, line: str, indent: str) -> str:
        if not line:
            return ""
        levels = (len(line) - len(line.lstrip(" "))) // 4
        return indent + self.step * levels + line[4 * levels :]

    def _quote_at(self, node: ast.AST) -> str:
        """Inside an f-string or a quoted annotation, the one that it does not use."""
        quoted = next((each for each in ancestors(node) if isinstance(each, ast.Constant)), None)
        around = quoted or outermost_fstring(node)
        if not around:
            return _quote_in_call(node) or self.quote
        return "'" if span(around).text.endswith('"') else '"'


def _quote_in_call(statement: ast.AST) -> str:
    """That of the first string in a statement that is one call, such as a line that gets a twin."""
    if not isinstance(statement, ast.Expr) or not isinstance(statement.value, ast.Call):
        return ""
    texts = (span(node).text for node in nodes_in(statement, ast.Constant) if not outermost_fstring(node))
    return next((text[0] for text in texts if QUOTED_WORD.fullmatch(text)), "")


def style_of(module: Module, line_length: int | None) -> Style:
    return Style(module.file.newline, _step(module), _quote(module), line_length or _usual_limit(module))


def _step(module: Module) -> str:
    for statement in module.tree.body:
        block = getattr(statement, "body", None)
        indent = module.file.indent_at(module.span(block[0]).start) if block else ""
        if indent:
            return indent
    return "    "


def _quote(module: Module) -> str:
    strings = [node for nodes in module.strings.values() for node in nodes][:SAMPLE_SIZE]
    texts = [module.span(node).text for node in strings if not outermost_fstring(node)]
    ends = [text[-1] for text in texts if text and not text.endswith(('"""', "'''"))]
    return "'" if ends.count("'") > ends.count('"') else '"'


def _usual_limit(module: Module) -> int:
    """The least that the file nearly always keeps."""
    lengths = [len(line) for line in module.file.text.splitlines()]
    for limit in USUAL_LIMITS:
        if sum(length > limit for length in lengths) <= len(lengths) // 50:
            return limit
    return USUAL_LIMITS[-1]


def _single_quoted(token: str) -> str:
    is_plain = token.startswith('"') and not token.startswith('"""') and "'" not in token and "\\" not in token
    return f"'{token[1:-1]}'" if is_plain else token
