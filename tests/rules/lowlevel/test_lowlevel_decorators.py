"""What `fix` makes of the decorators. The fixtures named lowlevel-* run the results on both SDKs."""

import ast
import textwrap

import pytest

HEAD = """\
from mcp import types
from mcp.server import Server

server = Server("tides", version="1")

"""
TOOLS = """
@server.list_tools()
async def list_tools():
    return [types.Tool(name="tide", inputSchema={"type": "object"})]
"""


def fixed(project, body, requirement="mcp<2", **others):
    files = {"server.py": HEAD + textwrap.dedent(body), "requirements.txt": requirement + "\n"}
    project.write(files | {f"{name}.py": textwrap.dedent(text) for name, text in others.items()})
    assert [found.message for found in project.fix() if found.severity == "error" and not found.next_step] == []
    return ast.unparse(ast.parse(project.read("server.py")))


def functions(code):
    return [node.name for node in ast.parse(code).body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]


def test_a_function_that_only_the_server_calls_becomes_the_handler(project):
    code = fixed(
        project,
        """
        @server.get_prompt()
        async def prompt(name: str, arguments: dict) -> types.GetPromptResult:
            if name != "tide":
                raise ValueError(f"No prompt {name}")
            return types.GetPromptResult(description=arguments["port"], messages=[])
        """,
    )
    assert functions(code) == ["prompt"]
    assert "arguments = params.arguments or {}" in code
    assert "raise MCPError(types.INVALID_PARAMS, f'No prompt {name}')" in code


@pytest.mark.parametrize(
    "test",
    [
        "from server import list_tools\nlist_tools()",
        "import server\nserver.list_tools()",
        "def test_it(loaded):\n    loaded.list_tools()",
        "from unittest.mock import patch\npatch('server.list_tools')",
        "def test_it(loaded):\n    getattr(loaded, 'list_tools')()",
    ],
)
def test_a_function_that_other_code_may_call_keeps_its_signature(project, test):
    assert "async def list_tools():" in fixed(project, TOOLS, test_server=test)


def test_a_tool_that_returns_lists_gets_no_branch_for_anything_else(project):
    code = fixed(project, TOOLS + "@server.call_tool()\nasync def call(name, arguments):\n    return []\n")
    assert functions(code) == ["check_arguments", "list_tools", "call", "on_call_tool"]
    assert "structured" not in code


@pytest.mark.parametrize(
    ("step", "is_cached"),
    [
        ("tools.extend(sorted(KNOWN))", False),
        ("KNOWN.extend(tools)", True),
        ("tools += await backend.tools()", True),
        ("tools += backend.get('/tools')", True),
    ],
)
def test_a_listing_is_made_again_only_if_that_is_harmless(project, step, is_cached):
    body = f"""
        import backend
        KNOWN = []
        @server.list_tools()
        async def list_tools() -> list[types.Tool]:
            tools = []
            {step}
            return tools
        server.call_tool()(backend.run)
    """
    assert ("remember_tools" in fixed(project, body)) == is_cached


@pytest.mark.parametrize("ending", [":\n    return json.dumps({})", " -> str:\n    return Path(uri.path).read_text()"])
def test_a_resource_that_is_text_needs_no_helper(project, ending):
    code = fixed(
        project, f"import json\nfrom pathlib import Path\n@server.read_resource()\nasync def read(uri){ending}\n"
    )
    assert functions(code) == ["read"]


def test_an_annotation_does_not_prove_what_a_tool_returns(project):
    body = (
        "import backend\n@server.call_tool()\nasync def call(name, arguments) -> list:\n    return backend.run(name)\n"
    )
    assert "isinstance(output, dict)" in fixed(project, body)


@pytest.mark.parametrize(("requirement", "checks"), [("mcp>=1.2,<2", True), ("mcp==1.9.4", False)])
def test_arguments_are_checked_if_an_admitted_release_did(project, requirement, checks):
    project.write({"uv.lock": 'version = 1\n[[package]]\nname = "mcp"\nversion = "1.9.4"\n'})
    code = fixed(project, TOOLS + "@server.call_tool()\nasync def call(name, arguments):\n    return []\n", requirement)
    assert ("check_arguments" in code) == checks


@pytest.mark.parametrize(
    ("kind", "parameters", "left_out"),
    [("completion", "ref, argument", "context"), ("progress_notification", "token, done, total", "message")],
)
def test_handlers_of_early_releases_get_only_the_arguments_that_they_take(project, kind, parameters, left_out):
    code = fixed(project, f"async def heard({parameters}):\n    print({parameters})\nserver.{kind}()(heard)\n")
    assert "await heard(params." in code
    assert f"params.{left_out}" not in code


def test_a_handler_that_reads_the_request_gets_it_as_a_parameter(project):
    code = fixed(
        project,
        """
        @server.call_tool()
        async def call(name, arguments):
            ctx = server.request_context
            return [types.TextContent(type="text", text=str(ctx.request_id))]
        """,
    )
    assert "async def call(ctx: ServerRequestContext[Any], name, arguments):\n    return [" in code
    assert "ContextVar" not in code


def test_a_function_called_track_request_is_not_the_middleware(project):
    code = fixed(project, "def track_request():\n    return server.request_context.request_id\n")
    assert code.count("server.middleware.append(") == 1
    assert "server.middleware.append(track_request)" not in code


def test_a_handler_written_for_v2_reads_its_own_parameter(project):
    body = """
        async def ping(context, params):
            return {"id": server.request_context.request_id}
        server.add_request_handler("ping", types.RequestParams, ping)
    """
    assert "{'id': context.request_id}" in fixed(project, body, "mcp>=2.3,<3")


def test_errors_from_further_down_are_named_at_one_boundary(project):
    code = fixed(
        project,
        """
        class Closed(Exception): ...
        def look_up(name):
            raise Closed(f"{name} is closed")
        @server.get_prompt()
        async def prompt(name, arguments):
            return look_up(name)
        @server.read_resource()
        async def read(uri):
            raise KeyError("no such port")
        """,
    )
    assert code.count("middleware.append") == 1
    assert "server.middleware.append(show_errors(Closed, KeyError))" in code


def test_two_servers_in_one_scope_each_check_against_their_own_tools(project):
    one = "async def tools_N():\n    return []\nsN.list_tools()(tools_N)\nsN.call_tool()(print)\n"
    body = "".join(f"s{n} = Server('s', version='1')\n" + one.replace("N", n) for n in "12")
    code = fixed(project, body)
    assert "await on_list_tools(ctx, None)" in code
    assert "await on_list_tools_2(ctx, None)" in code


@pytest.mark.parametrize(("library", "is_checked"), [("aiohttp", False), ("mcp", True)])
def test_only_the_sdk_s_session_can_bring_output_schemas(project, library, is_checked):
    body = TOOLS + "@server.call_tool()\nasync def call(name, arguments):\n    return []\n"
    code = fixed(project, body, remote=f"from {library} import ClientSession\n\nSESSION = ClientSession\n")
    assert ("checked_output" in functions(code)) is is_checked


def test_a_list_that_is_made_by_introspection_needs_no_cache(project):
    body = """
    import inspect

    @server.list_tools()
    async def list_tools():
        texts = {"tide": "Tides. "}
        texts["tide"] += inspect.getdoc(call)
        return [types.Tool(name="tide", description=texts["tide"], inputSchema={"type": "object"})]

    @server.call_tool()
    async def call(name, arguments):
        return []
    """
    assert "known_tools" not in functions(fixed(project, body))
