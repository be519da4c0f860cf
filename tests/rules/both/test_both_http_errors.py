"""Code that catches the errors of the SDK's HTTP clients, under the target `both`."""

import subprocess

import pytest

from mcp_migrate.workspace.settings import Major

PYPROJECT = '[project]\nname = "tides"\nversion = "1.0"\ndependencies = ["mcp>=1.10"]\n'
CLIENT = """import httpx
from mcp.client.streamable_http import streamablehttp_client


def weather():
    return httpx.get("https://weather.example")


async def use(url):
    try:
        weather()
        async with streamablehttp_client(url):
            pass
    except {}
"""
STATUS = CLIENT.format("httpx.HTTPStatusError:\n        pass")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("httpx.ConnectError:\n        pass", "except HTTP_CONNECT_ERRORS:"),
        ("(OSError, httpx.HTTPStatusError):\n        pass", "except (OSError, *HTTP_STATUS_ERRORS):"),
        (
            "Exception as e:\n        return isinstance(e, OSError | httpx.ReadError | httpx.ReadTimeout)",
            "isinstance(e, (OSError, *HTTP_READ_ERRORS, *HTTP_READ_TIMEOUTS))",
        ),
        ("httpx.ProxyError:\n        pass", "except (httpx.ProxyError, sdk_httpx.ProxyError):"),
    ],
)
def test_both_classes_are_matched_under_one_name(project, old, new):
    project.write({"pyproject.toml": PYPROJECT, "app.py": CLIENT.format(old)})
    assert [each.rule for each in project.fix(target=Major.BOTH) if each.is_error] == []
    assert new in project.read("app.py")
    assert '"httpx>=' in project.read("pyproject.toml")
    project.fix(target=Major.V2)
    assert "httpx2." in project.read("app.py")
    assert "HTTP_" not in project.read("app.py")


def test_a_test_does_not_make_the_compat_module_import_httpx(project):
    test = CLIENT.format("httpx.ConnectError:\n        pass")
    project.write({"pyproject.toml": PYPROJECT, "test_app.py": test}).fix(target=Major.BOTH)
    assert "import httpx" not in project.read("_mcp_compat.py")


def test_a_client_that_did_not_raise_for_a_status_does_not_begin_to(project):
    project.write({"pyproject.toml": PYPROJECT, "app.py": CLIENT.format("OSError:\n        pass")}).fix(
        target=Major.BOTH
    )
    project.write({"app.py": project.read("app.py").replace("OSError", "httpx.HTTPStatusError")})
    assert [each.rule for each in project.fix() if each.is_error] == ["http-status-errors"]
    assert "raise_for_status" not in project.read("_mcp_compat.py")


def test_a_transport_of_the_projects_own_is_named(project):
    own = "from mcp.client.streamable_http import StreamableHTTPTransport\n\nwrite = StreamableHTTPTransport('u').post_writer\n"
    left = project.write({"pyproject.toml": PYPROJECT, "app.py": STATUS, "own.py": own}).fix(target=Major.BOTH)
    assert [each.path.name for each in left if each.rule == "http-status-errors"] == ["own.py"]


FAILING_SERVER = """import anyio
import httpx
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client


class Retrying(httpx.Auth):
    def auth_flow(self, request):
        if (yield request).status_code == 401:
            request.headers["authorization"] = "key"
            yield request


def answer(request):
    return httpx.Response(503 if "authorization" in request.headers else 401)


async def main(auth):
    client = httpx.AsyncClient(transport=httpx.MockTransport(answer), auth=auth)
    try:
        async with streamable_http_client("http://tides.example/mcp", http_client=client) as (read, write, _):
            async with ClientSession(read, write) as session:
                await session.initialize()
    except Exception as group:
        print([e.response.status_code for e in group.exceptions if isinstance(e, httpx.HTTPStatusError)])


anyio.run(main, None)
anyio.run(main, Retrying())
"""


def test_a_failed_status_arrives_on_each_major_after_authentication_had_its_turn(project, sdk_python):
    from test_migrations import V1, V2

    project.write({"pyproject.toml": PYPROJECT, "main.py": FAILING_SERVER})
    assert [each.rule for each in project.fix(target=Major.BOTH) if each.is_error] == []
    for requirements in (V1, V2):
        done = subprocess.run([sdk_python(*requirements), "main.py"], cwd=project.root, capture_output=True, text=True)
        assert done.stdout == "[401]\n[503]\n", done.stderr
