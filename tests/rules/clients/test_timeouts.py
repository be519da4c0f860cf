from datetime import timedelta

import pytest

V1 = {"requirements.txt": "mcp<2\n"}
HEAD = "from datetime import timedelta\nfrom mcp import ClientSession\n\n"


def fixed(project, code):
    project.write({**V1, "link.py": HEAD + code}).fix()
    return project.read("link.py")


def passed(project, annotation, timeout):
    code = f"def link(limit: {annotation}, short: bool):\n    return ClientSession(r, w, {timeout})\n"
    return fixed(project, code).partition("return ClientSession")[2]


@pytest.mark.parametrize(
    ("timeout", "expected"),
    [
        ("timedelta(seconds=limit) if limit else None", "limit or None"),
        ("timedelta(seconds=limit) if limit is not None else None", "limit"),
        ("timedelta(seconds=limit) if short else None", "limit if short else None"),
    ],
)
def test_a_choice_is_written_as_briefly_as_it_can_be(project, timeout, expected):
    assert passed(project, "float | None", timeout) == f"(r, w, {expected})\n"


@pytest.mark.parametrize(("test", "expected"), [("limit", [60, 60, 5]), ("short", [60, None, 5])])
def test_a_choice_with_an_optional_timedelta_chooses_as_before(project, test, expected):
    arguments = passed(project, "timedelta | None", f"limit if {test} else timedelta(minutes=1)")
    inputs = [(None, False), (None, True), (timedelta(seconds=5), True)]
    results = [eval(arguments, {"r": 0, "w": 0, "limit": limit, "short": short})[2] for limit, short in inputs]
    assert results == expected


@pytest.mark.parametrize(("annotation", "needs_helper"), [(": float", False), (": int | None", False), ("", True)])
def test_a_timeout_that_is_declared_a_number_stays(project, annotation, needs_helper):
    code = f"""from mcp.client.streamable_http import streamablehttp_client

async def link(limit{annotation}):
    async with streamablehttp_client("u", timeout=limit):
        pass

link(settings.get("timeout"))
"""
    assert ("seconds(limit)" in fixed(project, code)) is needs_helper


def test_an_override_takes_the_number_that_the_sdk_now_gives_it(project):
    code = """class Logged(ClientSession):
    async def send_request(self, request, result_type, request_read_timeout_seconds: timedelta | None = None, **more):
        return await super().send_request(request, result_type, request_read_timeout_seconds, **more)
"""
    after = fixed(project, code)
    assert "seconds(request_read_timeout_seconds)" in after
    assert "request_read_timeout_seconds.total_seconds()" not in after


@pytest.mark.parametrize(("mocked", "expected"), [("call_tool", "5"), ("run_tool", "timedelta(seconds=5)")])
def test_an_assertion_follows_only_where_the_sdk_is_mocked(project, mocked, expected):
    code = f"{HEAD}def run_tool(session: ClientSession, read_timeout_seconds):\n    return session.call_tool('a', {{}}, read_timeout_seconds)\n"
    test = (
        f"{HEAD}def test_it(mock):\n    mock.{mocked}.assert_called_with(read_timeout_seconds=timedelta(seconds=5))\n"
    )
    project.write({**V1, "app.py": code, "test_app.py": test}).fix()
    assert project.read("test_app.py").endswith(f"(read_timeout_seconds={expected})\n")
