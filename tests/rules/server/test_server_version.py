import pytest

IMPORT = "from mcp.server.fastmcp import FastMCP\n"
BUILD = 'mcp = FastMCP("a")\n'
PYPROJECT = '[project]\nname = "tides"\nversion = "2.1"\ndependencies = ["mcp>=1.24,<2"]\n'


def fixed(project, server, init="", unsafe=True, **files):
    project.write({"pyproject.toml": PYPROJECT, "tides/__init__.py": init, "tides/data.py": "X = 1\n"})
    project.write({"tides/server.py": server, **{f"{name}.py": text for name, text in files.items()}})
    project.fix(unsafe_fixes=unsafe)
    return project.read("tides/server.py")


@pytest.mark.parametrize("build", [IMPORT + BUILD, 'from mcp.server import Server\nserver = Server("a")\n'])
def test_the_modules_own_version_is_passed(project, build):
    assert '("a", version=__version__)' in fixed(project, '__version__ = "3"\n' + build, unsafe=False)


@pytest.mark.parametrize("source", ["", "tides"])
def test_the_packages_version_is_imported(project, source):
    text = fixed(
        project, f"{IMPORT}from {source}.data import X\n{BUILD}", '__version__ = "3"\nfrom .server import mcp\n'
    )
    assert f"from {source or '.'} import __version__" in text
    assert "version=__version__" in text


@pytest.mark.parametrize(
    ("server", "init"),
    [
        (f"{IMPORT}from .data import X\n{BUILD}", 'from .server import mcp\n__version__ = "3"\n'),
        (IMPORT + BUILD, '__version__ = "3"\n'),
        (f'{IMPORT}{BUILD}__version__ = "3"\n', ""),
        (f"from numpy import __version__\n{IMPORT}{BUILD}", ""),
    ],
    ids=["circular", "may-be-a-script", "bound-later", "a-librarys"],
)
def test_the_declared_version_is_written_where_no_name_is_safe(project, server, init):
    assert 'version="2.1"' in fixed(project, server, init)


def test_metadata_is_used_where_the_project_already_needs_it(project):
    banner = 'from importlib.metadata import version\nBANNER = version("tides")\n'
    assert 'version=version("tides")' in fixed(project, IMPORT + BUILD, banner=banner)


@pytest.mark.parametrize(
    "server",
    [
        f'{IMPORT}{BUILD}mcp._mcp_server.version = "7"\n',
        'from mcp.server import Server\nserver = Server("a", "7")\n',
        "from mcp.server.mcpserver import MCPServer\n__version__ = '1'\nmcp = MCPServer('a')\n",
    ],
    ids=["assigned", "positional", "written-for-v2"],
)
def test_left_alone(project, server):
    text = fixed(project, server)
    assert "2.1" not in text
    assert "version=__version__" not in text


def test_an_assertion_on_the_constructor_follows(project):
    test = (
        "from unittest.mock import patch\n\n@patch('tides.server.FastMCP')\n"
        "def test_it(cls):\n    cls.assert_called_once_with('a')\n"
    )
    fixed(project, f"{IMPORT}def build():\n    return FastMCP('a')\n", test_server=test)
    assert "cls.assert_called_once_with('a', version=ANY)" in project.read("test_server.py")


@pytest.mark.parametrize(("check", "is_named"), [("server", False), ('server.name == "FastMCP"', True)])
def test_a_server_in_a_test_gets_the_old_name_only_if_that_is_expected(project, check, is_named):
    code = f"from mcp.server.fastmcp import FastMCP\n\nserver = FastMCP()\nassert {check}\n"
    project.write({"test_server.py": code}).fix()
    assert ('MCPServer("FastMCP")' in project.read("test_server.py")) is is_named
