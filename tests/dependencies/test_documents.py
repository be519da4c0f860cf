"""Code in notebooks and Markdown. The edits to both are among the format fixtures."""

import json

import pytest

OLD = "from mcp.server.fastmcp import FastMCP\n"
NEW = "from mcp.server.mcpserver import MCPServer\n"
PORTED = {"server.py": NEW, "requirements.txt": "mcp>=2.3,<3\n"}


def block(code):
    return f"```python\n{code}```\n"


def test_markdown_gives_warnings_at_their_real_place_and_is_no_evidence(project):
    project.write({**PORTED, "README.md": f"# A\n\n> ```python\n> import os\n> {OLD}> ```\n"})
    found = [(each.severity, each.path.name, each.line, each.source[each.column - 1 :]) for each in project.check()]
    assert found == [("warning", "README.md", 5, "FastMCP")]
    assert project.fix() == []
    assert f"> import os\n> {NEW}> ```" in project.read("README.md")


@pytest.mark.parametrize(
    "text",
    [
        block(OLD) + "becomes\n" + block(NEW),
        "On SDK 1.x:\n\n" + block(OLD),
        block(f"# Before\n{OLD}# After\n{NEW}"),
        f"````text\n{block(OLD)}````\n",
    ],
)
def test_v1_that_is_shown_on_purpose_stays(text, project):
    assert project.write({**PORTED, "guide.md": text}).fix() == []
    assert project.read("guide.md") == text


def test_a_block_that_is_started_elsewhere_keeps_its_port(project):
    project.write({**PORTED, "README.md": block(f"{OLD}\nmcp = FastMCP('a', port=9000)\n") + block("mcp.run('sse')\n")})
    left = project.fix()
    assert "port=9000" in project.read("README.md")
    assert ("warning", "ctor-transport", 4, "unsafe") in [
        (each.severity, each.rule, each.line, each.fix) for each in left
    ]


def test_a_notebook_is_part_of_the_project(project):
    source = ["from server import mcp\n", "tools = await mcp.list_tools()\n", 'print("é", tools[0].inputSchema)']
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": ["import mcp.types\n", *source]}]}, indent=1)
    project.write({"server.py": f"{OLD}mcp = FastMCP('a')\n", "requirements.txt": "mcp<2", "a.ipynb": notebook})
    (found,) = (each for each in project.check() if each.path.name == "a.ipynb")
    assert notebook.splitlines()[found.line - 1][found.column - 1 : found.end_column - 1] == "tools[0].inputSchema"
    assert project.fix() == []
    assert json.loads(project.read("a.ipynb")) == json.loads(notebook.replace("inputSchema", "input_schema"))
