"""The SDK's old names in comments, docstrings and Markdown."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from mcp_migrate.api import (
    FUNCTIONS,
    Edit,
    Finding,
    FunctionNode,
    History,
    Module,
    Program,
    Project,
    Rename,
    ReplaceText,
    RewordComment,
    Severity,
    Span,
    call_of,
    decorator_names,
    module_of,
    parent,
    regex,
    remembered,
    rule,
    span,
)

from .. import sdk
from ..usage.declared import declarations
from ..usage.handlers import handlers, registrations_of
from ..usage.references import imports_module
from .texts import text_files

Wording = dict[str, str]
ALWAYS = {"mcp.server.fastmcp": "mcp.server.mcpserver"}
IN_DOCUMENTS = {"`streamablehttp_client`": "`streamable_http_client`"}
"""Code may keep a helper of the old name."""
FOR_ERROR = {"McpError": "MCPError", "a McpError": "an MCPError", "A McpError": "An MCPError"}
FOR_SERVER = {
    f"{old_article}FastMCP{old_noun}": f"{new_article}MCP{new_noun}"
    for old_article, new_article in (("", ""), ("a ", "an "), ("A ", "An "))
    for old_noun, new_noun in (("", "Server"), (" server", " server"), (" Server", " Server"), (" servers", " servers"))
} | {"FastMCPError": "MCPServerError"}

SPEAKS_OF_V1 = regex(
    r"(?i)(?<![/\w.])(v1|v2|[12]\.x)\b(?![/])|\bmcp(\[\w+\])?`* ?(sdk )?[<>=~]*=? ?[12]\b|\bfastmcp`* ?[<>=v]*\d"
    r"|renam|formerly|migrat|standalone|jlowin|gofastmcp|prefecthq|mcp-migrate"
)
SETS_BOTH_SIDE_BY_SIDE = regex(r"MCPServer|MCPError|mcp\.server\.mcpserver")
IS_NO_PLAIN_MENTION = regex(
    r"""\S*://\S*|!?\[[^\]\n]*\][(\[:]|["']FastMCP["']|[\w/]-FastMCP|/FastMCP|FastMCP[/.]\w*\.(py|md)\b"""
    r"|(?<!server\.)fastmcp\.\w*(FastMCP)?|FastMCP`* (?i:framework|library|package|sdk|project|cli)\b"
)
ABOUT_THE_PAST = regex(r"(?i)change.?log|changes|history|release|news|migrat|upgrad|\badr|decision|archive")
ONLY_FOR_TESTS = {"fixture", "asynccontextmanager", "contextmanager"}
"""In a test module, what these decorate is no handler."""
HARMLESS_DECORATORS = {*ONLY_FOR_TESTS, "staticmethod", "classmethod", "property"}
USUAL_LINE_LENGTH = 88


@rule(
    "names-in-prose",
    before='from mcp.server.fastmcp import FastMCP\n\ndef build():\n    """Make a FastMCP instance."""\n    return FastMCP("a")',
    after='def build():\n    """Make an MCPServer instance."""\n    return MCPServer("a")',
    severity=Severity.NOTE,
    history=History.FROM_V1,
    on_both="moot",
)
def names_in_prose(program: Program) -> Iterator[Finding]:
    """Comments, docstrings and Markdown that speak of `FastMCP`, its module or `McpError` follow the code.

    Left alone are docstrings that clients get as descriptions, changelogs, links and headings, text that is
    about v1 or the standalone `fastmcp` package, and lines that would grow past the project's limit.
    """
    for project in program.projects:
        wording = _wording(program, project)
        places = [
            list(_in_module(program, project, module, wording))
            for module in _mentioning(program, wording)
            if module.root == project.root and module.path.suffix != ".ipynb"
        ]
        for whole in text_files(project, ".md", ".mdx"):
            places.append(list(_in_markdown(project, whole, wording | IN_DOCUMENTS)))
        for found in filter(None, places):
            edits = [edit for _, edit in found]
            yield Finding(found[0][0], "This text uses a name that the SDK had in v1.", "Write the new one.", edits)


def _wording(program: Program, project: Project) -> Wording:
    """A name that the project also has from elsewhere, or keeps as an alias, is not plainly the SDK's."""
    wording = dict(ALWAYS)
    if not _defines(program, "McpError", "MCPError") and program.uses_of(sdk.MCP_ERROR):
        wording |= FOR_ERROR
    has_other = imports_module(program, "fastmcp") or declarations(project, "fastmcp")
    if not has_other and not _defines(program, "FastMCP", "MCPServer") and program.uses_of(sdk.SERVER):
        wording |= FOR_SERVER
    return wording


def _defines(program: Program, *names: str) -> bool:
    classes = [cls for name in names for cls in program.nodes(name, ast.ClassDef) if cls.name == name]
    return not all(module_of(cls).is_test for cls in classes)


def _mentioning(program: Program, wording: Wording) -> list[Module]:
    words = ["fastmcp", *(word for word in ("FastMCP", "McpError") if word in wording)]
    return list(dict.fromkeys(module for word in words for module in program.mentioning(word)))


def _pattern(wording: Wording) -> re.Pattern[str]:
    return _any_of(*wording)


@cache
def _any_of(*words: str) -> re.Pattern[str]:
    """Each alternative begins with its word, so that `re` can skip to the first letters."""
    longest_first = map(re.escape, sorted(words, key=len, reverse=True))
    return re.compile("|".join(rf"{word}(?<!\w{word})(?!\w)" for word in longest_first))


def _reworded(text: str, wording: Wording) -> str:
    return _pattern(wording).sub(lambda word: wording[word[0]], text)


def _is_plain(passage: str, wording: Wording) -> bool:
    """Whether it has old names, and each means the SDK as it is now."""
    if not _pattern(wording).search(passage) or SPEAKS_OF_V1.search(passage) or SETS_BOTH_SIDE_BY_SIDE.search(passage):
        return False
    return not any(
        re.search("FastMCP|McpError|server.fastmcp", odd[0]) for odd in IS_NO_PLAIN_MENTION.finditer(passage)
    )


def _fits(project: Project, place: Span, wording: Wording) -> bool:
    limit = project.line_length or USUAL_LINE_LENGTH
    lines = place.file.text[place.file.line_start(place.start) : place.file.line_end(place.end)].splitlines()
    return not any(len(line) <= limit < len(_reworded(line, wording)) for line in lines)


def _in_module(program: Program, project: Project, module: Module, wording: Wording) -> Iterator[tuple[Span, Edit]]:
    for comment in _comments(module, wording):
        if SPEAKS_OF_V1.search(_comments_around(comment)):
            continue
        if _is_plain(comment.text, wording) and _fits(project, comment, wording):
            yield comment, RewordComment(module.tree, comment.start, _reworded(comment.text, wording))
    for docstring in _docstrings(module):
        place = span(docstring)
        if _is_plain(place.text, wording) and _fits(project, place, wording) and not _may_be_sent(program, docstring):
            for old in set(_pattern(wording).findall(place.text)):
                yield place, Rename(docstring, old, wording[old])


def _comments(module: Module, wording: Wording) -> Iterator[Span]:
    """Those with an old name."""
    file = module.file
    lines = [line for line in re.finditer(r"#[^\r\n]*", file.text) if _pattern(wording).search(line[0])]
    if not lines or not module.tree.body:
        return
    strings = [span(text) for text in module.nodes(ast.Constant) if "#" in str(text.value)]
    strings += map(span, module.nodes(ast.JoinedStr))
    for line in lines:
        if not any(string.start <= line.start() < string.end for string in strings):
            yield Span(file, *line.span())


def _comments_around(comment: Span) -> str:
    file, start, end = comment
    start, end = file.line_start(start), file.next_line(end)
    while start and file.line_at(start - 1).lstrip().startswith("#"):
        start = file.line_start(start - 1)
    while end < len(file.text) and file.line_at(end).lstrip().startswith("#"):
        end = file.next_line(end)
    return file.text[start:end]


def _docstrings(module: Module) -> Iterator[ast.Constant]:
    owners: list[ast.Module | ast.ClassDef | FunctionNode] = [module.tree]
    owners += module.nodes(ast.ClassDef)
    owners += module.nodes(ast.FunctionDef)
    owners += module.nodes(ast.AsyncFunctionDef)
    for owner in owners:
        for first in owner.body[:1]:
            if isinstance(first, ast.Expr) and isinstance(first.value, ast.Constant):
                yield first.value


def _may_be_sent(program: Program, docstring: ast.Constant) -> bool:
    """Whether it may become a description, a schema's or a help text, or is a doctest."""
    owner = parent(parent(docstring) or docstring)
    if ">>>" in str(docstring.value):
        return True
    if isinstance(owner, ast.ClassDef):
        is_schema = bool(owner.decorator_list or owner.bases)
        return is_schema and not {sdk.SERVER, sdk.MCP_ERROR}.intersection(program.lineage(owner))
    if not isinstance(owner, FUNCTIONS):
        return module_of(docstring).has_word("__doc__")
    if module_of(owner).is_test and (owner.name.startswith("test") or decorator_names(owner) & ONLY_FOR_TESTS):
        return False
    if owner in registrations_of(program) or decorator_names(owner) - HARMLESS_DECORATORS:
        return True
    references = [reference for reference, _ in program.references(owner)]
    if not all(map(call_of, references)):
        return True
    is_called_by_product = any(not module_of(reference).is_test for reference in references)
    return not is_called_by_product and _registers_unseen_functions(program)


@remembered
def _registers_unseen_functions(program: Program) -> bool:
    if any(not handler.functions for handler in handlers(program)):
        return True
    return any(not module.is_test for word in ("__doc__", "getdoc") for module in program.mentioning(word))


def _in_markdown(project: Project, whole: Span, wording: Wording) -> Iterator[tuple[Span, Edit]]:
    file = whole.file
    if ABOUT_THE_PAST.search(file.path.relative_to(project.root).as_posix()) or not _pattern(wording).search(file.text):
        return
    if re.search(r"(?i)jlowin|gofastmcp|from fastmcp|install fastmcp", file.text):
        wording = {old: new for old, new in wording.items() if old not in FOR_SERVER}
    for paragraph in _paragraphs(whole):
        is_aligned_table = re.search(r"  \|", paragraph.text)
        if _is_plain(paragraph.text, wording) and not is_aligned_table:
            yield paragraph, ReplaceText(paragraph, _reworded(paragraph.text, wording))


def _paragraphs(whole: Span) -> Iterator[Span]:
    """Less those under a heading about the past. A heading itself is the target of links."""
    from markdown_it import MarkdownIt

    file = whole.file
    past_level = ""
    tokens = MarkdownIt("commonmark").disable("inline").parse(file.text)
    for token, content in pairwise(tokens):
        if token.type == "heading_open" and (not past_level or token.tag <= past_level):
            is_past = ABOUT_THE_PAST.search(content.content) or SPEAKS_OF_V1.search(content.content)
            past_level = token.tag if is_past else ""
        elif token.type == "paragraph_open" and token.map and not past_level and "```" not in content.content:
            yield Span(file, file.line_starts[token.map[0]], file.line_end(file.line_starts[token.map[1] - 1]))
