"""Faults that stand one step away from their usual spelling."""

import pytest

V1 = {"requirements.txt": "mcp>=1.24,<2\n"}
SERVER = 'from mcp.server.fastmcp import Context, FastMCP\n\nmcp = FastMCP("a")\n\n\n'


def rules_left(project, **files):
    project.write({**V1, **{f"{name}.py": text for name, text in files.items()}})
    return [each.rule for each in project.fix()]


@pytest.mark.parametrize("aside", ["ctx.elicit", 'getattr(ctx, "elicit", None)', "partial(ctx.elicit, schema=Sure)"])
def test_a_question_through_a_variable_is_an_error(project, aside):
    tool = f'@mcp.tool()\nasync def wipe(ctx: Context):\n    ask = {aside}\n    return await ask("Wipe?")\n'
    assert rules_left(project, server=f"from functools import partial\n{SERVER}{tool}") == ["no-back-channel"]


def test_a_probe_for_the_method_is_no_question(project):
    tool = '@mcp.tool()\nasync def able(ctx: Context):\n    return callable(getattr(ctx, "elicit", None))\n'
    assert rules_left(project, server=SERVER + tool) == []


def test_a_wrapper_that_is_known_by_its_class_is_left_to_a_person(project):
    server = """\
from mcp.server import Server
from mcp.types import PingRequest

class Counted:
    def __init__(self, inner):
        self.inner = inner

def install(server: Server):
    current = server.request_handlers[PingRequest]
    if not isinstance(current, Counted):
        server.request_handlers[PingRequest] = Counted(current)
"""
    assert rules_left(project, server=server) == ["handler-dicts"] * 2


@pytest.mark.parametrize(
    "body",
    [
        'with patch.multiple("server", FastMCP=DEFAULT) as made:\n        assert made["FastMCP"]',
        'name = "FastMCP"\n    patch("server." + name).start()',
        'for name in ("FastMCP", "Context"):\n        patch.object(server, name).start()',
    ],
)
def test_a_class_that_is_patched_by_a_loose_name_keeps_it(project, body):
    test = f"from unittest.mock import DEFAULT, patch\nimport server\n\ndef test_it():\n    {body}\n"
    rules_left(project, server=SERVER, test_server=test)
    assert "MCPServer as FastMCP" in project.read("server.py")
    assert project.read("test_server.py") == test


def test_a_renamed_keyword_is_followed_into_a_mapping(project):
    code = 'def copy(ctx: Context):\n    parts = {"fastmcp": ctx.fastmcp}\n    return Context(**parts)\n'
    assert rules_left(project, server=SERVER + code) == []
    assert '{"mcp_server": ctx.mcp_server}' in project.read("server.py")


def test_a_key_that_is_read_elsewhere_is_not_renamed(project):
    code = 'def run(ctx: Context):\n    parts = {"fastmcp": None}\n    return Context(**parts), parts["fastmcp"]\n'
    assert rules_left(project, server=SERVER + code) == ["context-fastmcp"]
    assert '{"fastmcp": None}' in project.read("server.py")


@pytest.mark.parametrize("state", ['vars(ctx.session)["cart"]', 'ctx.session.__dict__["cart"]', "ctx.session is OWNER"])
def test_state_on_the_session_itself_is_an_error(project, state):
    tool = f"@mcp.tool()\nasync def cart(ctx: Context):\n    return {state}\n"
    assert rules_left(project, server=SERVER + tool) == ["session-identity"]


@pytest.mark.parametrize(
    "middleware",
    [
        'scope["visit"] = dict(scope["headers"]).get(b"mcp-session-id")',
        'scope["visit"] = next((v for k, v in scope["headers"] if k == b"mcp-session-id"), None)',
        'for k, v in scope["headers"]:\n        if k.lower() == b"mcp-session-id":\n            scope["visit"] = v',
    ],
)
def test_the_session_header_is_followed_through_the_scope(project, middleware):
    tool = '@mcp.tool()\nasync def cart(ctx: Context):\n    return CARTS[ctx.request_context.request.scope["visit"]]\n'
    left = rules_left(project, server=SERVER + tool, tagging=f"def tag(scope):\n    {middleware}\n")
    assert left == ["session-id-header"]


@pytest.mark.parametrize(
    "change", ["options.instructions = HELP", 'options = options.model_copy(update={"instructions": HELP})']
)
def test_instructions_that_are_set_on_the_options_reach_the_server(project, change):
    server = f"""\
from mcp.server import Server

server = Server("a", version="1")
HELP = "Name the port."

async def serve(read, write):
    options = server.create_initialization_options()
    {change}
    await server.run(read, write, options)
"""
    assert rules_left(project, server=server) == []
    assert project.read("server.py").count(f"    server.instructions = HELP\n    {change}\n") == 1


def test_a_timeout_that_own_code_reads_as_a_duration_is_not_made_a_number(project):
    code = """\
from datetime import timedelta
from mcp import ClientSession

class Canned:
    def call_tool(self, name, read_timeout_seconds):
        return read_timeout_seconds.total_seconds()

def use(source):
    return source.call_tool("a", read_timeout_seconds=timedelta(seconds=9))

use(Canned())
use(ClientSession(read, write))
"""
    assert rules_left(project, client=code) == ["timeout-seconds"]
    assert "timedelta(seconds=9)" in project.read("client.py")


@pytest.mark.parametrize(
    ("name", "left"),
    [
        ('BASE + ".fastmcp"', ["named-in-pieces"]),
        ('f"{BASE}.fastmcp"', ["named-in-pieces"]),
        ('".fastmcp", BASE', ["named-in-pieces"]),
        ('BASE + ".stdio"', []),
    ],
)
def test_a_module_whose_name_is_put_together(project, name, left):
    assert rules_left(project, app=f'import importlib\nBASE = "mcp.server"\nimportlib.import_module({name})\n') == left


@pytest.mark.parametrize("name", ["server.py.j2", "server.pyi"])
def test_a_template_or_stub_is_named_once(project, name):
    project.write({name: "from mcp.server.fastmcp import FastMCP\nfrom mcp import McpError\n"})
    assert rules_left(project, app=SERVER) == ["named-in-template"]


@pytest.mark.parametrize(("names", "left"), [("load()", ["camel-string"]), ("Tool.model_fields", []), ('["name"]', [])])
def test_a_field_that_is_named_by_data(project, names, left):
    code = f"from mcp import Tool\n\ndef row(tool: Tool):\n    return [getattr(tool, name) for name in {names}]\n"
    assert rules_left(project, app=code) == left


@pytest.mark.parametrize(("error", "left"), [("RuntimeError", ["future-exception-text"]), ("ToolError", [])])
def test_text_that_a_tool_gets_from_a_future(project, error, left):
    code = f"""\
from mcp.server.fastmcp.exceptions import ToolError

@mcp.tool()
async def ask():
    PENDING[1] = loop.create_future()
    return await PENDING[1]

def refuse():
    PENDING[1].set_exception({error}("The device said no"))
"""
    assert rules_left(project, server=SERVER + code) == left


def test_the_event_limit_is_named_for_a_transport_from_a_table(project):
    code = """\
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client

TRANSPORTS = {"sse": sse_client, "stdio": stdio_client}

def connect(kind, target):
    return TRANSPORTS[kind](target)

def tools(session):
    return session.list_tools()
"""
    assert rules_left(project, client=code) == ["sse-event-cap"]


@pytest.mark.parametrize(("source", "is_shared"), [('TABLE["a"]', True), ("[]", False)])
def test_a_list_that_grows_in_place_keeps_its_tool_on_the_loop(project, source, is_shared):
    tool = f'TABLE = {{"a": []}}\n\n@mcp.tool()\ndef add(key: str):\n    rows = {source}\n    rows += [key]\n'
    assert rules_left(project, server=SERVER + tool) == []
    assert ("async def add" in project.read("server.py")) == is_shared


def test_a_dump_to_an_open_file_does_not_run_twice(project):
    tool = (
        '@mcp.tool()\nasync def wipe(ctx: Context):\n    json.dump({}, JOURNAL)\n    await ctx.elicit("Wipe?", Sure)\n'
    )
    assert rules_left(project, server=f"import json\n{SERVER}{tool}") == ["no-back-channel"]


@pytest.mark.parametrize(
    ("keep", "end", "is_shown"),
    [
        ("last = error", "raise last", True),
        ("last = error", "raise last or RuntimeError", True),
        ("errors.append(error)", "raise errors[-1]", True),
        ("last = error", "return str(last)", False),
    ],
)
def test_an_exception_that_is_kept_and_raised_later_shows_its_text(project, keep, end, is_shown):
    tool = f"""\
@mcp.tool()
async def knock():
    last, errors = None, []
    for _ in range(2):
        try:
            raise ConnectionError("The desk is closed")
        except OSError as error:
            {keep}
    {end}
"""
    assert rules_left(project, server=SERVER + tool) == []
    assert ('raise ToolConnectionError("The desk' in project.read("server.py")) == is_shown


@pytest.mark.parametrize(
    "dispatch", ["return await ACTIONS[name](ctx)", "run = ACTIONS.get(name)\n    return await run(ctx)"]
)
def test_a_question_behind_a_decorators_table_is_rewritten(project, dispatch):
    code = f"""\
ACTIONS = {{}}

def action(function):
    ACTIONS[function.__name__] = function
    return function

@action
async def roots(ctx: Context):
    return await ctx.session.list_roots()

@mcp.tool()
async def act(name: str, ctx: Context):
    {dispatch}
"""
    assert "no-back-channel" not in rules_left(project, server=SERVER + code)
    assert "await ask_roots(ctx.session)" in project.read("server.py")


@pytest.mark.parametrize(
    ("dump", "left"),
    [
        ("json.dumps(tools, default=vars)", ["todo"]),
        ("list(map(Tool.model_dump, tools))", ["todo"]),
        ("{name: 1 for name in type(tools[0]).model_fields}", ["todo"]),
        ("json.dumps([tool.name for tool in tools], default=vars)", []),
    ],
)
def test_a_serialiser_that_takes_python_names(project, dump, left):
    code = (
        "import json\nfrom mcp import ClientSession, Tool\n\nasync def export(session: ClientSession):\n"
        f"    tools = (await session.list_tools()).tools\n    return {dump}\n"
    )
    assert rules_left(project, client=code) == left


def test_a_closed_connection_that_is_known_by_name(project):
    code = """\
from mcp import ClientSession

async def call(session: ClientSession):
    try:
        return await session.call_tool("a")
    except Exception as error:
        if type(error).__name__ == "ClosedResourceError":
            await reconnect()
"""
    assert rules_left(project, client=code) == ["todo"]
    assert "todo[closed-connection]" in project.read("client.py")


def test_an_override_passes_on_a_result_that_it_first_set_to_none(project):
    code = (
        "from mcp.server.fastmcp import FastMCP\n\n\nclass Timed(FastMCP):\n"
        "    async def call_tool(self, name, arguments):\n        result = None\n        try:\n"
        "            result = await super().call_tool(name, arguments)\n        finally:\n            print(name)\n"
        "        return result\n"
    )
    assert project.write({"app.py": code}).fix() == []
    assert project.read("app.py").endswith("        return result\n")
