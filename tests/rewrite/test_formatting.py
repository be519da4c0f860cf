"""The project's formatter and import order are as content after `fix` as they were before."""

import subprocess

import pytest
from ruff.__main__ import find_ruff_bin

PROJECT = '[project]\nname = "tides"\nversion = "1"\ndependencies = ["mcp<2"]\n'
TIDY = """\
from mcp.server.fastmcp import FastMCP
from mcp.types import Tool

from tides.tables import TABLES

app = FastMCP("tides", "The tide tables of three harbours.")
print(TABLES, Tool)
"""


def ruff(project, *arguments):
    return subprocess.run([find_ruff_bin(), *arguments, "--no-cache"], cwd=project.root, capture_output=True).returncode


@pytest.mark.parametrize(
    "settings",
    [
        {"pyproject.toml": PROJECT + "[tool.ruff]\nline-length = 62\n"},
        {"ruff.toml": 'extend = "base/ruff-base.toml"\n', "base/ruff-base.toml": "line-length = 62\n"},
        {"src/.ruff.toml": "line-length = 62\n"},
    ],
)
def test_a_tidy_file_stays_so_under_its_own_settings(settings, project):
    files = {"pyproject.toml": PROJECT, "src/tides/__init__.py": "", "src/tides/tables.py": "TABLES = 1\n"}
    project.write(files | {"src/tides/server.py": TIDY} | settings)
    assert ruff(project, "format", "--check") == ruff(project, "check", "--select=I") == 0
    assert project.fix() == []
    assert 'MCPServer(\n    "tides",' in project.read("src/tides/server.py")
    assert ruff(project, "format", "--check") == ruff(project, "check", "--select=I") == 0


def test_the_line_length_of_black_is_kept(project):
    code = TIDY.replace("three harbours", "three harbours, and of two rivers too")
    project.write({"pyproject.toml": PROJECT + "[tool.black]\nline-length = 140\n", "server.py": code}).fix()
    assert 'app = MCPServer("tides", instructions="The tide' in project.read("server.py")


@pytest.mark.parametrize("settings", ["line-length = 62", "line-length = 62\nunknown-to-ruff = 1"])
def test_in_an_untidy_file_only_our_long_lines_are_split(settings, project):
    untouched = "x = { 'a':1 }\nprint( x, 'a line that was too long already, and that has no edit' )\n"
    project.write({"pyproject.toml": f"{PROJECT}[tool.ruff]\n{settings}\n", "server.py": TIDY + untouched}).fix()
    code = project.read("server.py")
    assert code.endswith(untouched)
    assert 'app = MCPServer(\n    "tides",' in code


def test_a_new_module_follows_the_import_order_that_its_neighbours_break(project):
    server = (
        "from mcp.server import Server\nimport os\nfrom tides import TOOLS\n\n"
        "server = Server(os.name, version='1')\n\n"
        "@server.list_tools()\nasync def tools():\n    return TOOLS\n\n"
        "@server.call_tool()\nasync def call(name, arguments):\n    return load(name)\n"
    )
    settings = PROJECT + "[tool.ruff.lint.isort]\nno-sections = true\n"
    files = {"tides/__init__.py": "TOOLS = []\n", "tides/one.py": server, "tides/two.py": server}
    project.write({"pyproject.toml": settings, **files}).fix()
    assert ruff(project, "check", "--select=I", "tides/_mcp_support.py") == 0


@pytest.mark.parametrize("source", ["tides.py", "tides/__init__.py", "src/tides/tables/ports.py"])
def test_an_import_of_the_projects_own_stays_in_its_section(source, project):
    own = source.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    code = (
        f"from mcp.server.fastmcp import FastMCP\nfrom mcp.server.lowlevel import Server\n\nfrom {own} import PORTS\n"
    )
    uses = '\nprint(FastMCP("a"), Server, PORTS)\n'
    project.write({"server.py": code + uses, source: "PORTS = []\n", "requirements.txt": "mcp"}).fix()
    assert project.read("server.py").splitlines()[:4] == [
        "from mcp.server.lowlevel import Server",
        "from mcp.server.mcpserver import MCPServer",
        "",
        f"from {own} import PORTS",
    ]
