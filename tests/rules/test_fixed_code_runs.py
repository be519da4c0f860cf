"""Shapes in which a fix that parses could still fail to run, or hide what is left."""

import subprocess
import sys

import pytest

V1 = {"requirements.txt": "mcp<2\n"}
FASTMCP = "from mcp.server.fastmcp import FastMCP\n"


def output_of(project, code):
    done = subprocess.run([sys.executable, "-B", "-c", code], cwd=project.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize("second", ["1.0", "2.0"])
def test_a_server_with_options_for_two_transports_gets_one_version(project, second):
    run = (
        "async def {}(read, write):\n"
        "    await server.run(read, write, InitializationOptions(server_name='a', server_version='{}', capabilities=None))\n"
    )
    head = (
        "from mcp.server import Server\nfrom mcp.server.models import InitializationOptions\n\nserver = Server('a')\n"
    )
    assert project.write({**V1, "app.py": head + run.format("stdio", "1.0") + run.format("sse", second)}).fix() == []
    assert output_of(project, "import app; print(app.server.version)") == "1.0"
    assert ("server.version = '2.0'" in project.read("app.py")) == (second == "2.0")


def test_what_a_handlers_signature_needs_is_not_imported_in_its_body(project):
    code = (
        "def register(server):\n    @server.list_tools()\n    async def list_tools():\n"
        "        from mcp.types import Tool\n\n        return [Tool(name='a', inputSchema={'type': 'object'})]\n"
    )
    main = "from mcp.server import Server\n\nfrom tools import register\n\nserver = Server('a')\nregister(server)\n"
    assert project.write({**V1, "tools.py": code, "app.py": main}).fix() == []
    assert output_of(project, "import app; print(bool(app.server.get_request_handler('tools/list')))") == "True"


def test_a_new_name_is_not_hidden_by_a_later_import_in_its_function(project):
    code = (
        f"{FASTMCP}\nmcp = FastMCP('a')\n\n\ndef build(is_open):\n    if is_open:\n"
        "        from mcp.server.transport_security import TransportSecuritySettings\n\n"
        "        mcp.settings.transport_security = TransportSecuritySettings(enable_dns_rebinding_protection=False)\n"
        "    return mcp.streamable_http_app()\n"
    )
    project.write({**V1, "app.py": code}).fix()
    assert output_of(project, "import app; print(bool(app.build(False)), bool(app.build(True)))") == "True True"


def test_a_quoted_name_in_an_alias_follows_its_import(project):
    code = (
        f"from typing import TYPE_CHECKING, Callable\n\nif TYPE_CHECKING:\n    {FASTMCP}\n"
        "Register = Callable[['FastMCP'], None]\nlabel = LABELS['FastMCP']\n"
    )
    project.write({**V1, "app.py": code}).fix()
    assert project.read("app.py").endswith("Register = Callable[['MCPServer'], None]\nlabel = LABELS['FastMCP']\n")


def test_what_is_read_from_the_inner_server_is_still_named_after_that_is_renamed(project):
    code = f"{FASTMCP}\nmcp = FastMCP('a')\noriginal = mcp._mcp_server._handle_request\n"
    assert [each.rule for each in project.write({**V1, "app.py": code}).fix()] == ["server-internals"]
    assert "mcp._lowlevel_server._handle_request" in project.read("app.py")


def test_a_subclass_does_not_speak_for_a_plain_server_that_is_served_with_it(project):
    code = (
        f"{FASTMCP}\n\nclass Own(FastMCP):\n    def __init__(self, **settings):\n"
        "        settings.setdefault('json_response', True)\n        super().__init__('a', **settings)\n\n\n"
        "def mount(server: FastMCP):\n    return server.streamable_http_app()\n\n\n"
        "mount(Own())\nmount(FastMCP('b', json_response=True))\n"
    )
    left = project.write({**V1, "app.py": code}).fix()
    assert "return server.streamable_http_app()" in project.read("app.py")
    assert any(each.rule == "ctor-transport" and "mount(" in each.source for each in left)


@pytest.mark.parametrize("patch", ["patch('link.{}.AsyncClient')", "patch.object(link.{}, 'AsyncClient')"])
def test_a_patch_follows_a_module_that_has_left_httpx(project, patch):
    link = (
        "import httpx\nfrom mcp.client.sse import sse_client\n\n\ndef make(**options):\n"
        "    return httpx.AsyncClient(**options)\n\n\nsse_client('u', httpx_client_factory=make)\n"
    )
    test = f"from unittest.mock import patch\n\nimport link\n\nwith {patch} as made:\n    link.make()\nprint(made.called)\n"
    own = "import httpx\n\nhttpx.AsyncClient()\n"
    project.write({**V1, "link.py": link, "own.py": own, "test_link.py": test.format("httpx")}).fix()
    assert project.read("test_link.py") == test.format("httpx2")
    assert "import httpx\n" not in project.read("link.py")
    assert output_of(project, "import test_link") == "True"


def test_the_constructor_of_another_language_is_no_handshake(project):
    ruby = "def kind(method_name):\n    if method_name == 'initialize':\n        return 'Constructor'\n    return 'Method'\n"
    assert project.write({**V1, "app.py": f"{FASTMCP}\nmcp = FastMCP('a')\n", "ruby.py": ruby}).fix() == []


@pytest.mark.parametrize(
    ("source", "fallback", "left"),
    [
        ("mcp.server.fastmcp", "class FastMCP: ...", ["server-stand-in"]),
        ("mcp.server.fastmcp", "FastMCP = None", []),
        ("fastmcp", "class FastMCP: ...", []),
    ],
)
def test_a_stand_in_for_a_missing_sdk_is_named(project, source, fallback, left):
    code = f"from mcp import McpError\n\ntry:\n    from {source} import FastMCP\nexcept ImportError:\n    {fallback}\n"
    assert [each.rule for each in project.write({**V1, "app.py": code}).fix()] == left


def test_a_server_that_may_be_another_packages_keeps_its_class(project):
    code = (
        f"try:\n    from fastmcp import FastMCP\nexcept ImportError:\n    {FASTMCP}\nmcp = FastMCP('a')\n\n\n"
        "@mcp.tool()\nasync def look(ctx):\n    raise OSError(2, 'Not here')\n"
    )
    left = project.write({**V1, "app.py": code}).fix()
    assert "mcp = FastMCP('a')" in project.read("app.py")
    assert any("tool-exception-text" in f"{each.rule} {each.message}" for each in left)
