"""Both kinds of client, with questions, progress and change notifications."""

import pytest
from verify_support import FIXTURES, commit, copy, free_ports, replace, report_of


def desk_report(project, transport):
    return report_of(
        project, "--calls", "calls.json", "--", "python", "server.py", transport, DESK_PORT=free_ports(1)[0]
    )


@pytest.mark.parametrize("transport", ["streamable-http", "sse"])
def test_our_port_serves_both_kinds_of_client(project, transport):
    copy(FIXTURES / "desk", project)
    code, report = desk_report(project, transport)
    assert (code, report["differences"], report["problems"]) == (0, [], [])
    assert (report["clients"], report["new"]["transport"]) == (["legacy", "default"], transport)
    assert report["notes"] == []


def test_a_port_that_only_renames_fails_a_client_in_default_mode(project):
    copy(FIXTURES / "desk", project)
    commit(project, "Start")
    replace(project, "requirements.txt", "1.10", "2.3")
    replace(project, "server.py", "fastmcp", "mcpserver")
    replace(project, "server.py", "FastMCP", "MCPServer")
    replace(project, "server.py", ', port=int(os.environ["DESK_PORT"])', "")
    replace(project, "server.py", '1, 2, "half"', '1, 3, "half"')
    code, report = desk_report(project, "stdio")
    progress, *questions, changes = report["differences"]
    assert code == 1
    assert (progress["path"], progress["clients"]) == (["progress", 0, "total"], ["legacy", "default"])
    assert changes["old"] == ["notifications/resources/updated desk://programme", "notifications/tools/list_changed"]
    assert (changes["new"], changes["clients"]) == ([], ["default"])
    assert [each["old"]["content"][0]["text"] for each in questions] == ["row 7", "decline", "Stormy", "file:///plays"]
    assert {(each["rule"], *each["clients"]) for each in questions} == {("no-back-channel", "default")}
    assert "2026-07-28" in questions[0]["reason"]
