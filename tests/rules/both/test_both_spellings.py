"""How code is spelt for both majors, and what `check` then guards."""

import pytest

from mcp_migrate.workspace.settings import Major

PYPROJECT = '[project]\nname = "tides"\nversion = "1.0"\ndependencies = ["mcp>=1.10"]\n'
CLIENT = "from mcp import ClientSession, McpError, types\n\n\nasync def use(session: ClientSession, error: McpError):\n"
RESULT = CLIENT + '    result = await session.call_tool("tide")\n'
SERVER = 'from mcp.server.fastmcp import Context, FastMCP\n\nmcp = FastMCP("tides")\n\n\n'
TOOL = SERVER + "@mcp.tool()\nasync def tide(ctx: Context):\n"


@pytest.mark.parametrize(
    ("start", "old", "new"),
    [
        (RESULT, "return result.isError", "return get_is_error(result)"),
        (CLIENT, "return types.Completion(values=[]).hasMore", 'sdk_field(types.Completion(values=[]), "hasMore")'),
        (RESULT, "result.isError = True", 'set_field(result, "isError", True)'),
        (RESULT, 'return getattr(result, "isError", False)', 'return sdk_field(result, "isError", False)'),
        (
            RESULT,
            "match result:\n        case types.CallToolResult(isError=True): ...",
            "case types.CallToolResult(isError=True) | types.CallToolResult(is_error=True)",
        ),
        (
            CLIENT,
            "match session:\n        case types.ServerNotification(root=types.ProgressNotification()): ...",
            "case object(root=types.ProgressNotification()) | types.ProgressNotification()",
        ),
        (CLIENT, 'await session.list_tools("2")', 'session.list_tools(**from_cursor("2"))'),
        (CLIENT, "return error.args[0]", "return error.error.message"),
        (CLIENT, "return error.error.code == 408", "error.error.code == REQUEST_TIMEOUT"),
        (CLIENT, "return error.error.code == 32600", "error.error.code == SESSION_LOST"),
        (CLIENT, "match error.error.code:\n        case 408: ...", "case 408 | -32001"),
        (TOOL, 'await ctx.info(message="high")', 'ctx.info("high")'),
        (TOOL, "return ctx.client_id", 'sdk_field(ctx, "client_id")'),
        (TOOL, "own: Context[object, dict, object] = ctx", "Context[object, dict]"),
    ],
)
def test_spells_it_for_both_majors(project, start, old, new):
    project.write({"pyproject.toml": PYPROJECT + "\n[tool.ruff]\nline-length = 120\n", "app.py": f"{start}    {old}\n"})
    assert project.fix(target=Major.BOTH) == []
    assert new in project.read("app.py")


def test_only_v2_is_given_the_projects_version(project):
    project.write({"pyproject.toml": PYPROJECT, "app.py": '__version__ = "1.0"\n' + SERVER}).fix(target=Major.BOTH)
    assert 'FastMCP("tides", **on_v2(version=__version__))' in project.read("app.py")
    assert "Features" not in project.read("_mcp_compat.py")


def test_a_handler_for_an_early_release_takes_the_later_argument(project):
    code = 'from mcp.server import Server\n\nserver = Server("tides")\n\n\n@server.completion()\nasync def complete(ref, argument): ...\n'
    project.write({"pyproject.toml": PYPROJECT, "app.py": code}).fix(target=Major.BOTH)
    assert "complete(ref, argument, _context=None)" in project.read("app.py")


@pytest.mark.parametrize(("requirement", "lines"), [("==1.12.0", [6]), ("==1.30.0", [])])
def test_a_host_check_that_is_new_to_the_project_is_named(project, requirement, lines):
    code = SERVER + 'mcp.settings.host = "0.0.0.0"\nmcp.run("sse")\n'
    project.write({"pyproject.toml": PYPROJECT.replace(">=1.10", requirement), "app.py": code})
    assert [each.line for each in project.fix(target=Major.BOTH) if each.is_error] == lines


@pytest.mark.parametrize(("annotation", "source"), [("", "_mcp_compat"), (": ToolAnnotations", "mcp.types")])
def test_a_class_that_is_only_built_with_old_keywords_is_hidden_from_type_checkers(project, annotation, source):
    code = f"from mcp.types import ToolAnnotations\n\nhints{annotation} = ToolAnnotations(readOnlyHint=True)\n"
    assert project.write({"pyproject.toml": PYPROJECT, "app.py": code}).fix(target=Major.BOTH) == []
    assert project.read("app.py") == code.replace("mcp.types", source)


def test_a_module_without_a_successor_keeps_its_import_and_is_named(project):
    code = "from mcp.server import websocket\n\nserve = websocket.websocket_server\n"
    left = project.write({"pyproject.toml": PYPROJECT, "app.py": code}).fix(target=Major.BOTH)
    assert {each.rule for each in left} == {"websocket"}
    assert project.read("app.py") == code


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("return result.isError", "camel-attribute"),
        ("return result.is_error", "v2-only"),
        ("return session.server_capabilities", "v2-only"),
        ("return error.code", "v2-only"),
        ("from mcp import Client", "v2-only"),
    ],
)
def test_check_guards_either_side(project, line, rule):
    project.write({"pyproject.toml": PYPROJECT, "app.py": RESULT}).fix(target=Major.BOTH)
    project.write({"app.py": f"{project.read('app.py')}    {line}\n"})
    assert [(each.rule, each.is_error) for each in project.check()] == [(rule, True)]


@pytest.mark.parametrize(
    "lines",
    [
        "from _mcp_compat import MCP_V2\n    return result.is_error if MCP_V2 else result.isError",
        'return getattr(result, "is_error", None) or getattr(result, "isError", None)',
        'from importlib.metadata import version\n    if version("mcp").startswith("1."):\n'
        "        return result.isError\n    return result.is_error",
    ],
)
def test_check_accepts_code_that_minds_the_major(project, lines):
    project.write({"pyproject.toml": PYPROJECT, "app.py": RESULT}).fix(target=Major.BOTH)
    project.write({"app.py": f"{project.read('app.py')}    {lines}\n"})
    assert project.check() == []


def test_a_project_for_v2_is_not_opened_to_v1(project):
    files = {"pyproject.toml": PYPROJECT.replace("1.10", "2.3,<3"), "app.py": "from mcp.server import MCPServer\n"}
    before = project.write(files).snapshot()
    assert "v2-only" in {each.rule for each in project.fix(target=Major.BOTH)}
    assert project.snapshot() == before


def test_an_error_made_from_a_bare_text_is_named(project):
    files = {"pyproject.toml": PYPROJECT.replace(">=1.10", "==1.1.0"), "app.py": CLIENT + '    raise McpError("No")\n'}
    assert "mcp-error-ctor" in {each.rule for each in project.write(files).fix(target=Major.BOTH)}
    assert 'raise McpError("No")' in project.read("app.py")


def test_the_extra_that_v1_needs_stays(project):
    project.write({"pyproject.toml": PYPROJECT.replace("mcp>", "mcp[ws]>"), "app.py": SERVER}).fix(target=Major.BOTH)
    assert '"mcp[ws]>=1.10,' in project.read("pyproject.toml")


def test_the_record_of_the_target_is_set_off_from_the_next_table(project):
    tables = "\n[tool.ruff]\nline-length = 99\n\n[build-system]\nrequires = []\n"
    project.write({"pyproject.toml": PYPROJECT + tables, "app/__init__.py": SERVER}).fix(target=Major.BOTH)
    assert '99\n\n[tool.mcp-migrate]\ntarget = "both"\n\n[build-system]' in project.read("pyproject.toml")
