"""Where the compat module lies, what it holds, and how it goes again."""

import json
import subprocess
import sys

import pytest
from mcp_migrate.rules.both.ways import OWN, WAYS

from mcp_migrate.cli.knowledge import knowledge
from mcp_migrate.workspace.settings import Major

PYPROJECT = '[project]\nname = "tides"\nversion = "1.0"\ndependencies = ["mcp>=1.10"]\n'
BUILT = PYPROJECT + '\n[build-system]\nrequires = ["setuptools"]\n'
SERVER = 'from mcp.server.fastmcp import FastMCP\n\nmcp = FastMCP("tides")\n'
FAILING_TOOL = '\n\n@mcp.tool()\ndef {name}() -> str:\n    raise {error}("No such port")\n'


def migrated(project, files):
    assert project.write({"pyproject.toml": PYPROJECT, **files}).fix(target=Major.BOTH) == []
    return project


def test_each_way_is_declared_by_a_rule_and_each_declared_way_exists():
    assert {rule.on_both for rule in knowledge().rules.values()} - {"", OWN} == WAYS.keys()


def test_a_plain_server_changes_in_one_line(project):
    migrated(project, {"server.py": SERVER})
    assert project.read("server.py") == SERVER.replace("mcp.server.fastmcp", "_mcp_compat")
    assert '"mcp>=1.10,!=2.0.*,!=2.1.*,!=2.2.*,<3"' in project.read("pyproject.toml")
    assert 'target = "both"' in project.read("pyproject.toml")
    assert "call_tool" not in project.read("_mcp_compat.py")
    assert project.check() == []


def test_poetry_gets_no_wildcards(project):
    backend = '\n[build-system]\nbuild-backend = "poetry.core.masonry.api"\n'
    migrated(project, {"pyproject.toml": PYPROJECT + backend, "tides/__init__.py": SERVER})
    assert "mcp>=1.10,!=2.0.0,!=2.0.1,!=2.1.0,!=2.1.1,!=2.2.0,<3" in project.read("pyproject.toml")


def test_it_grows_with_the_project_and_keeps_what_it_had(project):
    migrated(project, {"server.py": SERVER + FAILING_TOOL.format(name="high", error="KeyError")})
    project.write({"server.py": project.read("server.py") + FAILING_TOOL.format(name="low", error="IOError")})
    assert [(each.rule, each.path.name) for each in project.check()] == [("compat-module", "server.py")]
    assert project.fix() == []
    assert '("KeyError", "OSError")' in project.read("_mcp_compat.py")


def test_it_lies_in_the_projects_own_package_and_not_in_a_shared_namespace(project):
    files = {"acme/__init__.py": "", "acme/tides/__init__.py": "", "acme/tides/common/server.py": SERVER}
    migrated(project, {"pyproject.toml": BUILT, **files})
    assert "from .._mcp_compat import FastMCP" in project.read("acme/tides/common/server.py")
    assert "acme/tides/_mcp_compat.py" in project.snapshot()


def test_a_list_of_modules_gets_it_and_loses_it_again(project):
    listing = BUILT + '\n[tool.setuptools]\npy-modules = ["server"]\n'
    migrated(project, {"pyproject.toml": listing, "server.py": SERVER})
    assert 'py-modules = ["server", "_mcp_compat"]' in project.read("pyproject.toml")
    project.fix(target=Major.V2)
    assert 'py-modules = ["server"]' in project.read("pyproject.toml")


def test_a_wheel_that_would_lack_it_is_named(project):
    left = project.write({"pyproject.toml": BUILT, "tides.py": SERVER}).fix(target=Major.BOTH)
    assert [(each.rule, each.path.name, each.line) for each in left] == [("compat-module", "tides.py", 1)]


def test_a_script_that_could_not_import_it_is_named(project):
    script = SERVER + '\nif __name__ == "__main__":\n    mcp.run()\n'
    project.write({"pyproject.toml": PYPROJECT, "app/__init__.py": "", "app/server.py": script})
    assert [(each.rule, each.line) for each in project.fix(target=Major.BOTH)] == [("compat-module", 1)]


def test_a_script_of_an_installed_package_imports_it_by_its_full_name(project):
    files = {"tides/__init__.py": "", "tides/server.py": SERVER, "README.md": "mcp dev tides/server.py\n"}
    migrated(project, {"pyproject.toml": BUILT, **files})
    assert project.read("tides/server.py") == SERVER.replace("mcp.server.fastmcp", "tides._mcp_compat")


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({"server.py": SERVER, "Dockerfile": "RUN pip install .\nCOPY server.py /app/\n"}, ["server.py"]),
        ({"server.py": SERVER, "Dockerfile": "RUN pip install .\nCOPY . /app/\n"}, []),
        ({"app/__init__.py": "", "app/server.py": SERVER, "README.md": "mcp dev app/server.py\n"}, ["server.py"]),
        ({"app/__init__.py": "", "app/server.py": SERVER, "README.md": "See app/server.py\n"}, []),
    ],
)
def test_a_way_of_running_that_would_miss_it_is_named(project, files, named):
    left = project.write({"pyproject.toml": PYPROJECT, **files}).fix(target=Major.BOTH)
    assert [each.path.name for each in left] == named


def test_an_optional_import_does_not_break_the_others(project):
    optional = "try:\n    from mcp.client.streamable_http import streamablehttp_client\nexcept ImportError:\n    pass\n"
    migrated(project, {"server.py": SERVER, "client.py": optional})
    assert "with suppress(AttributeError, ImportError):\n        streamablehttp_client" in project.read(
        "_mcp_compat.py"
    )
    assert project.check() == []


def test_a_patch_of_the_sdks_class_follows_it_there_and_back(project):
    test = 'from unittest.mock import patch\n\nimport tides\n\npatch("mcp.server.fastmcp.FastMCP")\n'
    migrated(project, {"tides/__init__.py": SERVER, "tests/test_it.py": test})
    assert 'patch("tides._mcp_compat.FastMCP")' in project.read("tests/test_it.py")
    project.fix(target=Major.V2)
    assert 'patch("mcp.server.mcpserver.MCPServer")' in project.read("tests/test_it.py")


def test_a_patch_of_httpx_follows_it_there_and_back(project):
    client = "import httpx\nfrom mcp.client.sse import sse_client\n\nsse_client('u', auth=httpx.BasicAuth('a', 'b'))\n"
    test = 'from unittest.mock import patch\n\npatch("client.httpx.BasicAuth")\n'
    project.write({"pyproject.toml": PYPROJECT, "client.py": client, "test_it.py": test}).fix(target=Major.BOTH)
    assert 'patch("client.sdk_httpx.BasicAuth")' in project.read("test_it.py")
    project.fix(target=Major.V2)
    assert 'patch("client.httpx2.BasicAuth")' in project.read("test_it.py")


def test_going_on_to_v2_gives_what_a_direct_fix_gives(project):
    files = {"pyproject.toml": PYPROJECT, "server.py": SERVER + FAILING_TOOL.format(name="high", error="ValueError")}
    project.write(files).fix()
    direct = project.snapshot()
    migrated(project, files).fix(target=Major.V2)
    assert project.snapshot() == direct


def test_it_stays_while_a_dependency_needs_v1(project):
    migrated(project, {"server.py": SERVER, "pyproject.toml": PYPROJECT.replace('"]', '", "fastmcp>=2,<3"]')})
    before = project.snapshot()
    assert "dependency-blocker" in {each.rule for each in project.fix(target=Major.V2)}
    assert project.snapshot() == before


def test_it_stays_while_the_project_tests_the_major(project):
    migrated(project, {"server.py": SERVER}).write({"main.py": "from _mcp_compat import MCP_V2\n\nprint(MCP_V2)\n"})
    before = project.snapshot()
    assert [(each.path.name, each.line) for each in project.fix(target=Major.V2)] == [("main.py", 3)]
    assert project.snapshot() == before


@pytest.mark.parametrize("targets", [["both"], ["both", "v2"]])
def test_the_patch_of_diff_does_what_fix_does_and_can_be_reversed(project, targets):
    project.write({"pyproject.toml": PYPROJECT, "server.py": SERVER})
    for target in targets[:-1]:
        project.fix(target=Major(target))
    before, patch = project.snapshot(), project.run("diff", "--target", targets[-1]).stdout
    project.fix(target=Major(targets[-1]))
    subprocess.run(["git", "apply", "-R"], cwd=project.root, input=patch, text=True, check=True)
    assert project.snapshot() == before


def test_json_gives_the_new_file_as_an_edit(project):
    project.write({"pyproject.toml": PYPROJECT, "server.py": SERVER})
    said = json.loads(project.run("check", "--target", "both", "--output-format", "json").stdout)
    (finding,) = [each for each in said["findings"] if each["rule"] == "compat-module"]
    assert "MCP_V2 =" in json.dumps(finding)


def test_a_requests_meta_lacks_the_keys_that_describe_the_connection(project):
    code = (
        "from mcp.server.fastmcp import Context\n\n\n"
        "def forwarded(ctx: Context):\n    return ctx.request_context.meta.model_extra\n"
    )
    migrated(project, {"server.py": code})
    probe = (
        "from types import SimpleNamespace as Double\nimport server\n"
        "meta = {'trace': 7, 'progress_token': 1, 'io.modelcontextprotocol/clientInfo': {}}\n"
        "print(server.forwarded(Double(request_context=Double(meta=meta))))"
    )
    done = subprocess.run([sys.executable, "-c", probe], cwd=project.root, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("{'trace': 7}\n", "")
