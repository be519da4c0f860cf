"""A program that is written in a Python string, and the way back into that string."""

from __future__ import annotations

import ast
import json
import re

from mcp_migrate.model.module import last_name, module_of, span
from mcp_migrate.text.patterns import regex
from mcp_migrate.text.source import LINE_END

ONE_LITERAL = regex(r"(?s)([a-zA-Z]*)(\"{3}|'{3}|[\"'])((?:\\\r?\n)?)((?:\\.|(?!\2)[^\\])*)\2")
BRACES = regex(r"\{\{|\}\}|\{[^{}]*\}")
FIELD = regex(r"_field(\d+)_")
FILLED_IN = ".filled_in_"
"""Put after a string that holds a field, so that nothing takes it for a constant."""
WITH_FIELD = regex(r"""(["'])[^"'\n]*_field\d+_[^"'\n]*\1(?!\1)""")


class Literal:
    """The fields of an f-string or a `format` template become names of which nothing is known."""

    def __init__(self, node: ast.Constant | ast.JoinedStr) -> None:
        self.span = span(node)
        self._fields: list[str] = []
        self._is_template = isinstance(node, ast.JoinedStr) or _is_formatted(node)
        self._parts = ONE_LITERAL.fullmatch(self.span.text)
        written = LINE_END.sub("\n", self._parts[4]).splitlines(keepends=True) if self._parts else []
        lines = [self._decoded(line) for line in written] or _value(node).splitlines(keepends=True)
        self._spelling = dict(zip(lines, written, strict=False))
        lines = "".join(lines).splitlines(keepends=True)
        self._margin = min((line[: -len(line.lstrip())] for line in lines if line.strip()), key=len, default="")
        self.code = "".join(line.removeprefix(self._margin) if line.strip() else line for line in lines)

    @property
    def is_editable(self) -> bool:
        """Not a template in several pieces or with fields that go by their order, nor a raw string of one line."""
        if not self._parts:
            return not self._is_template
        return "{}" not in self._fields and not (self._is_raw and len(self._parts[2]) == 1)

    def _decoded(self, line: str) -> str:
        line = BRACES.sub(self._placeholder, line) if self._is_template else line
        if "\\" in line and not self._is_raw:
            line = line.encode("latin-1", "backslashreplace").decode("unicode_escape", "replace")
        return WITH_FIELD.sub(rf"\g<0>{FILLED_IN}", line)

    @property
    def _is_raw(self) -> bool:
        return bool(self._parts and "r" in self._parts[1].lower())

    def _placeholder(self, braces: re.Match[str]) -> str:
        if braces[0] in ("{{", "}}"):
            return braces[0][0]
        self._fields.append(braces[0])
        return f"_field{len(self._fields) - 1}_"

    def with_code(self, code: str) -> str:
        """The literal's new source. Lines that did not change keep their spelling."""
        file, start, _ = self.span
        lines = [self._margin + line if line.strip() else line for line in code.splitlines(keepends=True)]
        if not self._parts:
            pieces = lines if LINE_END.search(self.span.text) else ["".join(lines)]
            gap = file.newline + re.sub(r"\S", " ", file.text[file.line_start(start) : start])
            return gap.join(json.dumps(line, ensure_ascii=False) for line in pieces)
        prefix, quote, continuation, _ = self._parts.groups()
        body = "".join(self._spelling.get(line) or self._encoded(line, quote) for line in lines)
        return prefix + quote + continuation + body.replace("\n", file.newline) + quote

    def _encoded(self, line: str, quote: str) -> str:
        line = line if self._is_raw else line.replace("\\", "\\\\")
        if len(quote) == 1:
            line = line.replace(quote, f"\\{quote}").replace("\n", "\\n")
        else:
            line = line.replace(quote, "'''" if quote == '"""' else '"""')
        if not self._is_template:
            return line
        line = line.replace(FILLED_IN, "").replace("{", "{{").replace("}", "}}")
        return FIELD.sub(lambda field: self._fields[int(field[1])], line)


def _is_formatted(text: ast.Constant) -> bool:
    """Whether a `format` call in its module fills a field that the text has."""
    value = str(text.value)
    for call in module_of(text).nodes(ast.Call):
        if last_name(call.func) != "format":
            continue
        if call.args and "{}" in value:
            return True
        if any(f"{{{keyword.arg}}}" in value for keyword in call.keywords):
            return True
    return False


def _value(node: ast.Constant | ast.JoinedStr) -> str:
    parts = node.values if isinstance(node, ast.JoinedStr) else [node]
    return "".join(str(part.value) if isinstance(part, ast.Constant) else "_field0_" for part in parts)
