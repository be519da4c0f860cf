import pytest

V1 = {"requirements.txt": "mcp<2\nopentelemetry-sdk\n"}
HEAD = "import anyio\nfrom mcp import ClientSession, McpError\n\nGONE = (anyio.ClosedResourceError, OSError)\n\n"
PROVIDER = "from opentelemetry import trace\n\ntrace.set_tracer_provider(provider)\n"
SERVER = "from mcp.server import Server\n\nserver = Server('a')\n"


def guarded(action, clauses):
    return f"{HEAD}async def use(session: ClientSession):\n    try:\n        await {action}\n{clauses}"


@pytest.mark.parametrize(
    ("clauses", "expected"),
    [
        ("    except GONE:\n        reconnect()\n", "except (*GONE, MCPError) as error:"),
        (
            "    except McpError as e:\n        log(e)\n    except anyio.ClosedResourceError:\n        reconnect()\n",
            "e.code != CONNECTION_CLOSED:\n            log(e)\n        else:\n            reconnect()\n",
        ),
        (
            "    except anyio.ClosedResourceError:\n        reconnect()\n    except Exception:\n        return 1\n",
            "CONNECTION_CLOSED:\n            return 1\n        reconnect()\n    except Exception:\n        return 1\n",
        ),
        (
            "    except Exception as e:\n        return isinstance(e, GONE)\n",
            "isinstance(e, MCPError) and e.code == CONNECTION_CLOSED",
        ),
    ],
)
def test_a_closed_connection_still_leads_to_a_reconnect(project, clauses, expected):
    assert project.write({**V1, "link.py": guarded("session.list_tools()", clauses)}).fix() == []
    assert expected in project.read("link.py")


@pytest.mark.parametrize(
    ("action", "caught"), [("queue.send(1)", "GONE"), ("session.list_tools()", "(anyio.ClosedResourceError, McpError)")]
)
def test_other_streams_and_wide_handlers_stay(project, action, caught):
    assert project.write({**V1, "link.py": guarded(action, f"    except {caught}:\n        pass\n")}).fix() == []
    assert "CONNECTION_CLOSED" not in project.read("link.py")


@pytest.mark.parametrize(
    ("files", "is_reported"),
    [
        ({"spans.py": PROVIDER}, True),
        ({"test_spans.py": PROVIDER}, False),
        ({"spans.py": f"{PROVIDER}DROPPED = 'mcp-python-sdk'\n"}, False),
    ],
)
def test_a_global_tracer_provider_needs_a_decision(project, files, is_reported):
    found = project.write({**V1, "server.py": SERVER, **files}).check()
    assert ("spans-exported" in {each.rule for each in found}) == is_reported


@pytest.mark.parametrize(
    ("body", "is_reported"),
    [
        ("TOOLS[:] = await fetch()", True),
        ("await pause()\n    SEEN.append(message)", True),
        ("SEEN.append(message)\n    await pause()", False),
        ("await forward(message)", False),
    ],
)
def test_a_callback_that_records_after_an_await_is_reported(project, body, is_reported):
    code = f"{HEAD}async def hear(message):\n    {body}\n\nClientSession(r, w, message_handler=hear)\n"
    found = project.write({**V1, "link.py": code}).check()
    assert ("callback-awaits" in {each.rule for each in found}) == is_reported


def test_comments_stay_with_the_statements_of_a_merged_clause(project):
    clause = "    except GONE:\n        # It is lost.\n        drop()  # Frees the pipe.\n        reconnect()\n"
    project.write({**V1, "link.py": guarded("session.list_tools()", clause)}).fix()
    last_lines = [line.strip() for line in project.read("link.py").splitlines()[-5:]]
    assert last_lines == ["raise", "# It is lost.", "# Frees the pipe.", "drop()", "reconnect()"]
