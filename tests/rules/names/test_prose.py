import pytest

V1 = {"requirements.txt": "mcp<2\n"}
SERVER = (
    'from mcp import McpError\nfrom mcp.server.fastmcp import FastMCP\n\nmcp = FastMCP("tides")\nERRORS = (McpError,)\n'
)


def after_fix(project, text, name="server.py", **files):
    code = SERVER + text if name == "server.py" else text
    assert project.write({**V1, "server.py": SERVER, name: code, **files}).fix() == []
    return project.read(name)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# Start a FastMCP server.\n", "# Start an MCP server.\n"),
        ("x = 1  # FastMCP.run() blocks\n", "x = 1  # MCPServer.run() blocks\n"),
        ("# See mcp.server.fastmcp.Image\n", "# See mcp.server.mcpserver.Image\n"),
        ('def f():\n    """Raises McpError."""\n', '"""Raises MCPError."""'),
    ],
)
def test_comments_and_docstrings_follow_the_code(project, before, after):
    assert after in after_fix(project, before)


@pytest.mark.parametrize(
    "text",
    [
        "# On v1 this was\n# called FastMCP.\n",
        "# https://example.com/FastMCP/issues\n",
        'LABEL = "# FastMCP"\n',
        "# FastMCP " + "x" * 78 + "\n",
        '@mcp.tool()\nasync def tide() -> int:\n    """Served by FastMCP."""\n    return 1\n',
        'async def tide() -> int:\n    """Served by FastMCP."""\n    return 1\n\n\nmcp.add_tool(tide)\n',
        'class Query(BaseModel):\n    """Parsed by FastMCP."""\n',
    ],
)
def test_descriptions_links_and_history_stay(project, text):
    assert text in after_fix(project, text)


def test_the_name_stays_where_the_standalone_package_is_used_too(project):
    assert "# A FastMCP proxy\n" in after_fix(project, "# A FastMCP proxy\n", **{"proxy.py": "import fastmcp\n"})


def test_markdown_prose_and_examples_change_together(project):
    text = (
        "# FastMCP notes\n\nTools raise `McpError`.\n\n```python\nfrom mcp import McpError\n```\n\n"
        "See [FastMCP](https://example.com).\n\n## Release history\n\nFirst used FastMCP.\n"
    )
    assert after_fix(project, text, "README.md") == text.replace("McpError", "MCPError")


def test_a_changelog_stays(project):
    assert after_fix(project, "- Use FastMCP\n", "CHANGELOG.md") == "- Use FastMCP\n"


def test_a_hand_port_is_left_alone(project):
    code = "from mcp.server import MCPServer\n\n# Like FastMCP\nmcp = MCPServer('a', version='1')\n"
    project.write({"requirements.txt": "mcp>=2.3,<3\n", "server.py": code}).fix()
    assert project.read("server.py") == code
