"""Calls that go through a variable, and so may have more than one callee."""

import pytest

MANIFEST = '[project]\nname = "a"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = ["mcp<2"]\n'
IMPORTS = """from functools import partial

from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client, streamablehttp_client

"""


def fix(project, code):
    left = project.write({"pyproject.toml": MANIFEST, "link.py": code}).fix()
    return project.read("link.py"), [found.rule for found in left]


def linking(choice, target="streams", use="return streams[0], streams[1]"):
    return f"""{IMPORTS}async def link(old, factory):
    client = {choice}
    async with client("u") as {target}:
        await session.list_tools()
        {use}
"""


@pytest.mark.parametrize(
    "choice",
    ["sse_client if old else streamablehttp_client", "factory or sse_client", "factory or streamable_http_client"],
)
def test_no_limit_is_passed_to_a_callee_that_may_not_take_it(project, choice):
    after, left = fix(project, linking(choice))
    assert 'client("u") as' in after
    assert left == ["sse-event-cap"]


def test_the_limit_is_passed_once_where_every_callee_takes_it(project):
    after, left = fix(project, linking("sse_client if old else streamable_http_client"))
    assert 'client("u", max_sse_event_size=64 * 1024 * 1024) as' in after
    assert left == []


@pytest.mark.parametrize("choice", ["streamablehttp_client", "partial(streamablehttp_client, timeout=5)"])
def test_a_call_of_the_helper_under_another_name_fits_it(project, choice):
    after, left = fix(project, linking(choice, "(read, write, _)", "pass"))
    assert 'client("u") as (read, write):' in after
    assert "session_id" not in after
    assert "timedelta" not in after
    assert left == []


def test_the_helper_takes_a_timedelta_that_a_partial_gives_it(project):
    code = "from datetime import timedelta\n" + linking("partial(streamablehttp_client, timeout=timedelta(hours=1))")
    assert "seconds(timeout)" in fix(project, code)[0]


@pytest.mark.parametrize(
    "use", ["return streams[2]()", "library.take(client, streams[0])", "library.connect = client", "return streams"]
)
def test_the_helper_keeps_a_session_id_that_may_be_read(project, use):
    assert "mcp-session-id" in fix(project, linking("streamablehttp_client", use=use))[0]


def test_asking_whether_there_is_a_connection_reads_no_session_id(project):
    use = "return streams[:2] if streams is not None and hasattr(streams, 'close') else None"
    assert "session_id" not in fix(project, linking("streamablehttp_client", use=use))[0]


def test_another_callee_may_still_give_three_values(project):
    after, _ = fix(project, linking("factory or streamable_http_client", "(read, write, _)", "pass"))
    assert "as (read, write, *_):" in after


def test_a_connection_from_a_table_loses_its_third_value(project):
    after, _ = fix(project, linking('{"http": streamable_http_client}[old]', "(read, write, _)", "pass"))
    assert "as (read, write):" in after


@pytest.mark.parametrize(
    "choice", ["factory or streamable_http_client", "partial(streamable_http_client, http_client=factory)"]
)
def test_a_callee_that_is_more_than_the_sdks_function_is_not_replaced(project, choice):
    after, left = fix(project, linking(choice, "(read, write, get_id)", "return get_id()"))
    assert "streams_with_session_id" not in after
    assert "stream-tuple" in left


@pytest.mark.parametrize(
    ("imported", "cls", "arguments", "rule"),
    [
        ("mcp.client.auth", "OAuthClientProvider", "url, timeout=60", "oauth-timeout"),
        (
            "mcp.client.auth.extensions.client_credentials",
            "ClientCredentialsOAuthProvider",
            "url, scopes='read'",
            "oauth-scopes",
        ),
    ],
)
def test_arguments_stay_that_the_projects_own_provider_gets_too(project, imported, cls, arguments, rule):
    code = f"from {imported} import {cls}\n\nclass Own: ...\n\ndef sign_in(own):\n"
    code += f"    provider = Own if own else {cls}\n    return provider({arguments})\n"
    assert fix(project, code) == (code, [rule])


def test_arguments_stay_that_the_projects_own_group_gets_too(project):
    code = "from mcp import ClientSessionGroup\n\nclass Own:\n    async def call_tool(self, name, args): ...\n\n"
    code += "async def use(group: ClientSessionGroup | Own):\n    await group.call_tool('a', args={})\n"
    assert fix(project, code) == (code, ["group-args"])
