import textwrap

import pytest

V1 = {"requirements.txt": "mcp>=1.24,<2\nhttpx\n"}
LINK = """
from mcp.client.sse import sse_client


async def connect(url):
    async with sse_client(url):
        pass
"""
BACKEND = """
import httpx


def fetch():
    return httpx.get("http://backend.invalid")
"""


def fixed(project, code, **files):
    sources = {"link.py": LINK, "backend.py": BACKEND, "app.py": textwrap.dedent(code), **files}
    project.write({**V1, **sources}).fix()
    return project.read("app.py")


def classifier(test, caller):
    return f"""
        import httpx
        from backend import fetch
        from link import connect

        FLAKY = (httpx.PoolTimeout,)

        def is_flaky(error):
            return {test}

        async def run():
            try:
                {caller}
            except Exception as error:
                return is_flaky(error.__cause__ or error)
    """


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ("isinstance(error, httpx.ReadError)", "(httpx.ReadError, httpx2.ReadError)"),
        ("isinstance(error, OSError | httpx.ReadError)", "OSError | httpx.ReadError | httpx2.ReadError"),
        ("isinstance(error, FLAKY)", "(httpx.PoolTimeout, httpx2.PoolTimeout"),
    ],
)
def test_a_test_that_the_sdks_errors_reach_matches_both_libraries(project, test, expected):
    assert expected in fixed(project, classifier(test, "await connect('u')"))


@pytest.mark.parametrize("test", ["isinstance(error, httpx.ReadError)", "isinstance(error, FLAKY)"])
def test_a_test_that_only_the_projects_own_requests_reach_stays(project, test):
    assert "httpx2" not in fixed(project, classifier(test, "fetch()"))


def test_a_retry_policy_counts_where_it_decorates_a_connection(project):
    code = """
        import httpx
        from tenacity import retry, retry_if_exception_type
        from backend import fetch
        from link import connect

        @retry(retry=retry_if_exception_type(httpx.ConnectError))
        async def join():
            await connect("u")

        @retry(retry=retry_if_exception_type(httpx.ReadError))
        def load():
            fetch()
    """
    after = fixed(project, code)
    assert "httpx2.ConnectError" in after
    assert "httpx2.ReadError" not in after


def test_the_old_class_stays_where_another_library_may_raise_it(project):
    code = """
        import httpx
        import ollama
        from link import connect

        async def run():
            try:
                await connect("u")
                ollama.chat("m")
            except httpx.ConnectError:
                pass
    """
    assert "except (httpx.ConnectError, httpx2.ConnectError):" in fixed(project, code, **{"backend.py": ""})


def test_a_client_in_the_tests_does_not_concern_the_product(project):
    code = "import httpx\n\n\ndef is_down(error):\n    return isinstance(error, httpx.ConnectError)\n"
    assert fixed(project, code, **{"link.py": "", "tests/test_live.py": LINK}) == code


def test_another_librarys_method_of_the_same_name_is_no_connection(project):
    link = LINK.replace("async def connect(url):\n    async with sse_client(url):\n        pass\n", "")
    link += "class Link:\n    def connect(self):\n        return sse_client('u')\n"
    code = """
        import httpx
        from openai import OpenAI

        try:
            OpenAI().beta.realtime.connect()
        except httpx.ConnectError:
            pass
    """
    assert "httpx2" not in fixed(project, code, **{"link.py": link})


def test_a_subclass_of_the_transport_catches_what_its_base_raises(project):
    code = """
        import httpx
        from mcp.client.streamable_http import StreamableHTTPTransport

        class Patient(StreamableHTTPTransport):
            async def _handle_post_request(self, ctx):
                try:
                    await super()._handle_post_request(ctx)
                except httpx.HTTPError:
                    pass
    """
    assert "except (httpx.HTTPError, httpx2.HTTPError):" in fixed(project, code)
