"""Where a fix puts the helpers and imports that it adds."""

import os
import subprocess
import sys

import pytest

CONNECT = "def connect(**options):\n    return streamablehttp_client(**options)\n"
IMPORT = "from mcp.client.streamable_http import streamablehttp_client\n"
HELPER = "async def streamablehttp_client("


def stands_before(text, first, second):
    return text.index(first) < text.index(second)


@pytest.mark.parametrize(
    "preamble",
    [
        "log = logging.getLogger(__name__)\nlog.info('Starting')\n",
        "if sys.version_info >= (3, 11):\n    from typing import Self\nelse:\n    Self = None\n",
        "LIMIT = 5\n\nNAMES = {'a': LIMIT}\n",
    ],
)
def test_helpers_follow_the_setup_of_their_module(preamble, project):
    project.write({"app.py": f"import logging\nimport sys\n\n{IMPORT}\n{preamble}\n\n{CONNECT}"}).fix()
    fixed = project.read("app.py")
    assert stands_before(fixed, preamble, HELPER)
    assert stands_before(fixed, HELPER, "def connect")


@pytest.mark.parametrize("loading", ["import plugin", "importlib.import_module('plugin')", "load()"])
def test_helpers_precede_what_runs_the_projects_own_code(loading, project):
    code = f"import importlib\n\n{IMPORT}from loader import load\n\nLIMIT = 5\n\n{loading}\n\n\n{CONNECT}"
    project.write({"app.py": code, "plugin.py": "", "loader.py": "def load(): ...\n"}).fix()
    fixed = project.read("app.py")
    assert stands_before(fixed, "LIMIT = 5", HELPER)
    assert stands_before(fixed, HELPER, f"\n{loading}\n")


def test_helpers_do_not_split_a_paragraph(project):
    paragraph = "URL = 'u'\nCONNECTION = streamablehttp_client(URL, **{})\n"
    project.write({"app.py": f"{IMPORT}\n{paragraph}"}).fix()
    assert stands_before(project.read("app.py"), HELPER, paragraph)


def test_a_package_with_an_optional_sdk_gets_a_module_for_its_helpers(project):
    code = f"try:\n    {IMPORT}except ImportError:\n    pass\n\n\n{CONNECT}"
    project.write({"kit/__init__.py": "", "kit/remote.py": code}).fix()
    guarded = "try:\n    from ._mcp_support import streamablehttp_client\nexcept ImportError:\n"
    assert project.read("kit/remote.py").startswith(guarded)
    assert HELPER in project.read("kit/_mcp_support.py")


def test_a_few_helpers_stay_in_the_one_module_that_needs_them(project):
    project.write({"kit/__init__.py": "", "kit/remote.py": f"{IMPORT}\n\n{CONNECT}"}).fix()
    assert HELPER in project.read("kit/remote.py")


def test_an_annotation_for_type_checkers_brings_no_import_at_run_time(project):
    code = (
        "from __future__ import annotations\n\nfrom typing import TYPE_CHECKING\n\nif TYPE_CHECKING:\n"
        "    from anyio.streams.memory import MemoryObjectSendStream\n"
        "    from mcp.shared.message import SessionMessage\n    from mcp.shared.exceptions import McpError\n\n\n"
        "def tell(writer: MemoryObjectSendStream[SessionMessage], error: McpError): ...\n"
    )
    project.write({"app.py": code}).fix()
    assert "writer: WriteStream[SessionMessage]" in project.read("app.py")
    # Without site-packages there is no SDK.
    assert subprocess.run([sys.executable, "-S", "app.py"], cwd=project.root).returncode == 0


def test_what_comes_with_the_sdk_is_imported_where_its_absence_is_explained(project):
    code = (
        "import httpx\n\ntry:\n    from mcp.client.sse import sse_client\n    from mcp.shared.exceptions import McpError\n"
        "except ImportError as error:\n    raise ImportError('Install kit[mcp]') from error\n\n\n"
        "def connect(url):\n    return sse_client(url, auth=httpx.BasicAuth('a', 'b')), McpError, httpx.get(url)\n"
    )
    project.write({"app.py": code}).fix()
    assert project.read("app.py").startswith("import httpx\n\ntry:\n    import httpx2\n")


TYPED = (
    "from typing import TYPE_CHECKING, Any\n\nfrom mcp.shared.context import RequestContext\n\n"
    "if TYPE_CHECKING:\n    from mcp import ClientSession\n{}\n\n"
    "async def answer(context: RequestContext['ClientSession', Any]) -> Any: ...\n"
)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_block_for_type_checkers_goes_with_its_last_import(newline, project):
    project.write({"app.py": TYPED.format("").replace("\n", newline), "requirements.txt": "mcp<2\n"}).fix()
    expected = (
        "from typing import Any\n\nfrom mcp.client import ClientRequestContext\n\n\n"
        "async def answer(context: ClientRequestContext) -> Any: ...\n"
    )
    assert project.read("app.py") == expected.replace("\n", newline)


def test_a_block_with_another_import_stays(project):
    project.write({"app.py": TYPED.format("    import os\n"), "requirements.txt": "mcp<2\n"}).fix()
    assert "if TYPE_CHECKING:\n    import os\n" in project.read("app.py")


@pytest.mark.parametrize(("usual", "own"), [("'", '"'), ('"', "'")])
def test_the_twin_of_a_line_has_its_quotes(usual, own, project):
    line = "logging.getLogger({0}{1}{0}).setLevel(30)\n"
    code = "import logging\n\nfrom mcp.client.sse import sse_client\n\nsse_client('a', {'b': 'c'})\n".replace(
        "'", usual
    )
    project.write({"app.py": code + line.format(own, "httpx"), "requirements.txt": "mcp<2\n"}).fix()
    assert project.read("app.py").endswith(line.format(own, "httpx2"))


BUILT = {"pyproject.toml": '[build-system]\nrequires = []\n\n[project]\nname = "kit"\ndependencies = ["mcp<2"]\n'}
READS_REQUEST = (
    "from mcp.server import Server\n\nserver = Server('a', version='1')\n\n\n"
    "def request_id():\n    return server.request_context.request_id\n"
)
AS_SCRIPT = "\n\nif __name__ == '__main__':\n    print(request_id)\n"
STATE = "request_ctx: ContextVar"


def run_in(project, *arguments):
    environment = {**os.environ, "PYTHONPATH": str(project.root)}
    subprocess.run([sys.executable, "-B", *arguments], cwd=project.root, env=environment, check=True)


@pytest.mark.parametrize("opening", ["import kit.server\n", ""])
def test_a_library_never_imports_its_state_from_an_example(project, opening):
    files = {"kit/__init__.py": "", "kit/server.py": READS_REQUEST, "demo/main.py": opening + READS_REQUEST + AS_SCRIPT}
    assert project.write(BUILT | files).fix() == []
    assert STATE in project.read("kit/server.py")
    assert (STATE in project.read("demo/main.py")) == (not opening)
    run_in(project, "-c", "import kit.server")
    run_in(project, "demo/main.py")


def test_nor_does_a_library_without_an_init_file(project):
    files = {"kit/server.py": READS_REQUEST, "demo/main.py": f"import kit.server\n{READS_REQUEST}{AS_SCRIPT}"}
    files["demo/unrelated.py"] = READS_REQUEST + AS_SCRIPT
    assert project.write(BUILT | files).fix() == []
    run_in(project, "-c", "import kit.server")
    run_in(project, "demo/main.py")
    assert STATE not in project.read("demo/main.py")


def test_scripts_that_never_run_together_have_their_own_state(project):
    scripts = ["demo/one/main.py", "demo/one/other.py", "demo/two/main.py"]
    assert project.write(BUILT | dict.fromkeys(scripts, READS_REQUEST + AS_SCRIPT)).fix() == []
    for script in scripts:
        assert STATE in project.read(script)
        run_in(project, script)


def test_modules_that_one_script_imports_share_their_state(project):
    files = {"first.py": READS_REQUEST, "second.py": READS_REQUEST + AS_SCRIPT, "main.py": "import first, second\n"}
    assert project.write(BUILT | files).fix() == []
    run_in(project, "-c", "import first, second; assert first.request_ctx is second.request_ctx")


def test_nothing_is_imported_beside_a_fallback_that_does_not_run(project):
    sdk = "from mcp.server.fastmcp import FastMCP\n"
    code = (
        f"try:\n    from wrapper import FastMCP\nexcept ImportError:\n    try:\n        {sdk}    except ImportError:\n"
        "        raise\n\nmcp = FastMCP('a')\n\n\n@mcp.tool()\nasync def look():\n    raise ValueError('Not here')\n"
    )
    assert project.write({"wrapper.py": sdk, "app.py": code}).fix() == []
    run_in(project, "-c", "import app; app.ToolError")


def test_an_import_joins_the_one_that_is_needed_and_not_an_optional_one(project):
    code = (
        "import sys\n\ntry:\n    from mcp.server.fastmcp import FastMCP\nexcept ImportError:\n    sys.exit(1)\n\n"
        "try:\n    import absent\n    from mcp.server.sse import SseServerTransport\nexcept ImportError:\n    pass\n\n"
        "mcp = FastMCP('a')\n\n\n@mcp.tool()\nasync def look():\n    raise ValueError('Not here')\n"
    )
    assert project.write({"app.py": code}).fix() == []
    run_in(project, "-c", "import app; app.ToolError")
