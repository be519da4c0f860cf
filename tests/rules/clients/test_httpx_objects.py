import pytest

V1 = {"requirements.txt": "mcp>=1.24,<2\nhttpx\n"}
V2 = {"requirements.txt": "mcp>=2.3,<3\nhttpx2\n"}
SSE = "from mcp.client.sse import sse_client\n"
LIBRARY = '[build-system]\nrequires = ["hatchling"]\n[project]\nname = "a"\nversion = "1"\ndependencies = ["mcp<2"]\n'


def rules_of(found):
    return [each.rule for each in found]


def test_names_imported_from_httpx_come_from_httpx2(project):
    code = f"from httpx import BasicAuth\n{SSE}\nsse_client('u', auth=BasicAuth('a', 'b'))\n"
    project.write({**V1, "link.py": code}).fix()
    assert "from httpx2 import BasicAuth\n" in project.read("link.py")
    assert "auth=BasicAuth('a', 'b')" in project.read("link.py")


@pytest.mark.parametrize(
    ("value", "expected"),
    [("os.getenv('PEER')", []), ("yarl.URL('u')", []), ("httpx_auth.OAuth2ClientCredentials('u')", ["httpx-objects"])],
)
def test_only_an_auth_object_among_the_settings_is_reported(project, value, expected):
    code = f"import os, yarl, httpx_auth\n{SSE}\ndef link(options):\n    sse_client('u', auth=options[KEY])\n\n"
    assert rules_of(project.write({**V1, "link.py": f"{code}link({{'a': {value}}})\n"}).fix()) == expected


@pytest.mark.parametrize(("name", "expected"), [("connect", ["httpx-in-public-api"]), ("_connect", [])])
def test_a_library_is_told_that_its_signature_changes(project, name, expected):
    code = f"import httpx\n{SSE}\ndef {name}(auth: httpx.Auth):\n    return sse_client('u', auth=auth)\n"
    assert rules_of(project.write({"pyproject.toml": LIBRARY, "a/link.py": code}).fix()) == expected
    assert "auth: httpx2.Auth" in project.read("a/link.py")


@pytest.mark.parametrize(("options", "expected"), [("", ["http-client-timeout"]), ("timeout=60", []), ("**extra", [])])
def test_a_hand_built_client_needs_a_timeout(project, options, expected):
    code = "import httpx2\nfrom mcp.client.streamable_http import streamable_http_client\n\n"
    code += f"streamable_http_client('u', http_client=httpx2.AsyncClient({options}))\n"
    assert rules_of(project.write({**V2, "link.py": code}).check()) == expected


def test_a_branch_that_first_runs_on_v2_gets_the_sdks_timeouts(project):
    code = (
        "import httpx\nfrom mcp.client import streamable_http as module\n\n"
        "def link(names=('streamablehttp_client', 'streamable_http_client')):\n"
        "    connect = next(getattr(module, name) for name in names if hasattr(module, name))\n"
        "    return connect('u', http_client=httpx.AsyncClient())\n"
    )
    assert project.write({**V1, "link.py": code}).fix() == []
    assert "httpx2.AsyncClient(timeout=httpx2.Timeout(30, read=300))" in project.read("link.py")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('C = {"loggers": {"httpx": {"level": 30}}}', '{"httpx": {"level": 30}, "httpx2": {"level": 30}}'),
        ('for name in ("httpx", "a"):\n    logging.getLogger(name).setLevel(30)', '("httpx", "a", "httpx2")'),
        ('CHATTY = ["httpcore"]\nfor n in CHATTY:\n    logging.getLogger(n).setLevel(30)', '["httpcore", "httpcore2"]'),
        ('EXTRAS = ["httpx"]', '["httpx"]'),
    ],
)
def test_the_new_logger_is_configured_like_the_old(project, before, after):
    project.write({**V1, "link.py": f"{SSE}sse_client('u')\n", "logs.py": f"import logging\n{before}\n"}).fix()
    assert after in project.read("logs.py")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("logs.py", "import logging\nlogging.getLogger('httpx').setLevel(30)\n"),
        ("logs.yaml", "loggers:\n  mcp:\n    level: INFO\n  httpx:\n    level: WARNING\n"),
    ],
)
def test_a_hand_port_is_warned_of_the_new_logger(project, name, text):
    link = "from mcp import Client\n\ndef link(url):\n    return Client(url)\n"
    assert rules_of(project.write({**V2, "link.py": link, name: text}).check()) == ["httpx-logger"]


@pytest.mark.parametrize(
    ("name", "start", "entry", "separator", "end"),
    [
        ("logging.json", '{"loggers": {', '\n  "httpx": {"level": "WARNING"}', ",", "\n}}\n"),
        ("logs.yaml", "loggers:\n", "  httpx:\n    level: WARNING", "\n", "\nroot:\n  level: INFO\n"),
        ("logs.yaml", "loggers:\r\n", "  httpx: {level: WARNING}", "\r\n", ""),
    ],
)
def test_a_logger_in_a_settings_file_is_repeated(project, name, start, entry, separator, end):
    code = f"{SSE}\nsse_client('u')\n"
    assert not project.write({"requirements.txt": "mcp<2\n", "link.py": code, name: start + entry + end}).fix()
    assert project.read(name) == start + entry + separator + entry.replace("httpx", "httpx2") + end


def test_a_logger_in_an_ini_file_is_named(project):
    settings = "[loggers]\nkeys = web\n\n[logger_web]\nqualname = httpx\nlevel = WARNING\n"
    project.write({"requirements.txt": "mcp<2\n", "link.py": f"{SSE}\nsse_client('u')\n", "logging.ini": settings})
    assert rules_of(project.fix()) == ["httpx-logger"]


FACTORIES = """
import httpx
from typing import Protocol

class Maker(Protocol):
    def __call__(self, timeout: httpx.Timeout | None = None) -> httpx.AsyncClient: ...

def plain(headers=None, timeout=None, auth=None):
    return httpx.AsyncClient(timeout=timeout)

def link(options: dict[str, Maker]):
    return sse_client("u", httpx_client_factory=options.get("httpx_client_factory") or plain)

def probe(make=plain):
    return make(timeout=httpx.Timeout(7))

def status():
    return httpx.get("u", timeout=httpx.Timeout(9))
"""


def test_a_factory_moves_with_its_protocol_and_with_what_it_is_given(project):
    elsewhere = "import httpx\n\nregister({'httpx_client_factory': lambda **options: httpx.AsyncClient()})\n"
    project.write({**V1, "link.py": SSE + FACTORIES, "plugin.py": elsewhere}).fix()
    after = project.read("link.py")
    assert "timeout: httpx2.Timeout | None = None) -> httpx2.AsyncClient" in after
    assert "make(timeout=httpx2.Timeout(7))" in after
    assert 'httpx.get("u", timeout=httpx.Timeout(9))' in after
    assert "httpx2.AsyncClient()" in project.read("plugin.py")
