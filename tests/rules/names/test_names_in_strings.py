import pytest

V1 = {"requirements.txt": "mcp<2\n", "app.py": "from mcp.server.fastmcp import FastMCP\n\nKIND = FastMCP\n"}


def errors(found):
    return [(each.rule, each.path.name) for each in found if each.severity == "error"]


@pytest.mark.parametrize(
    "target", ['f"{HOME}.FastMCP"', 'HOME + ".FastMCP"', '"%s.FastMCP" % HOME', 'f"{app.__name__}.FastMCP"']
)
def test_a_computed_patch_target_follows_the_name(project, target):
    test = f'from unittest.mock import patch\nimport app\n\nHOME = "app"\npatch({target})\n'
    project.write({**V1, "test_app.py": test}).fix()
    assert project.read("test_app.py") == test.replace("FastMCP", "MCPServer")


def test_a_computed_target_in_the_standalone_packages_user_stays(project):
    test = 'from unittest.mock import patch\n\nHOME = "proxy"\npatch(f"{HOME}.FastMCP")\n'
    project.write({**V1, "proxy.py": "from fastmcp import FastMCP\n", "test_app.py": test}).fix()
    assert project.read("test_app.py") == test


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('wrap("mcp.server.fastmcp", "FastMCP.list_tools")', 'wrap("mcp.server.mcpserver", "MCPServer.list_tools")'),
        ('T = {"module": "mcp.shared.exceptions", "name": "McpError"}', '"name": "MCPError"'),
        ('T = "mcp.server.fastmcp:FastMCP"', '"mcp.server.mcpserver:MCPServer"'),
    ],
)
def test_a_name_in_pieces_is_renamed(project, before, after):
    assert project.write({**V1, "spans.py": f"{before}\n"}).fix() == []
    assert after in project.read("spans.py")


@pytest.mark.parametrize(
    "code",
    [
        'T = [("mcp.shared.session", "BaseSession", "send_request")]',
        'wrap(module="mcp.server.lowlevel.server", name="Server._handle_request")',
        'from importlib import import_module\n\nT = ["mcp.shared.session.BaseSession.send_request"]',
    ],
)
def test_a_target_that_is_gone_needs_a_person(project, code):
    assert {name for _, name in errors(project.write({**V1, "spans.py": f"{code}\n"}).fix())} == {"spans.py"}


@pytest.mark.parametrize(
    "code", ['T = ("mcp.client.session", "ClientSession", "call_tool")', 'LEVELS = [("mcp.client.sse", "INFO")]']
)
def test_a_table_that_still_works_is_left_alone(project, code):
    assert project.write({**V1, "spans.py": f"{code}\n"}).fix() == []


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("run.sh", 'python -c "from mcp.server.fastmcp import FastMCP"', "from mcp.server.mcpserver import MCPServer"),
        ("Dockerfile", "RUN python3 -c 'import mcp.server.fastmcp'", "import mcp.server.mcpserver'"),
        ("app.spec", 'hidden = ["mcp.server.fastmcp.tools"]', '["mcp.server.mcpserver.tools"]'),
        ("run.sh", "# needs mcp.server.fastmcp", "# needs mcp.server.fastmcp"),
    ],
)
def test_build_files_follow(project, name, before, after):
    assert project.write({**V1, name: f"{before}\n"}).fix() == []
    assert after in project.read(name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("run.sh", "python - <<END\nfrom mcp.server.fastmcp import FastMCP\nFastMCP('a', port=1).run()\nEND\n"),
        ("app.spec", 'datas = copy_metadata("mcp") + copy_metadata("httpx")\n'),
    ],
)
def test_a_build_file_that_needs_more_than_a_name_is_reported(project, name, text):
    assert errors(project.write({**V1, name: text}).fix()) == [("named-in-build-file", name)]


@pytest.mark.parametrize(("use", "severity"), [("text.count(OLD)", "warning"), ("__import__(OLD)", "error")])
def test_on_v2_an_old_path_is_an_error_only_where_it_is_loaded(project, use, severity):
    code = f'from mcp.server.mcpserver import MCPServer\n\nOLD = "mcp.server.fastmcp"\n{use}\n'
    found = project.write({"requirements.txt": "mcp>=2.3,<3\n", "lint.py": code}).check()
    assert [(each.rule, each.severity) for each in found] == [("fastmcp-module", severity)]
