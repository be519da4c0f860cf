"""Selection, configuration, suppression and todo comments."""

import pytest
from samples import CAMEL, HAND_PORTED, MANUAL, PYPROJECT, SERVER, V1, V2_PYPROJECT, configured, rules

IGNORE = "# mcp-migrate: ignore[camel-attribute]"
RENAMES = ("fastmcp-*",)


def test_select_and_ignore_narrow_the_rules(project):
    project.write(V1)
    assert rules(project.check(select=("ctor-*",))) == ["ctor-positional", "ctor-transport"]
    assert rules(project.check(select=("ctor-*",), ignore=("ctor-transport",))) == ["ctor-positional"]


def test_a_selection_that_finds_nothing_does_not_say_clean(project):
    done = project.write(V1).run("check", "--select", "camel-attribute")
    assert done.returncode == 0
    assert "errors of rules that are not selected" in done.stderr
    assert "nothing that breaks" not in done.stderr


def test_an_unselected_v1_finding_is_marked_and_a_later_fix_clears_the_mark(project):
    project.write(V1).fix(select=RENAMES)
    assert "# mcp-migrate: todo[ctor-positional]" in project.read("server.py")
    assert ("ctor-positional", "error") in [(each.rule, each.severity) for each in project.check()]
    assert not project.fix()
    assert "todo" not in project.read("server.py")
    assert 'instructions="Tide tables."' in project.read("server.py")


def test_an_ignored_v1_finding_is_neither_fixed_nor_marked(project):
    project.write(V1).fix(ignore=("ctor-positional",))
    assert 'MCPServer("tides", "Tide tables.")' in project.read("server.py")
    assert "todo" not in project.read("server.py")


def test_a_suppression_outlasts_the_fixes_around_it(project):
    project.write(V1 | {"server.py": SERVER.replace("9000)", "9000)  # mcp-migrate: ignore[ctor-positional]")})
    assert not project.fix(unsafe_fixes=True)
    assert 'MCPServer("tides", "Tide tables.", version="1")  # mcp-migrate: ignore' in project.read("server.py")


@pytest.mark.parametrize(
    "code",
    [
        CAMEL.replace("inputSchema", f"inputSchema  {IGNORE} our own subclass has it"),
        CAMEL.replace("inputSchema", f"inputSchema  # noqa: N815  {IGNORE}"),
        CAMEL.replace("    return", f"    {IGNORE}\n    return"),
        CAMEL.replace("tool.inputSchema", f"dict(\n        tool.inputSchema,\n    )  {IGNORE}"),
        f"#!/usr/bin/env python\n{IGNORE}\n{CAMEL}",
        f"\ufeff{IGNORE}\n{CAMEL}".replace("\n", "\r\n"),
    ],
    ids=["line", "after-noqa", "above", "end-of-statement", "file", "file-bom-crlf"],
)
def test_a_suppression_stops_the_finding_and_its_fix(project, code):
    project.write({"pyproject.toml": V2_PYPROJECT, "a.py": code})
    assert not project.fix()
    assert project.read("a.py") == code


def test_a_suppression_covers_no_other_line_and_is_none_inside_a_string(project):
    code = CAMEL.replace("    return", f'    a = tool.inputSchema  {IGNORE}\n    return "{IGNORE}",')
    project.write({"pyproject.toml": V2_PYPROJECT, "a.py": code})
    assert [(each.rule, each.line) for each in project.check()] == [("camel-attribute", 6)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", PYPROJECT.replace('1.2",', '1.2",  # mcp-migrate: ignore[mcp-requirement]')),
        ("requirements.txt", "mcp>=1.2  # mcp-migrate: ignore[mcp-requirement]\n"),
    ],
)
def test_a_suppression_works_in_a_manifest(project, name, text):
    assert not project.write({name: text, "server.py": SERVER}).fix()
    assert project.read(name) == text


@pytest.mark.parametrize(
    ("comment", "said"),
    [
        (IGNORE, "finds nothing here"),
        ("# mcp-migrate: ignore[camel-atribute]", "Did you mean `camel-attribute`?"),
        ("# mcp-migrate: ignore", "has no effect"),
    ],
)
def test_a_useless_suppression_is_reported(project, comment, said):
    (found,) = project.write({"pyproject.toml": V2_PYPROJECT, "a.py": f"import mcp\nx = 1  {comment}\n"}).check()
    assert (found.rule, found.line, found.is_error) == ("unused-suppression", 2, False)
    assert said in found.message


def test_a_suppression_of_an_unselected_rule_is_not_called_unused(project):
    project.write({"pyproject.toml": V2_PYPROJECT, "a.py": f"{IGNORE}\n{CAMEL}"})
    assert not project.check(select=("unused-suppression",))


def test_todo_marks_each_manual_place_once(project):
    project.write(V1 | {"ws.py": MANUAL})
    left = project.fix(todo=True)
    marked = project.snapshot()
    assert project.read("ws.py").count("# mcp-migrate: todo[") == 1
    assert "todo" not in project.read("server.py")
    assert [(each.path.name, each.line) for each in left] == [("ws.py", 2)]
    assert project.fix(todo=True) == left
    assert project.snapshot() == marked
    project.write({"ws.py": project.read("ws.py").replace(MANUAL, "")})
    assert rules(project.check()) == ["todo"]


def test_excluded_files_are_not_read_judged_or_written(project):
    project.write(HAND_PORTED | {"old/server.py": SERVER, "old/broken.py": "import mcp ("})
    before = project.snapshot()
    done = project.run("fix", "--exclude", "old/")
    assert (done.returncode, project.snapshot()) == (0, before)
    assert "old/" not in done.stdout


def test_what_the_configuration_excludes_is_read_when_named(project):
    project.write({"pyproject.toml": configured('exclude = ["old"]', V2_PYPROJECT), "old/a.py": CAMEL})
    assert not project.check()
    assert "camel-attribute" in project.run("check", "old").stdout


def test_per_file_ignores(project):
    pyproject = configured('per-file-ignores = { "tests/*" = ["camel-*"] }', V2_PYPROJECT)
    project.write({"pyproject.toml": pyproject, "a.py": CAMEL, "tests/b.py": CAMEL}).fix()
    assert "input_schema" in project.read("a.py")
    assert project.read("tests/b.py") == CAMEL


def test_a_member_inherits_the_configuration_and_flags_win(project):
    project.write({f"member/{name}": text for name, text in V1.items()})
    project.write({"pyproject.toml": '[tool.mcp-migrate]\nignore = ["ctor-transport"]\n'})
    project.write({"member/pyproject.toml": configured('select = ["ctor-*"]')})
    assert rules(project.check()) == ["ctor-positional"]
    assert rules(project.check(select=("ctor-transport",))) == ["ctor-transport"]


def test_unsafe_fixes_can_be_configured_and_overruled(project):
    project.write(HAND_PORTED | {"pyproject.toml": configured("unsafe-fixes = true", V2_PYPROJECT)})
    assert rules(project.fix(unsafe_fixes=False)) == ["ctor-positional"]
    assert not project.fix()


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ("unsafe_fixes = true", "Did you mean `unsafe-fixes`?"),
        ('ignore = ["ctor-positonal"]', "Did you mean `ctor-positional`?"),
        ('exclude = "old"', "`exclude` must be a list of strings"),
        ("per-file-ignores = 3", "must be a table"),
    ],
)
def test_a_bad_setting_is_named_and_nothing_is_written(project, setting, said):
    before = project.write(V1 | {"pyproject.toml": configured(setting)}).snapshot()
    done = project.run("fix")
    assert (done.returncode, project.snapshot()) == (2, before)
    assert "pyproject.toml:9: " in done.stderr
    assert said in done.stderr


def test_a_bad_file_pattern_is_named(project):
    done = project.write(V1 | {"pyproject.toml": configured('exclude = ["[z-a]"]')}).run("check")
    assert done.returncode == 2
    assert "pyproject.toml: invalid file pattern in ['[z-a]']" in done.stderr


def test_a_misspelt_rule_on_the_command_line(project):
    done = project.run("check", "--ignore", "todo,get-contxt")
    assert done.returncode == 2
    assert "Did you mean `get-context`?" in done.stderr
