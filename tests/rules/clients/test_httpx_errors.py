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


def calling(body):
    return f"""
import httpx
from backend import fetch
from link import connect

async def attempt(state):
{textwrap.indent(textwrap.dedent(body), "    ")}

async def run(state):
    try:
        fetch()
        await attempt(state)
    except httpx.ConnectError:
        pass
"""


@pytest.mark.parametrize(
    ("clauses", "gets_out"),
    [
        ("except Exception as error:\n    log.warning(f'failed: {error}')", False),
        ("except ValueError:\n    raise\nexcept Exception as error:\n    return str(error)", False),
        ("except Exception:\n    raise", True),
        ("except Exception as error:\n    state.failure = error", True),
        ("except Exception as error:\n    state.future.set_exception(error)", True),
        ("except ExceptionGroup:\n    raise\nexcept Exception:\n    pass", True),
        ("except ValueError:\n    pass", True),
        ("except Exception:\n    await connect('spare')", True),
    ],
)
def test_an_error_that_ends_on_its_way_reaches_no_clause(project, clauses, gets_out):
    after = fixed(project, calling(f"try:\n    await connect('u')\n{clauses}"))
    assert ("httpx2" in after) is gets_out


@pytest.mark.parametrize(
    ("entering", "leaving"),
    [
        ("await self.stack.enter_async_context(sse_client('u'))", "await self.stack.aclose()"),
        ("self.link = sse_client('u'); await self.link.__aenter__()", "await self.link.__aexit__(None, None, None)"),
    ],
)
def test_a_connection_raises_where_it_is_left(project, entering, leaving):
    code = f"""
        import httpx
        from mcp.client.sse import sse_client

        class Link:
            async def open(self):
                {entering}

            async def use(self):
                try:
                    await self.open()
                except Exception:
                    pass
                try:
                    {leaving}
                except httpx.ConnectError:
                    pass
    """
    assert "httpx2.ConnectError" in fixed(project, code)


def test_a_link_by_name_alone_gives_no_safe_fix(project):
    link = "from mcp.client.sse import sse_client\n\nclass Link:\n    def dial(self):\n        return sse_client('u')\n"
    code = (
        "import httpx\n\ndef start(base):\n    try:\n        base.dial()\n    except httpx.ReadError:\n        pass\n"
    )
    left = project.write({**V1, "link.py": link, "backend.py": BACKEND, "app.py": code}).fix()
    assert project.read("app.py") == code
    assert [(found.rule, found.severity) for found in left] == [("httpx-except", "warning")]


def test_a_cast_names_a_union_and_needs_no_todo_of_its_own(project):
    code = """
        from typing import cast

        import httpx
        from mcp.client.streamable_http import streamable_http_client

        async def run():
            try:
                async with streamable_http_client("u"):
                    pass
            except httpx.HTTPStatusError as error:
                return cast(httpx.HTTPStatusError, error).response
    """
    after = fixed(project, code)
    assert "cast(httpx.HTTPStatusError | httpx2.HTTPStatusError, error)" in after
    assert after.count("todo[http-status-errors]") == 1


@pytest.mark.parametrize(
    "use",
    [
        "class Refused(httpx.ConnectError): ...",
        "app.add_exception_handler(httpx.ConnectError, report)",
        "Failure = Optional[httpx.ConnectError]",
        "NAME = httpx.ConnectError.__name__",
        "def fail():\n    kind = httpx.ConnectError\n    raise kind('down')",
    ],
)
def test_no_tuple_is_written_where_one_class_is_needed(project, use):
    assert "httpx2." not in fixed(project, f"import httpx\n{LINK}\n{use}\n")


def test_a_base_class_matches_no_error(project):
    code = f"import httpx\n{LINK}\nclass Refused(httpx.ConnectError): ...\n"
    assert fixed(project, code) == code


@pytest.mark.parametrize("quote", ["'", '"'])
def test_a_loggers_twin_has_its_quotes(project, quote):
    line = f"logging.getLogger({quote}httpx{quote}).setLevel(30)\n"
    after = fixed(project, f'import logging\n\nLEVELS = ["low", "high"]\n{line}')
    assert after.endswith(line + line.replace("httpx", "httpx2"))


def test_a_clause_inside_a_connection_does_not_end_its_errors(project):
    body = """
        async with state.transport() as streams, ClientSession(*streams) as session:
            try:
                await session.initialize()
            except Exception:
                pass
    """
    assert "httpx2.ConnectError" in fixed(project, f"from mcp import ClientSession\n{calling(body)}")
