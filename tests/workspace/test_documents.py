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
    assert [(each.severity, each.rule, each.line) for each in left] == [("warning", "ctor-transport", 4)]


def test_a_notebook_is_part_of_the_project(project):
    source = ["from server import mcp\n", "tools = await mcp.list_tools()\n", 'print("é", tools[0].inputSchema)']
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": ["import mcp.types\n", *source]}]}, indent=1)
    project.write({"server.py": f"{OLD}mcp = FastMCP('a')\n", "requirements.txt": "mcp<2", "a.ipynb": notebook})
    (found,) = (each for each in project.check() if each.path.name == "a.ipynb")
    assert notebook.splitlines()[found.line - 1][found.column - 1 : found.end_column - 1] == "tools[0].inputSchema"
    assert project.fix() == []
    assert json.loads(project.read("a.ipynb")) == json.loads(notebook.replace("inputSchema", "input_schema"))


@pytest.mark.parametrize(
    ("opening", "indent"),
    [
        ("- ```python\n", "  "),
        ("!!! note\n\n    ```py title='a'\n", "    "),
        ("<Tab>\n```python\n", ""),
        ("> 1. ```python\n", ">    "),
    ],
    ids=["list item", "admonition", "tag", "list in a quote"],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_fence_inside_another_block(opening, indent, newline, project):
    text = f"{opening}{indent}{OLD}{indent}print(FastMCP)\n{indent}```\n".replace("\n", newline)
    assert project.write({**PORTED, "guide.md": text}).fix() == []
    assert project.read("guide.md") == text.replace("fastmcp", "mcpserver").replace("FastMCP", "MCPServer")


def notebook_of(*sources):
    cells = [{"cell_type": "code", "source": source.splitlines(keepends=True)} for source in sources]
    return json.dumps({"cells": cells}, indent=1)


def test_each_file_that_a_notebook_writes_keeps_its_own_imports(project):
    before = notebook_of(
        f"%%writefile a.py\n{OLD}\nmcp = FastMCP('a', 'Hi.')\n",
        f"{OLD}\nprint(FastMCP)",
        f"%%writefile b.py\n{OLD}",
        "%%writefile c.py\nclass FastMCP: ...\nprint(FastMCP)",
        "%%writefile -a b.py\nprint(FastMCP)\n",
    )
    project.write({"requirements.txt": "mcp", "a.ipynb": before})
    found = next(each for each in project.check(with_edits=True) if each.rule == "ctor-positional")
    assert before.splitlines()[found.line - 1][found.column - 1 : found.end_column - 1] == "'Hi.'"
    assert {found.path, *(edit.path for edit in found.edits)} == {project.root / "a.ipynb"}
    assert project.fix() == []
    assert project.read("requirements.txt") == "mcp>=2.3,<3"
    assert project.read("a.ipynb") == notebook_of(
        f"%%writefile a.py\n{NEW}\nmcp = MCPServer('a', instructions='Hi.')\n",
        f"{NEW}\nprint(MCPServer)",
        f"%%writefile b.py\n{NEW}",
        "%%writefile c.py\nclass FastMCP: ...\nprint(FastMCP)",
        "%%writefile -a b.py\nprint(MCPServer)\n",
    )
