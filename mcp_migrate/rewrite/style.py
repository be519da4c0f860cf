"""Making new code look like the file it goes into."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import cached_property

from mcp_migrate.model.module import Module, outermost_fstring
from mcp_migrate.text.source import LINE_END
from mcp_migrate.text.tokens import STRING

TOKEN = re.compile(rf"{STRING}|#.*|\b(?:(?:async )?for|lambda|if|else)\b|[][(){{}},]")
NEW = "\x01"
"""Marks a line that we wrote or lengthened, until `wrap` has looked at it."""
USUAL_LIMITS = (88, 100, 120)


class Style:
    def __init__(self, model: Module, line_length: int | None) -> None:
        self.model, self.newline, self._configured_limit = model, model.file.newline, line_length

    @cached_property
    def step(self) -> str:
        blocks = (getattr(each, "body", None) for each in self.model.tree.body)
        indents = (self.model.file.indent_at(self.model.span(block[0]).start) for block in blocks if block)
        return next(filter(None, indents), "    ")

    @cached_property
    def quote(self) -> str:
        strings = [node for nodes in self.model.strings.values() for node in nodes][:100]
        texts = (self.model.span(each).text for each in strings if not outermost_fstring(each))
        ends = [text[-1] for text in texts if text and not text.endswith(('"""', "'''"))]
        return "'" if ends.count("'") > ends.count('"') else '"'

    @cached_property
    def limit(self) -> int:
        """The configured line length, or else the usual one that the file nearly always keeps."""
        lengths = [len(line) for line in self.model.file.text.splitlines()]
        kept = (limit for limit in USUAL_LIMITS if sum(length > limit for length in lengths) <= len(lengths) // 50)
        return self._configured_limit or next(kept, USUAL_LIMITS[-1])

    def adapt(self, code: str, indent: str, at: ast.AST | None) -> str:
        """Requote the code, and indent all its lines but the first."""
        quote = self.quote
        if fstring := at and outermost_fstring(at):
            quote = "'" if self.model.span(fstring).text.endswith('"') else '"'
        if quote == "'":
            code = re.sub(f"{STRING}|#.*", lambda match: _single_quoted(match[0]), code)
        first, *rest = (re.sub(r"^(    )+", lambda m: self.step * (len(m[0]) // 4), line) for line in code.split("\n"))
        return self.newline.join([first, *(f"{indent}{NEW}{line}" if line else "" for line in rest)])

    def wrap(self, text: str) -> str:
        """Split the marked lines that are too long, at their brackets."""
        parts, done = [], 0
        while (mark := text.find(NEW, done)) >= 0:
            start = max(text.rfind("\n", done, mark), text.rfind("\r", done, mark), done - 1) + 1
            end = found.start() if (found := LINE_END.search(text, mark)) else len(text)
            line = text[start:end].replace(NEW, "")
            parts += [text[done:start], line if self.model.masked else self.newline.join(self._split(line))]
            done = end
        return "".join([*parts, text[done:]])

    def _split(self, line: str) -> list[str]:
        pairs = _bracket_pairs(line) if len(line.expandtabs(4)) > self.limit else None
        if pairs is None:
            return [line]
        indent = line[: len(line) - len(line.lstrip())]
        inner = indent + self.step
        listing = re.fullmatch(r"(\s*from \S+ import )([^(;]+)()|(\s*(?:async )?with )(.+)(:)", line)
        if listing and (listing[1] or len(_items(listing[5])) > 1):
            head, body, tail = listing.groups()[:3] if listing[1] else listing.groups()[3:]
            return [
                f"{head}(",
                *(part for item in _items(body) for part in self._split(f"{inner}{item},")),
                f"{indent}){tail}",
            ]
        statement = re.fullmatch(r"(\s*(?:return |[\w.]+(?:: [^=]+)? = ))(.+)", line)
        if statement and " else " in _outside_brackets(statement[2]) and "," not in _outside_brackets(statement[2]):
            arms = [statement[2]] if len((inner + statement[2]).expandtabs(4)) <= self.limit else _arms(statement[2])
            return [f"{statement[1]}(", *(part for each in arms for part in self._split(inner + each)), f"{indent})"]
        if not pairs:
            return [line]
        fitting = [pair for pair in pairs if pair[0] < self.limit] or pairs
        start, end = (
            pairs[0] if re.match(r"\s*(async )?def ", line) else max(fitting, key=lambda pair: pair[1] - pair[0])
        )
        body = line[start + 1 : end].strip()
        items = _items(body)
        fits = len((inner + body).expandtabs(4)) <= self.limit and (line[start] == "(" and not body.endswith(","))
        if len(items) > 1 and not fits:
            middle = [f"{inner}{item}," for item in items]
        else:
            middle = [inner + part for part in ([body] if len(inner + body) <= self.limit else _clauses(body))]
        return [line[: start + 1], *(part for each in middle for part in self._split(each)), indent + line[end:]]


def _single_quoted(token: str) -> str:
    plain = token.startswith('"') and not token.startswith('"""') and "'" not in token and "\\" not in token
    return f"'{token[1:-1]}'" if plain else token


def _bracket_pairs(line: str) -> list[tuple[int, int]] | None:
    """The outermost brackets that hold something. None if the line has a comment or is part of a longer construct."""
    pairs, opened = [], list[int]()
    for token in TOKEN.finditer(line):
        if token[0][0] == "#" or (token[0] in ")]}" and not opened):
            return None
        if token[0] in "([{":
            opened.append(token.start())
        elif token[0] in ")]}" and line[(start := opened.pop()) + 1 : token.start()].strip() and not opened:
            pairs.append((start, token.start()))
    return None if opened or line.endswith("\\") or re.search("[\"']", TOKEN.sub("", line)) else pairs


def _outside_brackets(code: str) -> str:
    for start, end in reversed(_bracket_pairs(code) or []):
        code = code[:start] + code[end + 1 :]
    return re.sub(STRING, "", code)


def _clauses(body: str) -> list[str]:
    """A comprehension, cut before each `for` and `if`. Anything else stays whole."""
    cuts: list[int] = []
    for token in _outer_tokens(body):
        if token[0].endswith("for") or (token[0] == "if" and cuts):
            cuts.append(token.start())
    return _cut(body, cuts)


def _arms(conditional: str) -> list[str]:
    return _cut(conditional, [each.start() for each in _outer_tokens(conditional) if each[0] in ("if", "else")])


def _cut(code: str, cuts: list[int]) -> list[str]:
    return [code[start:end].strip() for start, end in zip([0, *cuts], [*cuts, len(code)], strict=True)]


def _outer_tokens(code: str) -> Iterator[re.Match[str]]:
    depth = 0
    for token in TOKEN.finditer(code):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if not depth:
            yield token


def _items(body: str) -> list[str]:
    items, start = [], 0
    for token in _outer_tokens(body):
        if token[0] in ("for", "async for", "lambda"):
            return [body]
        if token[0] == ",":
            items.append(body[start : token.start()].strip())
            start = token.end()
    return [*items, body[start:].strip()] if body[start:].strip() else items
