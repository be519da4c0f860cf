"""Programs that a project keeps in a string, as tests do with the servers that they start."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from mcp_migrate.findings import Diagnostic, Finding, Severity
from mcp_migrate.model.module import module_of, parent
from mcp_migrate.model.program import Program
from mcp_migrate.registry import rule
from mcp_migrate.rewrite.edits import ReplaceText

from . import sdk

IMPORTS_SDK = r"(?m)(?:^|;)[ \t]*(?:from mcp[\w.]* import|import mcp\b)"
IN_A_LINE_OF_TEXT = re.compile(r"""from mcp(?<=["'n]from mcp)\b""")
RUN_PROGRAMS = {b"executable", b"subprocess", b"StdioServerParameters", b"create_subprocess_exec", b"exec", b"runpy"}


@rule(
    "program-in-string",
    before='import subprocess\n\nSERVER = """\nfrom mcp.server.fastmcp import FastMCP\nFastMCP("tides").run()\n"""',
    after='SERVER = """\nfrom mcp.server.mcpserver import MCPServer\nMCPServer("tides").run()\n"""',
)
def program_in_string(program: Program) -> Iterator[Finding]:
    """A program in a string, such as a server that a test starts, breaks on v2 like any other.

    It is migrated as a script of its own. In a file that starts no process, the text may be mere data: that is a
    warning with an unsafe fix. Docstrings are left alone.
    """
    for node in _programs(program):
        from mcp_migrate.documents.literals import Literal

        literal, runs = Literal(node), not RUN_PROGRAMS.isdisjoint(module_of(node).words)
        errors, code = _migrated(program, node, literal.code)
        if errors:
            edits = [ReplaceText(literal.span, literal.with_code(code))] if code and literal.is_editable else []
            message = f"Line {errors[0].line} of this program: {errors[0].message}"
            place = literal.span._replace(end=min(literal.span.end, literal.span.file.line_end(literal.span.start)))
            yield Finding(place, message, errors[0].advice, edits, runs, None if runs else Severity.WARNING)


def _programs(program: Program) -> list[ast.Constant | ast.JoinedStr]:
    found: list[ast.Constant | ast.JoinedStr] = []
    for module in program.mentioning(sdk.PACKAGE):
        if sdk.PACKAGE in module.search.imported_packages or IN_A_LINE_OF_TEXT.search(module.file.text):
            texts = (each for each in module.strings if "import " in each and re.search(IMPORTS_SDK, each))
            for node in (each for text in texts for each in module.strings[text]):
                found.append(whole if isinstance(whole := parent(node), ast.JoinedStr) else node)
    return program.in_order(each for each in found if not isinstance(parent(each), ast.Expr))


def _migrated(program: Program, node: ast.AST, code: str) -> tuple[list[Diagnostic], str]:
    """Its errors, and its new code if that has none. Of a text that does not parse, only the imports count."""
    from mcp_migrate.documents.snippets import analysed, following_host
    from mcp_migrate.migration import fix_analysed

    module = module_of(node)
    host = next(each for each in program.projects if each.root == module.root)
    outcome = fix_analysed(following_host(host, analysed(host, module.path, code, advisory=False)))
    if outcome.bugs:
        raise RuntimeError(outcome.bugs[0])
    if outcome.failures:
        imports = "\n".join(each.strip() if re.match(IMPORTS_SDK, each) else "" for each in code.splitlines())
        return (_migrated(program, node, imports)[0] if imports != code.rstrip("\n") else []), ""
    left = [each for each in outcome.diagnostics if each.is_error]
    is_whole = not left and len(outcome.changes) == 1
    errors = [each for each in outcome.found if each.is_error]
    return errors, outcome.changes[0].after.decode(errors="surrogateescape") if is_whole else ""
