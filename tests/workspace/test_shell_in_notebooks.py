"""Cells that IPython runs and Python would not parse."""

import json

import pytest

V1 = "from mcp.server.fastmcp import FastMCP\nmcp = FastMCP('a')\n"
V2 = "from mcp.server.mcpserver import MCPServer\nmcp = MCPServer('a')\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("%%bash\ncd /tmp\npip install mcp==1.6.0", '%%bash\ncd /tmp\npip install "mcp>=2.3,<3"'),
        ("!pip install \\\n  rich \\\n  mcp==1.6.0\nx = 1", '!pip install \\\n  rich \\\n  "mcp>=2.3,<3"\nx = 1'),
        (
            "  from mcp import McpError\n  print(McpError)",
            "  from mcp import MCPError\n  print(MCPError)",
        ),
    ],
)
def test_the_cell_is_migrated(before, after, project):
    cells = [{"cell_type": "code", "source": source.splitlines(True)} for source in (before, V1)]
    assert project.write({"a.ipynb": json.dumps({"cells": cells})}).fix() == []
    assert ["".join(cell["source"]) for cell in json.loads(project.read("a.ipynb"))["cells"]] == [after, V2]


def test_only_the_shell_lines_of_a_notebook_count_as_a_script(project):
    probe = "!python -c 'from mcp import McpError; print(McpError)'"
    cells = [{"cell_type": "code", "source": [source]} for source in ("!pip install mcp", V1, probe)]
    found = project.write({"a.ipynb": json.dumps({"cells": cells})}).check()
    messages = [each.message for each in found if each.rule == "named-in-build-file"]
    assert messages == ["`mcp.McpError` does not exist on v2."]
