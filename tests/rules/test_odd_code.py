"""Code that is unusual or was wrong on v1 already. No fix may make it worse."""

from test_history import summary

LOWLEVEL = """\
from mcp.server import Server

app = Server("a")


@app.call_tool()
async def call_tool(name, arguments):
    return []
"""
SERVER = "from mcp.server.fastmcp import FastMCP\n\nmcp = FastMCP('a')\n"


def test_a_decorator_that_is_called_like_its_handler_is_no_registration(project):
    test = "from server import app\n\n\nasync def test():\n    await app.call_tool('a', {'b': 1})\n"
    left = project.write({"server.py": LOWLEVEL, "test_server.py": test}).fix()
    assert summary(left) == [("lowlevel-decorators", 5, "warning", "none")]
    assert project.read("test_server.py") == test
    assert 'app.add_request_handler("tools/call"' in project.read("server.py")


def test_names_that_the_first_releases_had_in_mcp_server(project):
    assert project.write({"app.py": "from mcp.server import Server, stdio_server\n"}).fix() == []
    assert project.read("app.py") == "from mcp.server import Server\nfrom mcp.server.stdio import stdio_server\n"


def test_decoding_stays_where_direct_callers_rely_on_it(project):
    resource = "from urllib.parse import unquote\n@mcp.resource('a://{key}')\ndef read(key):\n    return unquote(key)\n"
    project.write({"app.py": f"{SERVER}{resource}read('a%20b')\n"})
    assert [(each.rule, each.fix) for each in project.fix()] == [("todo", "none")]
    assert "return unquote(key)" in project.read("app.py")


def test_json_that_a_test_supplied_itself_is_not_the_sdks(project):
    test = "async def test(client):\n    client.answer = '{\"a\": 1}'\n    assert await client.call_tool() == '{\"a\": 1}'\n"
    assert project.write({"app.py": SERVER + "mcp.add_tool(print)\n", "test_app.py": test}).fix() == []


def test_httpx2_is_imported_beside_httpx(project):
    code = "import sys\nsys.path.append('.')\nimport httpx\nimport link\nhttpx.get('u')\ntry:\n    link.go()\nexcept httpx.ConnectError: ...\n"
    link = "from mcp import McpError\nfrom mcp.client.sse import sse_client\ndef go():\n    sse_client('u')\n"
    project.write({"app.py": code, "link.py": link}).fix()
    assert "import httpx\nimport httpx2\n" in project.read("app.py")


def test_an_error_made_of_a_bare_text_gets_a_code_only_where_that_ever_worked(project):
    files = {"app.py": 'from mcp import McpError\n\nraise McpError(f"No {name}")\n', "requirements.txt": "mcp<2\n"}
    assert summary(project.write(files).fix()) == [("mcp-error-ctor", 3, "error", "unsafe")]
    assert project.write({**files, "requirements.txt": "mcp==1.1.2\n"}).fix() == []
    assert 'MCPError(INTERNAL_ERROR, f"No {name}")' in project.read("app.py")


def test_an_error_that_is_left_stays_reported_once_the_settings_have_moved(project):
    serve = (
        "def serve(args):\n    mcp.settings.host = args.host\n\ndef app(args):\n    return mcp.sse_app(args.mount)\n"
    )
    assert [each.rule for each in project.write({"app.py": SERVER + serve}).fix()] == ["mount-path"]
    assert "mount-path" in [each.rule for each in project.check()]


def test_a_replaced_listing_or_a_patched_class_needs_a_person(project):
    project.write({"app.py": SERVER + "mcp.list_tools = few\nFastMCP.call_tool = logged\n"})
    assert [(each.line, each.fix) for each in project.check() if each.rule == "replaced-method"] == [
        (4, "none"),
        (5, "none"),
    ]


def test_a_call_that_only_a_name_ties_to_the_sdk_gives_a_warning_not_an_error(project):
    code = (
        "import httpx\nfrom mcp.client.streamable_http import streamablehttp_client\n\n"
        "class Link:\n    def fetch(self):\n        streamablehttp_client('u')\n\n"
        "def use(other):\n    try:\n        Link().fetch()\n    except httpx.HTTPStatusError: ...\n"
        "    try:\n        other.fetch()\n    except httpx.HTTPStatusError: ...\n"
    )
    found = [each for each in project.write({"app.py": code}).check() if each.rule == "http-status-errors"]
    assert [(each.line, each.severity) for each in found] == [(11, "error"), (14, "warning")]


def test_a_count_of_something_else_does_not_excuse_a_third_value(project):
    code = (
        "from mcp.client.streamable_http import streamable_http_client\n\nasync def use(seen):\n    assert len(seen)\n"
        "    async with streamable_http_client('u') as (read, write, _): ...\n"
        "    async with streamable_http_client('u') as streams:\n        if len(streams) == 3:\n            a, b, c = streams\n"
    )
    assert [(each.rule, each.line) for each in project.write({"app.py": code}).check()] == [("stream-tuple", 5)]


def test_tests_outside_a_package_do_not_import_a_helper_relatively(project):
    test = "from mcp.shared.memory import create_connected_server_and_client_session as connect\n\nconnect(1)\n"
    project.write({"tests/__init__.py": "", "tests/a/test_a.py": test, "tests/b/test_b.py": test}).fix()
    assert "async def in_memory_session" in project.read("tests/a/test_a.py")
    assert "tests/_mcp_support.py" not in project.snapshot()


def test_a_program_in_a_string_is_only_a_warning_where_nothing_starts_one(project):
    sample = f'SAMPLE = """\n{SERVER}"""\n'
    assert summary(project.write({"app.py": sample}).fix()) == [("program-in-string", 1, "warning", "unsafe")]
    assert project.read("app.py") == sample


def test_a_program_in_a_string_that_does_not_parse_is_judged_by_its_imports(project):
    code = f'import subprocess\n\nsubprocess.run("""\n{SERVER}mcp.run(%s)\n""" % 1)\n'
    assert summary(project.write({"app.py": code}).fix()) == [("program-in-string", 3, "error", "none")]


def test_a_callback_that_is_stored_on_the_provider_later(project):
    code = "from mcp.client.auth import OAuthClientProvider\n\nasync def wait():\n    return 'a', 'b'\n\n"
    project.write(
        {"app.py": code + "def use(it: OAuthClientProvider):\n    it.context.callback_handler = wait\n"}
    ).fix()
    assert "return AuthorizationCodeResult(code='a', state='b')" in project.read("app.py")


def test_an_import_that_only_a_field_of_a_program_in_a_string_uses_stays(project):
    code = f'import subprocess\nfrom os import sep\nfrom mcp import McpError\n\nsubprocess.run(f"""\n{SERVER}print({{sep!r}})\n""")\n'
    assert project.write({"app.py": code}).fix() == []
    assert project.read("app.py") == code.replace("fastmcp", "mcpserver").replace("FastMCP", "MCPServer").replace(
        "McpE", "MCPE"
    )


def test_a_url_is_converted_on_its_way_through_a_task_group_or_a_mapping(project):
    code = (
        "from mcp import ClientSession, Resource\nfrom pydantic import AnyUrl\n\ndef use(group, session: ClientSession, uri: AnyUrl):\n"
        "    group.start_soon(session.read_resource, uri)\n    fields = {'uri': uri}\n    Resource(**fields)\n"
    )
    assert project.write({"app.py": code}).fix() == []
    assert project.read("app.py") == code.replace(", uri)", ", str(uri))").replace(": uri}", ": str(uri)}")


def test_readers_of_meta_follow_its_dump_and_no_other_dict(project):
    code = (
        "from mcp import McpError, Tool\n\ndef use(tool: Tool, own):\n    data = tool.model_dump()\n"
        "    own['meta'] = data['meta'] if 'meta' in data else data.pop('meta', own.get('meta'))\n"
        "    return data['inputSchema']\n"
    )
    assert project.write({"app.py": code}).fix() == []
    assert (
        "own['meta'] = (\n        data['_meta'] if '_meta' in data else data.pop('_meta', own.get('meta'))\n"
        in project.read("app.py")
    )


def test_a_mocked_getter_of_capabilities_becomes_their_value(project):
    code = "from mcp import McpError\n\nsession.get_server_capabilities = MagicMock(return_value=None)\n"
    assert project.write({"test_app.py": code}).fix() == []
    assert "session.server_capabilities = None\n" in project.read("test_app.py")


def test_a_conditional_that_grows_too_long_is_split_at_its_arms(project):
    code = (
        "from mcp import McpError, Tool\n\n\ndef hints(tool: Tool):\n"
        "    base = tool.annotations.model_dump() if tool.annotations is not None else {}\n"
    )
    assert project.write({"app.py": code}).fix() == []
    assert project.read("app.py").endswith(
        "    base = (\n        tool.annotations.model_dump(by_alias=True)\n"
        "        if tool.annotations is not None\n        else {}\n    )\n"
    )


def test_a_dump_keeps_the_callers_own_choice_of_aliases(project):
    code = "from mcp import McpError, Tool\n\ndef dump(tool: Tool, **options):\n    return tool.model_dump(**options)\n"
    assert project.write({"app.py": code}).fix() == []
    assert 'tool.model_dump(**{"by_alias": True, **options})' in project.read("app.py")


def test_a_patch_of_the_servers_class_by_type_is_reported(project):
    test = "from unittest.mock import patch\nfrom server import app\n\npatch.object(type(app), 'request_context')\n"
    left = project.write({"server.py": LOWLEVEL, "test_server.py": test}).fix()
    assert summary(left) == [("lowlevel-request-context", 4, "error", "none")]


def test_a_signal_that_passes_every_handler_stays_one(project):
    tool = "class Stop(BaseException): ...\n\n@mcp.tool()\nasync def stop():\n    raise Stop('now')\n"
    assert project.write({"app.py": SERVER + tool}).fix() == []
    assert "ToolError" not in project.read("app.py")
