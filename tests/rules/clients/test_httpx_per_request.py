CODE = """\
# What users get.
__all__ = ["connect"]

import httpx
from mcp.client.streamable_http import streamablehttp_client


async def is_up(url, auth):
    try:
        async with httpx.AsyncClient() as client:
            return await client.post(url, auth=auth)
    except (httpx.ConnectError, httpx.HTTPStatusError):
        return None


async def weather(url):
    async with httpx.AsyncClient(verify=True) as client:
        return await client.get(url, auth=("me", "secret"))


async def connect(url):
    auth = httpx.BasicAuth("me", "secret")
    await is_up(url, auth)
    return streamablehttp_client(url, auth=auth)
"""


def test_a_client_that_gets_the_shared_auth_with_a_request_follows_it(project):
    assert project.write({"client.py": CODE}).fix() == []
    code = project.read("client.py")
    assert "httpx2.AsyncClient() as client" in code
    assert "httpx2.ConnectError" in code
    assert "httpx.AsyncClient(verify=True)" in code


def test_new_imports_go_below_a_leading_all(project):
    project.write({"client.py": CODE}).fix()
    assert project.read("client.py").startswith('# What users get.\n__all__ = ["connect"]\n')
