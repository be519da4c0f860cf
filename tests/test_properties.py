"""Seeded variations of the fixtures: the way code is laid out must not change what we make of it."""

import ast
import io
import random
import re
import subprocess
import sys
import tempfile
import tokenize
from collections import Counter
from functools import cache
from pathlib import Path

import libcst as cst
import pytest
from conftest import Project
from ruff.__main__ import find_ruff_bin
from test_migrations import NAMES, copy_of

from mcp_migrate.model.module import Module


def reformatted(text, chance):
    return ast.unparse(ast.parse(text)) + "\n"


def spread(text, chance):
    """Break lines after random commas and opening brackets, with a comment at each break."""
    tokens = list(tokenize.generate_tokens(io.StringIO(text).readline))
    lines, depth, in_string, breaks = text.splitlines(keepends=True), 0, 0, []
    for token in tokens:
        kind = tokenize.tok_name[token.type]
        in_string += (kind == "FSTRING_START") - (kind == "FSTRING_END")
        if kind == "OP" and not in_string:
            depth += (token.string in "([{") - (token.string in ")]}")
            if depth and token.string in ",([{" and chance.random() < 0.4:
                breaks.append(token.end)
    for number, (line, column) in enumerate(reversed(breaks)):
        lines[line - 1] = (
            f"{lines[line - 1][:column]}  # kept {number}.\n{' ' * chance.randrange(12)}{lines[line - 1][column:]}"
        )
    return "".join(lines)


def parenthesised(text, chance):
    """Put parentheses around random arguments, some of them over several lines."""

    class Wrapper(cst.CSTTransformer):
        def visit_FormattedString(self, node):
            return False

        def leave_Arg(self, original_node, updated_node):
            value = updated_node.value
            if isinstance(value, cst.GeneratorExp) or chance.random() < 0.4:
                return updated_node
            gap = cst.ParenthesizedWhitespace(indent=True) if chance.random() < 0.3 else cst.SimpleWhitespace("")
            lpar, rpar = [cst.LeftParen(gap), *value.lpar], [*value.rpar, cst.RightParen(gap)]
            return updated_node.with_changes(value=value.with_changes(lpar=lpar, rpar=rpar))

    return cst.parse_module(text).visit(Wrapper()).code


def joined(text, chance):
    """Join random neighbours with semicolons, and pull short blocks up to their colon."""

    class Joiner(cst.CSTTransformer):
        def leave_IndentedBlock(self, original_node, updated_node):
            lines = self.join(updated_node.body)
            if len(lines) == 1 and isinstance(lines[0], cst.SimpleStatementLine) and chance.random() < 0.5:
                return cst.SimpleStatementSuite(lines[0].body)
            return updated_node.with_changes(body=lines)

        def leave_Module(self, original_node, updated_node):
            return updated_node.with_changes(body=self.join(updated_node.body))

        def join(self, lines):
            found = []
            for line in lines:
                if found and type(line) is type(found[-1]) is cst.SimpleStatementLine and chance.random() < 0.5:
                    found[-1] = found[-1].with_changes(body=[*found[-1].body, *line.body])
                else:
                    found.append(line)
            return found

    return cst.parse_module(text).visit(Joiner()).code


def narrow(text, chance):
    command = [find_ruff_bin(), "format", "--isolated", "--line-length=30", "-"]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def aliased(text, chance):
    """Import the SDK's classes under other names."""
    for name in ("Server", "ClientSession", "Context", "McpError", "ErrorData", "Tool"):
        statement = re.search(rf"(?m)^from mcp[\w.]* import [\w, ]*\b{name}\b", text)
        if statement and chance.random() < 0.8 and "streamablehttp_client" not in text:
            head, tail = text[: statement.end()], text[statement.end() :]
            text = f"{head} as My{name}" + re.sub(rf"(?<![\w.\"]){name}\b", f"My{name}", tail)
    return text


def reencoded(text, chance):
    return chance.choice(["\ufeff", "# é\n"]) + text.replace("\n", "\r\n")


def python_files(project):
    return {name: data.decode() for name, data in project.snapshot().items() if name.endswith(".py")}


def comments(project):
    return Counter(each for text in python_files(project).values() for each in re.findall(r"# kept \d+", text))


def meanings(project):
    """The code without its layout, and without its imports, which a longer line may order differently."""
    trees = {name: ast.parse(text.removeprefix("\ufeff")) for name, text in python_files(project).items()}
    return {
        name: [ast.unparse(each) for each in tree.body if not isinstance(each, ast.Import | ast.ImportFrom)]
        for name, tree in trees.items()
    }


@cache
def as_written(name):
    """The findings of the fixture as it stands, and what it is migrated to."""
    with tempfile.TemporaryDirectory() as folder:
        plain = copy_of(name, Project(Path(folder).resolve() / "project"))
        found = Counter(each.rule for each in plain.check())
        plain.fix()
        return found, meanings(plain)


@pytest.mark.parametrize("vary", [reformatted, spread, parenthesised, joined, narrow, aliased, reencoded])
@pytest.mark.parametrize("name", NAMES)
def test_layout_changes_nothing(name, vary, project):
    chance = random.Random(f"{name} {vary.__name__}")
    found, expected = as_written(name)
    copy_of(name, project)
    project.write({path: vary(text, chance) for path, text in python_files(project).items() if text})
    assert Counter(each.rule for each in project.check()) == found
    before = comments(project)
    assert [each for each in project.fix() if each.severity == "error"] == []
    assert before - comments(project) == Counter()
    after = project.snapshot()
    project.fix()
    assert project.snapshot() == after
    # The quotes of a docstring inside a string depend on those of that string.
    if vary is not aliased and (name, vary) != ("programs-in-strings", reformatted):
        assert meanings(project) == expected


@pytest.mark.parametrize("name", ["context-everywhere", "lowlevel-progress-and-errors", "import-forms"])
def test_the_patch_gives_what_fix_gives(name, project):
    chance = random.Random(name)
    copy_of(name, project).write(
        {path: reencoded(text, chance).rstrip() for path, text in python_files(project).items()}
    )
    before = project.snapshot()
    patch = subprocess.run([sys.executable, "-m", "mcp_migrate", "diff"], cwd=project.root, capture_output=True)
    assert (patch.returncode, project.snapshot()) == (1, before)
    subprocess.run(["git", "apply", "--whitespace=nowarn"], cwd=project.root, input=patch.stdout, check=True)
    patched = project.snapshot()
    for path in patched.keys() - before.keys():
        (project.root / path).unlink()
    project.write(before).fix()
    assert project.snapshot() == patched


@pytest.mark.parametrize("name", NAMES)
def test_sparing_files_the_parsing_changes_nothing(name, project, monkeypatch):
    found = copy_of(name, project).check()
    monkeypatch.setattr(Module, "shows", lambda *_: True)
    assert project.check() == found


def test_migrations_leave_no_unused_or_undefined_name(project):
    def complaints():
        ruff = [
            sys.executable,
            "-m",
            "ruff",
            "check",
            "--isolated",
            "--no-cache",
            "--select=F",
            "--output-format=concise",
        ]
        lines = subprocess.run(ruff, cwd=project.root, capture_output=True, text=True).stdout.splitlines()
        return Counter(re.sub(r":\d+:\d+: (\w+).*", r" \1", each) for each in lines if ".py:" in each)

    for name in NAMES:
        copy_of(name, type(project)(project.root / name))
    before = complaints()
    for name in NAMES:
        type(project)(project.root / name).fix()
    assert before
    assert complaints() - before == Counter()


def test_a_long_diff_applies(project):
    choose = random.Random(3)
    filler = [f"x{number % 50} = {number % 7}\n" for number in range(3000)]
    for _ in range(60):
        filler.insert(choose.randrange(len(filler)), "print(FastMCP)\n" * choose.choice([1, 1, 200]))
    project.write({"a.py": "from mcp.server.fastmcp import FastMCP\n" + "".join(filler)})
    subprocess.run(["git", "apply"], input=project.run("diff").stdout, text=True, cwd=project.root, check=True)
    assert project.read("a.py") == "from mcp.server.mcpserver import MCPServer\n" + "".join(filler).replace(
        "FastMCP", "MCPServer"
    )
