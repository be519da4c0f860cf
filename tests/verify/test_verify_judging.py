"""What counts as a difference, and how a server's text is shown."""

import io
import json

import pytest
from markdown_it import MarkdownIt

from mcp_migrate.cli.knowledge import knowledge
from mcp_migrate.output.stream import Stream
from mcp_migrate.verify import formats, markdown
from mcp_migrate.verify.compare import differences
from mcp_migrate.verify.records import (
    Description,
    Difference,
    FixedRule,
    Leftover,
    LostTest,
    Port,
    Problem,
    Report,
    Subject,
    SuiteResult,
)


def text(value, **more):
    return {"content": [{"type": "text", "text": value}], **more}


def field(**schema):
    return {"inputSchema": {"properties": {"first_name": schema}}}


def form(**schema):
    return {"askedOfClient": [{"params": {"requestedSchema": schema}}]}


def real_differences(kind, before, after):
    old, new = {Subject(kind, "x"): before}, {Subject(kind, "x"): after}
    return [
        each
        for each in differences(old, new)
        if not knowledge().explain_difference(each[:4], old, new, ("1.30.0", "2.4.1"))[1]
    ]


@pytest.mark.parametrize(
    ("kind", "before", "after"),
    [
        ("tool", field(title="First Name"), field()),
        ("call", text('{\n  "a": "b c"\n}'), text('{"a":"b c"}')),
        ("call", text("a", isError=False), text("a")),
        ("call", form(title="Seat"), form()),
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
        ("call", form(required=["row"]), form()),
        ("identity", {"version": "3.1"}, {"version": ""}),
    ],
)
def test_what_only_resembles_it_is(kind, before, after):
    assert len(real_differences(kind, before, after)) == 1


MARKUP = "a | b `` <img src=x> [link](x) \x1b[2J\n# heading\n```"


def report_with(words):
    side = Description(words, words)
    difference = Difference(Subject("tool", words), (words,), words, "plain")
    problem = Problem("new", words, [words, "```", "<b>"])
    return Report(
        sides={"old": side, "new": side},
        port=Port([FixedRule("rule", "Why.", 1, [words])], [words], [Leftover(words, 1, "error", "rule", words)]),
        differences=[difference],
        problems=[problem._replace(advice=words)],
        compared={"call": 1},
        tools_not_called=[words],
        tests=SuiteResult(words, 1, varying=[words], lost=[LostTest(words, "new", words)]),
        notes=[words],
    )


@pytest.mark.parametrize("words", [MARKUP, "`a` <b>", "``a`<b>`", "`a\\` <b> `"])
def test_server_text_stays_text_in_markdown(words):
    html = MarkdownIt().enable("table").render("\n".join(markdown.as_markdown(report_with(words))))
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
