"""What is kept out of a report, and what must stay readable."""

import base64
import json
from urllib.parse import quote, urlencode

import pytest

from mcp_migrate.verify import secrets
from mcp_migrate.verify.records import Difference, LostTest, Report, Subject, SuiteResult
from mcp_migrate.verify.redaction import Redactor, redacted

ODD = "low/tide+h\u00f8y & dry"


@pytest.mark.parametrize(
    ("name", "value", "logged", "shown"),
    [
        ("REGION", "north", "north, not northern", "${REGION}, not northern"),
        ("PIN", "42", "pin=42", "pin=${PIN}"),
        ("DB", "postgres://me:hunter2@db/x", "bad password hunter2", "bad password ${DB}"),
        ("DB", "postgres://me:p%40ssage@db/x", "bad password p@ssage", "bad password ${DB}"),
        ("DB", "Server=db;Pwd=seaweed;", "seaweed is wrong", "${DB} is wrong"),
        ("FEED", "https://h.invalid/v1?units=m&appid=barnacle", "got barnacle", "got ${FEED}"),
        ("HOOK", "https://h.invalid/services/limpet0limpet", "POST /x/limpet0limpet", "POST /x/${HOOK}"),
        ("ACCOUNT", '{"a": {"b": ["kelp forest"]}}', "a kelp forest", "a ${ACCOUNT}"),
        ("API_KEYS", "mussel,oyster", "oyster", "${API_KEYS}"),
        ("CERT", "first line\nsecond line", "second line", "${CERT}"),
        ("NAME", 'a "b"/c', 'a \\"b\\"/c a%20%22b%22%2Fc', "${NAME} ${NAME}"),
        ("WORD", ODD, urlencode({"w": ODD}), "w=${WORD}"),
        ("WORD", ODD, quote(ODD), "${WORD}"),
        ("WORD", ODD, quote(quote(ODD)), "${WORD}"),
        ("WORD", ODD, json.dumps(json.dumps(ODD)), '"\\"${WORD}\\""'),
        ("PASSWORD", "sandpiper", base64.b64encode(b"me:sandpiper").decode(), "bWU6${PASSWORD}"),
        ("API_KEY", "abcdefghij0123456789", "'abcdefghi...123456789'", "'${API_KEY}...${API_KEY}'"),
        ("CI", "true", "true", "true"),
        ("USER", "root", "no root folder", "no root folder"),
    ],
)
def test_values_of_variables_are_hidden(name, value, logged, shown):
    assert Redactor([(name, value)])(logged) == shown


def test_no_piece_is_left_of_values_that_overlap():
    assert Redactor([("A", "north-east"), ("B", "east-south")])("(north-east-south)") == "(${A})"


@pytest.mark.parametrize(
    ("logged", "shown"),
    [
        ("GET /v1?api_key=whelk&page=2", "GET /v1?api_key=<hidden>&page=2"),
        ("{'client_secret': 'sea urchin', 'id': 1}", "{'client_secret': '<hidden>', 'id': 1}"),
        ('{\\"password\\": \\"whelk\\"}', '{\\"password\\": \\"<hidden>\\"}'),
        ("redis://:whelk@cache/0", "redis://:<hidden>@cache/0"),
        ("sent Bearer abc.DEF.ghi", "sent Bearer <hidden>"),
        ("rejected a1b2c3d4e5f6a7b8c9d0e1", "rejected <hidden>"),
    ],
)
def test_what_looks_like_a_secret_is_hidden_wherever_it_came_from(logged, shown):
    assert Redactor([])(logged) == shown


@pytest.mark.parametrize(
    "logged",
    [
        "KeyError: 'API_KEY'",
        "Missing token: please log in with Basic authentication",
        "max_tokens=20",
        'token = os.environ["TOKEN"]',
        "TestOAuth2ClientProviderFlow at 2025-01-01T00:00:00Z",
    ],
)
def test_ordinary_text_stays(logged):
    assert Redactor([])(logged) == logged


def test_every_kind_of_dotenv_file_is_read_but_no_sample(project):
    project.write({".env.local": "A='one'", "prod.env": 'export B="t\\"wo"', ".env.example": "C=3", "venv/x": ""})
    assert list(secrets.in_dotenv_files([project.root])) == [("A", "one"), ("B", 't"wo')]


def test_a_secret_on_the_command_line():
    command = ["serve", "--api-key", "whelk", "--token=crab", "--port", "80"]
    assert list(secrets.in_command(command)) == [("api-key", "whelk"), ("token", "crab")]


def test_a_hidden_difference_says_where_it_is():
    difference = Difference(Subject("call", "login"), ("structuredContent", "access_token"), "whelk", "wharf")
    (shown,) = redacted(Report({}, differences=[difference]), Redactor([])).differences
    assert (shown.path, shown.old, shown.new) == (difference.path, "<hidden>", "<hidden>")
    assert shown.reason == "They differ only in what is hidden, from character 3"


def test_a_lost_test_keeps_its_name_but_not_a_secret_parameter():
    tests = SuiteResult("pytest", lost=[LostTest("a.py::test_whelk[whelk]", "new", "assert 'whelk' == 1")])
    (shown,) = redacted(Report({}, tests=tests), Redactor([("KEY", "whelk")])).lost_tests
    assert (shown.name, shown.error) == ("a.py::test_whelk[${KEY}]", "assert '${KEY}' == 1")
