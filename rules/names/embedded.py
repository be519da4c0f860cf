"""Programs that a project keeps in a string, as tests do with the servers that they start."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from mcp_migrate.api import Finding, Literal, Program, Severity, Span, module_of, parent, regex, rule

from .. import sdk

IMPORTS_SDK = r"(?m)(?:^|;)[ \t]*(?:from mcp[\w.]* import|import mcp\b)"
IN_A_LINE_OF_TEXT = regex(r"""from mcp(?<=["'n]from mcp)\b|import mcp(?<=["']import mcp)\b""")
RUN_PROGRAMS = ("executable", "subprocess", "StdioServerParameters", "create_subprocess_exec", "exec", "runpy")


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
        literal = Literal(node)
        file, start, end = literal.span
        first_line = Span(file, start, min(end, file.line_end(start)))
        runs = module_of(node).has_word(*RUN_PROGRAMS)
        yield Finding(first_line, "", "", safe=runs, severity=None if runs else Severity.WARNING, inner=literal)


def _programs(program: Program) -> list[ast.Constant | ast.JoinedStr]:
    found: list[ast.Constant | ast.JoinedStr] = []
    for module in program.mentioning(sdk.PACKAGE):
        if sdk.PACKAGE not in module.search.imported_packages and not IN_A_LINE_OF_TEXT.search(module.file.text):
            continue
        for text, nodes in module.strings.items():
            if "import " not in text or not re.search(IMPORTS_SDK, text):
                continue
            for node in nodes:
                holder = parent(node)
                found.append(holder if isinstance(holder, ast.JoinedStr) else node)
    return program.in_order(node for node in found if not isinstance(parent(node), ast.Expr))
