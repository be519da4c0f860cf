"""When `report` and `fix` point to the target `both`."""

import pytest

BUILT = '[project]\nname = "tides"\nversion = "1"\ndependencies = ["mcp>=1.10"]\n\n[build-system]\nrequires = []\n'
SERVER = 'from mcp.server.fastmcp import FastMCP\n\nmcp = FastMCP("tides")\n'
ADAPTER = "from mcp.types import Tool\n\n\ndef {}(tool: Tool):\n    return tool.inputSchema\n"


def test_a_blocked_project_is_offered_it_and_gets_through(project):
    project.write({"requirements.txt": "mcp\nfastmcp>=2,<3\n", "server.py": SERVER})
    assert "Recommendation: support both majors" in project.run("report").stdout
    refused = project.run("fix")
    assert "Next: `mcp-migrate fix --target both`" in refused.stdout + refused.stderr
    assert project.run("fix", "--target", "both").returncode == 0
    assert "Recommendation: nothing to do" in project.run("report").stdout


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        (ADAPTER.format("schema_of"), "support both majors"),
        (ADAPTER.format("_schema_of"), "migrate now"),
        (SERVER + ADAPTER.format("schema_of") + "\n\nmcp.run()\n", "migrate now"),
    ],
)
def test_it_is_recommended_to_a_library_that_exposes_the_sdks_types(project, code, advice):
    project.write({"pyproject.toml": BUILT, "tides/__init__.py": "", "tides/tools.py": code})
    assert f"Recommendation: {advice}" in project.run("report").stdout


def test_the_way_back_is_told_where_errors_remain(project):
    project.write({"requirements.txt": "mcp\n", "server.py": "from mcp.server import websocket\n" + SERVER})
    done = project.run("fix", "--target", "both")
    assert "will not work on both majors until this place is edited" in done.stdout + done.stderr
    assert "go back with `git " in done.stdout + done.stderr
