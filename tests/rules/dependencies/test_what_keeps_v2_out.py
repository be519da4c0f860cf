"""Wrappers, cut-off dates and old pins that keep v2 out, and what goes with a raised requirement."""

import pytest
import tomli

from mcp_migrate.workspace.settings import Major

V1 = "from mcp.server.fastmcp import FastMCP\n\nmcp = FastMCP('a')\n"
V2 = "from mcp.server.mcpserver import MCPServer\n\nmcp = MCPServer('a')\n"
SITE = "env/lib/python3.12/site-packages"


def rules(findings):
    return [each.rule for each in findings]


@pytest.mark.parametrize(
    ("requirement", "code", "blocks"),
    [
        ("fastapi-mcp", "", True),
        ("autogen-ext[mcp]", "", True),
        ("autogen-ext[openai]", "import autogen_ext.models", False),
        ("autogen-ext", "from autogen_ext.tools import mcp as tools", True),
        ("pydantic-ai-slim[mcp]<2", "", True),
        ("pydantic-ai-slim[mcp]>=1", "", False),
        ("pydantic-ai-slim[openai]<2", "import pydantic_ai", False),
        ("pydantic-ai-slim<2", "import pydantic_ai.mcp", True),
        ("pydantic-ai==1.0.0", "", True),
        ("google-adk==1.40.0", "", True),
        ("google-adk==2.9.0", "import google.adk", False),
        ("google-adk[mcp]==2.9.0", "", True),
        ("google-adk[mcp]==2.10.0", "", False),
    ],
)
def test_a_package_of_the_table(requirement, code, blocks, project):
    project.write({"server.py": V1, "agent.py": code, "requirements.txt": f"mcp\n{requirement}\n"})
    assert ("dependency-blocker" in rules(project.fix()), project.read("server.py") == V1) == (blocks, blocks)


def test_a_wrapper_without_a_cap_is_named_until_the_project_is_pinned(project):
    manifest = '[project]\nname = "a"\ndependencies = ["fastapi-mcp"]\n'
    project.write({"app.py": "import fastapi_mcp\n", "pyproject.toml": manifest})
    assert rules(project.check()) == ["dependency-blocker"]
    assert project.fix(target=Major.V1) == []
    assert '["mcp<2", "fastapi-mcp"]' in project.read("pyproject.toml")
    assert project.check() == []


def test_pin_does_not_succeed_beside_a_package_that_needs_v2(project):
    project.write({"app.py": "from fastmcp import FastMCP\nmcp = FastMCP()\n", "requirements.txt": "fastmcp>=4\n"})
    assert rules(project.fix(target=Major.V1)) == ["mcp-indirect"]


@pytest.mark.parametrize(
    ("need", "code", "blocks"),
    [
        ("mcp>=1.2", "from mcp import McpError", True),
        ("mcp", "from mcp.server import Server\ns = Server('a')\n@s.call_tool()\ndef f(): ...", True),
        ("mcp>=1.2", "from mcp import ClientSession", False),
        ("mcp>=1.2", "try:\n    from mcp import McpError\nexcept ImportError:\n    pass", False),
        ("mcp>=1.2", "from mcp import McpError\ndef f():\n    from mcp import MCPError", False),
        ("mcp>=1.2,<3", "from mcp import McpError", False),
        ("mcp>=1.2", "from mcp import (", False),
    ],
)
def test_the_code_of_an_installed_package(need, code, blocks, project):
    files = {
        "env/pyvenv.cfg": "",
        f"{SITE}/mcp-1.30.0.dist-info/METADATA": "Name: mcp\nVersion: 1.30.0\n",
        f"{SITE}/kit-1.0.dist-info/METADATA": f"Name: kit\nVersion: 1.0\nRequires-Dist: {need}\n",
        f"{SITE}/kit-1.0.dist-info/RECORD": "kit/__init__.py,,\n",
        f"{SITE}/kit/__init__.py": f"{code}\nraise SystemExit('This must not run.')\n",
    }
    project.write({"server.py": V1, "requirements.txt": "mcp\nkit\n", **files})
    assert ("dependency-blocker" in rules(project.check())) == blocks


@pytest.mark.parametrize(("requirement", "blocks"), [("kit==1.0", True), ("kit>=1.0", False)])
def test_a_pinned_package_keeps_what_it_brings(requirement, blocks, project):
    entries = [("mcp", "1.26.0", ""), ("fastmcp", "3.4.3", ""), ("kit", "1.0", '    { name = "fastmcp" },\n')]
    lock = "".join(
        '[[package]]\nname = "{}"\nversion = "{}"\ndependencies = [\n{}]\n\n'.format(*each) for each in entries
    )
    project.write({"server.py": V1, "requirements.txt": f"mcp\n{requirement}\n", "uv.lock": lock})
    assert ("dependency-blocker" in rules(project.check())) == blocks


def test_httpcore_rises_with_h11(project):
    project.write({"server.py": V1, "requirements.txt": "h11==0.14.0\nhttpcore==1.0.8\nmcp==1.30.0\n"}).fix()
    assert project.read("requirements.txt") == "h11>=0.16\nhttpcore>=1.0.9,<2\nmcp>=2.3,<3\n"


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ('exclude-newer = "2026-10-01T00:00:00Z"', ["release-cutoff"]),
        ('exclude-newer = "2026-11-01"', []),
        ('exclude-newer = "1 week"', []),
        ('exclude-newer = "2026-01-01"\nexclude-newer-package = { mcp = false }', []),
        ('exclude-newer-package = { mcp = "2026-01-01" }', ["release-cutoff"]),
    ],
)
def test_a_cutoff_date(setting, expected, project):
    manifest = f'[project]\nname = "a"\ndependencies = ["mcp<2"]\n\n[tool.uv]\n{setting}\n'
    assert rules(project.write({"server.py": V1, "pyproject.toml": manifest}).fix()) == expected


@pytest.mark.parametrize(
    ("code", "name", "text", "lines"),
    [
        (V1, "requirements.txt", "rich\nmcp<2  # 2.0 breaks us\n", [2]),
        (V1, "requirements.txt", "# Held on v1\n# until we port.\nmcp<2\n", [1]),
        (V1, "requirements.txt", "# Held on v1\nrich\nmcp<2  # The SDK.\n", []),
        (V1, "pyproject.toml", '[project]\ndependencies = ["mcp<2", "rich"]  # rich 1.x is too old\n', []),
        (V1, "a.py", '# /// script\n# dependencies = [\n#   # Not 2.x yet.\n#   "mcp<2",\n# ]\n# ///\n', [3]),
        (V2, "requirements.txt", "mcp>=2,<3  # 1.x lacks MCPServer\n", []),
    ],
)
def test_a_comment_that_the_fix_makes_untrue(code, name, text, lines, project):
    left = project.write({"server.py": code, name: text}).fix()
    assert [(each.rule, each.line) for each in left] == [("requirement-comment", line) for line in lines]


def test_jsonschema_is_declared_with_the_migration_only(project):
    code = (
        "from mcp.server import Server\nfrom mcp.types import Tool\n\nserver = Server('a')\n\n\n"
        "@server.list_tools()\nasync def tools():\n"
        "    return [Tool(name='a', inputSchema={'type': 'object', 'required': ['x']})]\n\n\n"
        "@server.call_tool()\nasync def call(name, arguments):\n    return []\n"
    )
    project.write({"server.py": code, "requirements.txt": "mcp\n"}).fix()
    assert project.read("requirements.txt") == "mcp>=2.3,<3\njsonschema>=4.20\n"
    assert project.write({"requirements.txt": "mcp>=2.3,<3\n"}).check() == []


def test_a_cutoff_date_in_the_header_of_a_compiled_file(project):
    header = "# autogenerated\n#    uv pip compile requirements.in --exclude-newer 2026-01-01\n"
    project.write({"server.py": V1, "requirements.in": "mcp\n", "requirements.txt": header + "mcp==1.25.0\n"})
    assert rules(project.fix()) == ["release-cutoff", "stale-lock"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "opentelemetry-exporter-otlp==1.25.0\nopentelemetry-proto==1.25.0\nopentelemetry-instrumentation==0.46b0\n",
            "opentelemetry-exporter-otlp>=1.28,<2\nopentelemetry-proto>=1.28,<2\nopentelemetry-instrumentation>=0.49b0\n",
        ),
        (
            "opentelemetry-sdk<1.26\nopentelemetry-instrumentation-openai==0.33.1\n",
            "opentelemetry-sdk>=1.28,<2\nopentelemetry-instrumentation-openai==0.33.1\n",
        ),
        ("opentelemetry-proto==1.25.0\n", "opentelemetry-proto==1.25.0\n"),
    ],
)
def test_packages_that_are_released_together_are_lifted_together(before, after, project):
    assert project.write({"server.py": V1, "requirements.txt": f"mcp<2\n{before}"}).fix() == []
    assert project.read("requirements.txt") == f"mcp>=2.3,<3\n{after}"


@pytest.mark.parametrize(
    "entry",
    [
        'mcp = {version = "^1.10", optional = true, python = ">=3.10"}',
        '[tool.poetry.dependencies.mcp]\nversion = "^1.10"\noptional = true\npython = ">=3.10"',
    ],
)
def test_what_an_optional_sdk_brought_stays_optional_in_poetry(entry, project):
    manifest = (
        f'[tool.poetry]\nname = "a"\n\n[tool.poetry.dependencies]\npython = "^3.9"\n{entry}\n\n'
        '[tool.poetry.extras]\ntools = ["mcp"]\nother = []\nall = [\n    "rich",\n    "mcp",\n]\n'
    )
    project.write({"server.py": f"import certifi\nimport httpx_sse\n{V1}", "pyproject.toml": manifest}).fix()
    poetry = tomli.loads(project.read("pyproject.toml"))["tool"]["poetry"]
    assert poetry["dependencies"]["httpx-sse"] == {"version": ">=0.4", "optional": True, "python": ">=3.10"}
    assert poetry["dependencies"]["certifi"] == {"version": "*", "optional": True, "python": ">=3.10"}
    assert {extra: set(names) for extra, names in poetry["extras"].items()} == {
        "tools": {"certifi", "httpx-sse", "mcp"},
        "other": set(),
        "all": {"rich", "certifi", "httpx-sse", "mcp"},
    }


OPTIONAL_CLIENT = {
    "kit/__init__.py": "from .retry import retrying\n",
    "kit/retry.py": (
        "import httpx\n\n\nasync def retrying(attempt):\n    try:\n        return await attempt()\n"
        "    except httpx.ConnectError:\n        return await attempt()\n"
    ),
    "kit/tools.py": (
        "from mcp.client.sse import sse_client\n\nfrom .retry import retrying\n\n\nasync def connect():\n"
        "    async with sse_client('u'):\n        pass\n\n\nasync def start():\n    await retrying(connect)\n"
    ),
}


@pytest.mark.parametrize(
    ("python", "required", "left"),
    [(">=3.11", ["httpx2>=2.10", "httpx"], []), (">=3.9", ["httpx"], ["lost-transitive"])],
)
def test_a_module_that_loads_without_the_sdks_extra_keeps_its_imports_installed(python, required, left, project):
    manifest = (
        f'[project]\nname = "kit"\nrequires-python = "{python}"\ndependencies = ["httpx"]\n\n'
        '[project.optional-dependencies]\nmcp = ["mcp<2"]\n'
    )
    found = project.write({**OPTIONAL_CLIENT, "pyproject.toml": manifest}).fix()
    assert "import httpx2" in project.read("kit/retry.py")
    assert [each.rule for each in found if each.is_error] == left
    assert [each.rule for each in project.check() if each.rule == "lost-transitive"] == left
    assert tomli.loads(project.read("pyproject.toml"))["project"]["dependencies"] == required
