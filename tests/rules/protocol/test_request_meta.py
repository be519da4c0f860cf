import runpy

FORWARDING = """from mcp import ClientSession
from mcp.types import CallToolRequestParams

def forwarded(params: CallToolRequestParams):
    return dict(params.meta)
"""
SENDING = """
async def send(session: ClientSession, params):
    return await session.call_tool("a", meta=forwarded(params))
"""


def test_the_keys_of_one_connection_are_not_handed_to_the_next(project):
    project.write({"requirements.txt": "mcp<2\n", "relay.py": FORWARDING + SENDING}).fix()
    relay = runpy.run_path(str(project.root / "relay.py"))
    own = {"trace": "t", "io.modelcontextprotocol/related-task": {}}
    meta = {**own, "progress_token": 1, "io.modelcontextprotocol/protocolVersion": "2026-07-28"}
    params = relay["CallToolRequestParams"](name="a", _meta=meta)
    assert relay["forwarded"](params) == {**own, "progressToken": 1}
    assert "-> RequestParamsMeta:" in project.read("relay.py")


def test_meta_that_goes_to_no_session_is_a_plain_dict(project):
    project.write({"requirements.txt": "mcp<2\n", "relay.py": FORWARDING}).fix()
    assert "-> dict[str, Any]:" in project.read("relay.py")
