"""Searches that skip files, and projects with several servers."""

import pytest

SERVER = "from mcp.server.fastmcp import FastMCP\n\nmcp = FastMCP('a')\n\n"


@pytest.mark.parametrize(
    "code",
    [
        "if True: from mcp import McpError",
        "import os; from mcp import McpError",
        "from \\\n    mcp \\\n    import McpError",
        "from mcp import (  # errors (all of them)\n    McpError,\n)",
        "from\tmcp\timport\tMcpError",
        "import os, \\\n    mcp as sdk\nsdk.McpError",
        "import os\rimport mcp\rmcp.McpError",
    ],
)
def test_an_import_is_found_however_it_is_laid_out(code, project):
    assert [each.rule for each in project.write({"app.py": code + "\n"}).check()] == ["mcp-error-name"]


@pytest.mark.parametrize(
    "code",
    [
        "from base import Base\n\nclass Shop(Base):",
        "from base import Base as Parent\n\nclass Shop(Parent):",
        "import base\n\nclass Shop(\n    base.Base  # ours\n):",
        "from base import *\n\nParent = Base if __debug__ else object\n\nclass Shop(Parent):",
        "import base\n\nclass Shop(getattr(base, 'Base')):",
    ],
)
def test_a_subclass_is_found_in_a_file_that_never_names_the_sdk(code, project):
    base = "from mcp.server.fastmcp import FastMCP\n\nclass Base(FastMCP): ...\n"
    project.write({"base.py": base, "shop.py": f"{code}\n    async def call_tool(self, name, arguments): ...\n"})
    assert [each.rule for each in project.check() if each.path.name == "shop.py"] == ["override-signature"]


def test_lost_text_is_reported_also_behind_a_call_that_cannot_be_followed(project):
    tool = "@mcp.tool()\ndef run(name: str):\n    if name not in HOOKS:\n        raise KeyError(name)\n    hook = HOOKS[name]\n    hook()\n"
    project.write(
        {
            "a_plugin.py": "def hook():\n    raise ValueError('no')\n",
            "server.py": f"from plugins import HOOKS\n{SERVER}{tool}",
        }
    )
    lost = [(each.path.name, each.source.strip()) for each in project.check() if each.rule == "tool-exception-text"]
    assert lost == [("a_plugin.py", "raise ValueError('no')"), ("server.py", "raise KeyError(name)")]


FAMILY = """
class Base:
    def __init__(self): ...

class Plain(Base):
    def __init__(self):
        super().__init__()

class Strict(Base):
    def __init__(self):
        raise ValueError("no key")

def choose() -> {annotation}:
    return Strict
"""


@pytest.mark.parametrize(
    ("made", "annotation", "is_reached"),
    [("Plain", "type", False), ("choose()", "type", True), ("choose()", "type[Base]", True), ("Base", "type", False)],
)
def test_a_constructor_is_reached_through_a_chosen_class_but_not_through_a_sibling(
    made, annotation, is_reached, project
):
    tool = f"@mcp.tool()\ndef make():\n    return str({made}())\n"
    project.write({"server.py": SERVER + FAMILY.format(annotation=annotation) + tool})
    assert ("tool-exception-text" in [each.rule for each in project.check()]) is is_reached


@pytest.mark.parametrize(("library", "found"), [("aiohttp", []), ("sessions", ["model-dump"])])
def test_the_session_of_aiohttp_is_no_sign_of_a_client(library, found, project):
    code = f"from {library} import ClientSession\n\ndef show(response):\n    return response.model_dump()\n"
    project.write({"server.py": SERVER, "web.py": code})
    assert [each.rule for each in project.check() if each.path.name == "web.py"] == found


def test_a_wide_set_keeps_the_sdks_objects_and_what_containers_hold(project):
    others = "".join(f"show([lib.Row{number % 3}()], lib.Row0())\n" for number in range(200))
    code = "import lib\nfrom mcp.types import Tool\n\ndef show(many, one):\n    print(many[0].model_dump(), one.model_dump())\n"
    project.write(
        {
            "server.py": SERVER,
            "app.py": f"{code}{others}def use(tools: list[Tool], tool: Tool):\n    show(tools, tool)\n",
        }
    )
    assert [each.rule for each in project.check() if each.path.name == "app.py"] == ["model-dump", "model-dump"]


def test_an_alias_does_not_tie_a_project_to_one_that_installs_that_name(project):
    manifest = '[project]\nname = "{}"\ndependencies = ["mcp", "{}"]\n'
    project.write(
        {
            "held/pyproject.toml": manifest.format("held", "fastmcp<3"),
            "held/tides/__init__.py": SERVER,
            "free/pyproject.toml": manifest.format("free", "rich"),
            "free/app.py": f"import json as tides\n{SERVER}",
        }
    ).fix()
    assert ("MCPServer" in project.read("free/app.py"), project.read("held/tides/__init__.py")) == (True, SERVER)


def test_on_v2_a_call_that_cannot_be_followed_only_casts_doubt_on_the_servers_own_folder(project):
    server = SERVER.replace("fastmcp", "mcpserver").replace("FastMCP", "MCPServer")
    tool = "@mcp.tool()\ndef run(name: str):\n    hook = load(name)\n    hook()\n"
    raising = "def hook():\n    raise ValueError('no')\n"
    assert project.write({"app/server.py": server + tool, "scripts/release.py": raising}).check() == []
    assert [each.path.name for each in project.write({"app/hooks.py": raising}).check()] == ["hooks.py"]
