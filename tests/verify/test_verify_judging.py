"""What counts as a difference, and how a server's text is shown."""

import io
import json

import pytest
from markdown_it import MarkdownIt

from mcp_migrate.output.stream import Stream
from mcp_migrate.verify import formats
from mcp_migrate.verify.causes import harmless_cause
from mcp_migrate.verify.compare import differences
from mcp_migrate.verify.records import Description, Difference, Problem, Report, Subject
from mcp_migrate.verify.redaction import Redactor


def text(value, **more):
    return {"content": [{"type": "text", "text": value}], **more}


def field(**schema):
    return {"inputSchema": {"properties": {"first_name": schema}}}


def real_differences(kind, before, after):
    old, new = {Subject(kind, "x"): before}, {Subject(kind, "x"): after}
    return [each for each in differences(old, new) if not harmless_cause(each, old, "1.30.0", "2.4.1")]


@pytest.mark.parametrize(
    ("kind", "before", "after"),
    [
        ("tool", field(title="First Name"), field()),
        ("call", text('{\n  "a": "b c"\n}'), text('{"a":"b c"}')),
        ("call", text("a", isError=False), text("a")),
        ("identity", {"version": "1.30.0"}, {"version": ""}),
    ],
)
def test_what_the_sdk_alone_changes_is_not_counted(kind, before, after):
    assert real_differences(kind, before, after) == []


@pytest.mark.parametrize(
    ("kind", "before", "after"),
    [
        ("tool", field(title="Given name"), field()),
        ("tool", field(default=None), field()),
        ("tool", field(default={"properties": {"a": {"title": "A"}}}), field(default={"properties": {"a": {}}})),
        ("tool", {"inputSchema": {"properties": {"title": {}}}}, {"inputSchema": {"properties": {}}}),
        ("tool", {"custom": 1}, {}),
        ("call", text('{\n  "a": "b c"\n}'), text('{"a":"bc"}')),
        ("call", text('{"isError": true}'), text('{"is_error": true}')),
        ("call", {"structuredContent": {"a": True}}, {"structuredContent": {"a": 1}}),
        ("call", {"structuredContent": {"a": None}}, {"structuredContent": {}}),
        ("call", text("no", isError=True), text("no")),
        ("read", {"error": {"code": 0, "message": "why"}}, {"error": {"code": -32603, "message": "Internal"}}),
        ("identity", {"version": "3.1"}, {"version": ""}),
    ],
)
def test_what_only_resembles_it_is(kind, before, after):
    assert len(real_differences(kind, before, after)) == 1


@pytest.mark.parametrize(
    ("name", "value", "logged", "shown"),
    [
        ("REGION", "north", "north, not northern", "${REGION}, not northern"),
        ("PIN", "42", "pin=42", "pin=${PIN}"),
        ("DB", "postgres://me:hunter2@db/x", "bad password hunter2", "bad password ${DB}"),
        ("CERT", "first line\nsecond line", "second line", "${CERT}"),
        ("NAME", 'a "b"/c', 'a \\"b\\"/c a%20%22b%22%2Fc', "${NAME} ${NAME}"),
        ("API_KEY", "abcdefghij0123456789", "'abcdefghi...123456789'", "'${API_KEY}...${API_KEY}'"),
        ("CI", "true", "true", "true"),
    ],
)
def test_values_of_variables_are_hidden(name, value, logged, shown):
    assert Redactor([(name, value)], {})(logged) == shown


MARKUP = "a | b `` <img src=x> [link](x) \x1b[2J\n# heading\n```"


def report_with(words):
    side = Description(words, words)
    difference = Difference(Subject("tool", words), (words,), words, "plain")
    problem = Problem("new", words, [words, "```", "<b>"])
    return Report(side, side, [difference], [], [problem], {"call": 1}, [], [words], [words])


def test_server_text_stays_text_in_markdown():
    html = MarkdownIt().enable("table").render("\n".join(formats.as_markdown(report_with(MARKUP))))
    assert not [each for each in ("<img", "<a ", "<h1", "<b>", "\x1b") if each in html]
    assert "<td><code>&quot;plain&quot;</code></td>" in html


def test_server_text_stays_text_in_a_terminal_and_is_shown_side_by_side():
    out = Stream(io.StringIO())
    out.width, out.has_colour = 100, False
    lines = list(formats.as_text(report_with(MARKUP), out))
    assert "\x1b" not in "".join(lines)
    assert any(line.startswith("  old: ") and ' | new: "plain"' in line for line in lines)


def test_json_keeps_server_text_as_it_was():
    assert json.loads(formats.as_json(report_with(MARKUP)))["differences"][0]["old"] == MARKUP
