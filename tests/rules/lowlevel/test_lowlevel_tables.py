import runpy

import pytest

HEAD = 'from mcp import types\nfrom mcp.server import Server\n\nserver = Server("tides", version="1")\n'


@pytest.mark.parametrize(
    "code",
    [
        "for cls in server.request_handlers:\n    print(cls)",
        "server.request_handlers.clear()",
        "del server.request_handlers[types.PingRequest]",
        "server.request_handlers.get('tools/list')",
        "def put(cls, function):\n    server.request_handlers[cls] = function",
    ],
)
def test_code_that_needs_the_whole_table_is_left_to_a_person(project, code):
    project.write({"server.py": f"{HEAD}{code}\n"})
    assert [found.rule for found in project.fix()] == ["handler-dicts"]
    assert code in project.read("server.py")


def test_a_mark_that_an_adapter_would_hide_is_left_to_a_person(project):
    code = """
import functools

def meter():
    inner = server.request_handlers[types.CallToolRequest]
    if getattr(inner, "metered", False):
        return
    @functools.wraps(inner)
    async def charge(request):
        return await inner(request)
    charge.metered = True
    server.request_handlers[types.CallToolRequest] = charge
"""
    project.write({"server.py": HEAD + code})
    assert [found.rule for found in project.fix()] == ["handler-dicts"] * 2


def test_a_key_that_is_computed_gives_its_method(project):
    code = "async def ask(request):\n    return await server.request_handlers[type(request)](request)\n"
    project.write({"server.py": HEAD + code})
    assert project.fix() == []
    assert "call_handler(server.get_request_handler(request.method), request)" in project.read("server.py")


@pytest.mark.parametrize("claim", ["len(server.request_handlers) > 0", "server.request_handlers"])
@pytest.mark.parametrize(
    ("handler", "method"),
    [("@server.list_tools()\nasync def tools():\n    return []\n", "tools/list"), ("", "ping")],
)
def test_a_claim_that_there_are_handlers_asks_for_one(project, claim, handler, method):
    project.write({"server.py": f"{HEAD}{handler}assert {claim}\n"})
    assert project.fix() == []
    assert f'assert server.get_request_handler("{method}") is not None' in project.read("server.py")
    runpy.run_path(str(project.root / "server.py"))


def test_what_only_a_test_raises_is_not_shown_to_clients(project):
    code = """
def meter(server: Server, inner):
    async def counted(request):
        return await inner(request)

    server.request_handlers[types.PingRequest] = counted
"""
    test = (
        "from server import meter, server\n\nasync def stop(request):\n    raise OSError('x')\n\nmeter(server, stop)\n"
    )
    project.write({"server.py": HEAD + code, "test_server.py": test}).fix()
    assert "add_request_handler" in project.read("server.py")
    assert "show_errors" not in project.read("server.py")


def test_an_output_schema_of_the_projects_own_adds_no_check(project):
    code = """
@server.list_tools()
async def tools():
    return [types.Tool(name="a", inputSchema={"type": "object", "required": ["b"]})]

@server.call_tool()
async def call(name, arguments):
    return []
"""
    project.write({"server.py": HEAD + code, "reports.py": "output_schema = {}\n"}).fix()
    assert "check_arguments" in project.read("server.py")
    assert "checked_output" not in project.read("server.py")


def test_a_double_follows_the_inner_server_and_its_table_is_left_to_a_person(project):
    code = """from mcp import types
from mcp.server.fastmcp import FastMCP

def is_ready(mcp: FastMCP):
    return types.PingRequest in mcp._mcp_server.request_handlers
"""
    test = """from types import SimpleNamespace
from server import is_ready

assert not is_ready(SimpleNamespace(_mcp_server=SimpleNamespace(request_handlers={})))
"""
    left = project.write({"server.py": code, "test_server.py": test}).fix()
    assert [(found.rule, found.path.name) for found in left] == [("handler-dicts", "test_server.py")]
    assert "_lowlevel_server=SimpleNamespace(" in project.read("test_server.py")


@pytest.mark.parametrize(("selected", "logs"), [("BLE", True), ("E", False)])
def test_a_failed_tool_is_logged_where_the_linter_demands_it(project, selected, logs):
    code = "@server.call_tool()\nasync def call(name, arguments):\n    return []\n"
    project.write({"server.py": HEAD + code, "ruff.toml": f'lint.select = ["{selected}"]\n'}).fix()
    assert ("exc_info=True" in project.read("server.py")) is logs
