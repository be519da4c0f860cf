"""What a finding means depends on which SDK the project is written for."""

from mcp_migrate.workspace.settings import ErrorText, Major

HAND_PORTED = """\
from mcp import ClientSession
from mcp.server.mcpserver import MCPServer

mcp = MCPServer("a", "Be brief.")


@mcp.tool()
async def relay(session: ClientSession):
    result = await session.list_tools()
    if getattr(result, "nextCursor", None):
        raise ValueError("Too many tools")
    return result.model_dump()
"""
EITHER = "from mcp.types import Tool\n\n\ndef show(tool: Tool):\n    return tool.model_dump()\n"


def summary(diagnostics):
    return [(each.rule, each.line, each.severity, each.fix) for each in diagnostics]


def test_a_rename_only_port_gets_errors_for_what_is_wrong_and_warnings_for_what_may_be(project):
    assert summary(project.write({"app.py": HAND_PORTED}).check()) == [
        ("ctor-positional", 4, "warning", "unsafe"),
        ("camel-string", 10, "error", "safe"),
        ("tool-exception-text", 11, "warning", "unsafe"),
    ]
    project.fix()
    assert project.read("app.py") == HAND_PORTED.replace("nextCursor", "next_cursor")
    assert project.fix(unsafe_fixes=True) == []
    assert 'instructions="Be brief."' in project.read("app.py")


def test_without_evidence_nothing_is_written(project):
    before = project.write({"app.py": EITHER, "requirements.txt": "mcp\n"}).snapshot()
    assert {each.fix for each in project.fix()} == {"withheld"}
    assert project.snapshot() == before


def test_the_requirement_or_the_flag_settles_it(project):
    project.write({"app.py": EITHER, "requirements.txt": "mcp>=2.3,<3\n"})
    assert project.check() == []
    assert [each.rule for each in project.check(written_for=Major.V1)] == ["model-dump"]
    assert project.write({"requirements.txt": "mcp<2\n"}).fix() == []
    assert "model_dump(by_alias=True)" in project.read("app.py")


def test_what_fix_cannot_do_stays_an_error_until_its_comment_goes(project):
    text = "from mcp import McpError\nfrom mcp.types import TextContent\n\nTextContent(type='text', text='', own=1)\n"
    assert [each.rule for each in project.write({"app.py": text}).fix()] == ["todo"]
    assert [each.rule for each in project.check()] == ["todo"]
    assert "# mcp-migrate: todo[extra-fields]" in project.read("app.py")


def test_an_unknown_receiver_is_fixed_only_if_nothing_else_has_the_name(project):
    reads = (
        "from mcp import ClientSession, McpError\n\n\ndef use(thing):\n    return thing.inputSchema, thing.mimeType\n"
    )
    assert summary(project.write({"app.py": reads}).fix()) == [("camel-attribute", 5, "error", "unsafe")]
    assert "thing.input_schema, thing.mimeType" in project.read("app.py")
    project.write({"app.py": reads, "own.py": "class Own:\n    inputSchema = {}\n"}).fix()
    assert "thing.inputSchema" in project.read("app.py")


def test_a_value_that_is_only_sometimes_the_sdks_needs_a_person(project):
    text = "from mcp.types import Tool\nclass Own:\n    inputSchema = {}\ndef use(it: Tool | Own):\n    return it.inputSchema\n"
    assert summary(project.write({"app.py": text}).fix(unsafe_fixes=True)) == [("camel-attribute", 5, "error", "none")]


SERVER = """\
from mcp.server.fastmcp import FastMCP

mcp = FastMCP("a")


@mcp.tool()
def number(text: str) -> int:
    if not text:
        raise KeyError("say something")
    return int(text)


mcp.run()
"""
DRIVER = """\
from wire import stdio

with stdio("server.py") as server:
    server.tells("say something", "tools/call", name="number", arguments={"text": ""})
    server.tells("invalid literal", "tools/call", name="number", arguments={"text": "x"})
"""


def test_accidental_errors_stay_hidden_unless_asked_for(project, sdk_python):
    from test_migrations import V2, observe

    shown = {}
    for choice in ErrorText:
        project.write({"server.py": SERVER, "main.py": DRIVER}).fix(keep_error_text=choice)
        shown[choice] = [line.split()[-1] for line in observe(sdk_python(*V2), project).splitlines()]
    assert shown == {ErrorText.DELIBERATE: ["True", "False"], ErrorText.ALL: ["True", "True"]}


def test_a_name_without_a_successor_does_not_make_ported_code_v1_again(project):
    source = (
        "from mcp.client.websocket import websocket_client\nfrom mcp.server.fastmcp import FastMCP\n\n"
        "def serve(port):\n    FastMCP('a', port=port).run('sse')\n"
    )
    assert [each.rule for each in project.write({"server.py": source}).fix()] == ["websocket"]
    assert [each.rule for each in project.check()] == ["websocket"]


def test_an_import_goes_when_its_patch_target_follows_the_code(project):
    link = "import httpx\nfrom mcp.client.sse import sse_client\n\nsse_client('u', auth=httpx.BasicAuth('a', 'b'))\n"
    test = "from unittest.mock import patch\n\npatch('link.httpx.BasicAuth')\n"
    project.write({"link.py": link, "test_link.py": test, "requirements.txt": "mcp<2\n"}).fix()
    assert "import httpx\n" not in project.read("link.py")
    assert "link.httpx2.BasicAuth" in project.read("test_link.py")
    assert project.read("requirements.txt") == "mcp>=2.3,<3\nhttpx2>=2.10\n"


NATIVE = """\
from mcp import MCPError
from mcp.types import CallToolResult

result = CallToolResult(content=[], is_error=True)
print(result.model_dump())
"""


def test_a_file_that_was_left_behind_does_not_make_ported_files_v1_again(project):
    project.write({"app.py": NATIVE, "old.py": "from mcp import McpError\n" + EITHER})
    assert {each.path.name for each in project.check()} == {"old.py"}
    assert {each.path.name for each in project.check(written_for=Major.V1)} == {"app.py", "old.py"}
    assert project.fix() == []
    assert (project.read("app.py"), "by_alias=True" in project.read("old.py")) == (NATIVE, True)


def test_an_optional_v1_import_is_an_error_that_does_not_outweigh_v2s_names(project):
    optional = "try:\n    from mcp import McpError\nexcept ImportError:\n    McpError = None\n"
    project.write({"app.py": NATIVE, "optional.py": optional, "either.py": EITHER})
    assert [each.rule for each in project.check()] == ["mcp-error-name"]


def test_v2_code_may_try_a_v1_import_or_expect_it_to_fail(project):
    text = (
        "import pytest\nfrom mcp.server import MCPServer\n\n"
        "with pytest.raises(ImportError):\n    import mcp.server.fastmcp\n"
        "try:\n    from mcp.server.fastmcp import FastMCP as Server\nexcept ImportError:\n    Server = MCPServer\n"
    )
    assert project.write({"test_old.py": text, "either.py": EITHER}).check() == []


def test_a_member_without_evidence_follows_its_workspace(project):
    member = '[project]\nname = "{}"\ndependencies = ["mcp"]\n'
    files = {"pyproject.toml": '[tool.uv.workspace]\nmembers = ["a", "b"]\n', "b/either.py": EITHER}
    project.write({**files, "a/pyproject.toml": member.format("a"), "b/pyproject.toml": member.format("b")})
    assert project.write({"a/app.py": NATIVE}).fix() == []
    assert project.read("b/either.py") == EITHER
    project.write({"a/app.py": "from mcp import McpError\n", "b/pyproject.toml": member.format("b")}).fix()
    assert "by_alias=True" in project.read("b/either.py")


def test_an_example_without_evidence_follows_its_project(project):
    example = "```python\nfrom mcp.types import CallToolResult\n\nCallToolResult(content=[], is_error=True)\n```\n"
    assert project.write({"app.py": NATIVE, "README.md": example}).check() == []
    assert "snake-kwargs-wake" in {
        each.rule for each in project.write({"app.py": "from mcp import McpError\n"}).check()
    }
