"""Findings that hold for projects that were ported by hand, too."""

import ast

import pytest

SERVER = """\
import jsonschema
from mcp import types
from mcp.server import Server
from pydantic import BaseModel

SCHEMA = {"type": "object", "required": ["port"]}

class Tide(BaseModel):
    port: str

def validate_port(port):
    assert port

async def listing(ctx, params):
    return types.ListToolsResult(tools=[types.Tool(name="tide", input_schema=SCHEMA)])

async def calling(ctx, params):
    BODY

server = Server("tides", version="1", on_list_tools=listing)
server.add_request_handler("tools/call", types.CallToolRequestParams, calling)
"""


@pytest.mark.parametrize(
    ("body", "warns"),
    [
        ("print(**params.arguments)", True),
        ("validate_port(params.arguments['port'])", True),
        ("jsonschema.validate(params.arguments, SCHEMA)", False),
        ("Tide(**params.arguments)", False),
        ("Tide.model_validate(params.arguments)", False),
        ("await ctx.lifespan_context.call_tool(params.name, params.arguments)", False),
        ("print(params.name)", False),
    ],
)
def test_unchecked_arguments_get_a_warning(project, body, warns):
    project.write(
        {"server.py": SERVER.replace("BODY", body), "requirements.txt": "mcp>=2.3,<3\njsonschema\npydantic\n"}
    )
    assert [(found.rule, found.severity) for found in project.check()] == (
        [("lowlevel-validation", "warning")] if warns else []
    )


def test_the_unsafe_fix_checks_them(project):
    project.write(
        {"server.py": SERVER.replace("BODY", "print(**params.arguments)"), "requirements.txt": "mcp>=2.3,<3\n"}
    )
    assert project.fix(unsafe_fixes=True) == []
    assert "check_arguments(params, await listing(ctx, None))" in project.read("server.py")


def with_options(project, construction, options):
    code = f"""\
from mcp.server import InitializationOptions, Server

VERSION = "2"
server = Server({construction}, on_list_tools=print)
LATER = "3"

async def main(read, write):
    await server.run(read, write, InitializationOptions({options}, capabilities=server.get_capabilities()))
"""
    return project.write({"server.py": code, "requirements.txt": "mcp>=2.3,<3\n"})


@pytest.mark.parametrize(
    ("construction", "options", "written"),
    [
        ('"a"', 'server_name="a", server_version=VERSION', "Server('a', on_list_tools=print, version=VERSION)"),
        ('"a"', 'server_name="a", server_version=LATER', "server.version = LATER"),
        ('"a", version="1"', 'server_name="b", server_version="1"', "server.name = 'b'"),
        ('"a"', 'server_name="a", server_version=read.version()', "server.version = read.version()"),
        ('"a", version="1"', 'server_name="a", instructions="""One\n two"""', "instructions='One\\n two')\nLATER"),
    ],
)
def test_the_server_gets_what_only_the_options_say(project, construction, options, written):
    assert with_options(project, construction, options).fix() == []
    code = ast.unparse(ast.parse(project.read("server.py")))
    assert written in code
    assert code.count("read.version()") <= 1


@pytest.mark.parametrize("version", ['"2"', "VERSION", "server.version"])
def test_options_that_agree_with_the_server_are_left_alone(project, version):
    assert with_options(project, '"a", version=VERSION', f'server_name="a", server_version={version}').check() == []
