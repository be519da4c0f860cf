"""Hide type parameters and `type` statements, the commonest newer syntax, without the time that libcst takes to load."""

from __future__ import annotations

import keyword
import re

from mcp_migrate.text.tokens import COMMENT, STRING

GAP = r"(?:[ \t]|\\\r?\n)"
DEFINITION = rf"(?P<generic>\b(?:def|class){GAP}+\w+{GAP}*(?=\[))"
ALIAS = rf"\btype[ \t]+(?!(?:{'|'.join(keyword.kwlist)})\b)(?P<alias>\w+){GAP}*(?=[\[=])"
TOKEN = re.compile(rf"{STRING}|{COMMENT}|{DEFINITION}|{ALIAS}")
BRACKET = re.compile(rf"{STRING}|{COMMENT}|[][]")


def mask_generics(text: str) -> str:
    """`def f[T](x)` becomes `def f   (x)`, and `type A = int` becomes `A      = int`."""
    characters = list(text)
    for token in (each for each in TOKEN.finditer(text) if each.lastgroup):
        if name := token["alias"]:
            characters[token.start() : token.end("alias")] = name.ljust(token.end("alias") - token.start())
        if text[token.end()] == "[":
            parameters = text[token.end() : _closing(text, token.end())]
            blank = re.sub(r"[^\r\n]", " ", parameters)
            characters[token.end() : token.end() + len(blank)] = re.sub(r" (?=[\r\n])", r"\\", blank)
    return "".join(characters)


def _closing(text: str, opening: int) -> int:
    """Just after the matching bracket; `opening` itself if there is none."""
    depth = 0
    for token in BRACKET.finditer(text, opening):
        depth += (token[0] == "[") - (token[0] == "]")
        if not depth:
            return token.end()
    return opening
