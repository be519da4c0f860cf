"""Dumps of the protocol types, and the schemas of tools."""

import pytest

V1 = {"requirements.txt": "mcp>=1.24,<2\n"}
V2 = {"requirements.txt": "mcp>=2.3,<3\n"}
RESULT = "import json\n\nfrom mcp.types import CallToolResult\n\n\ndef use(result: CallToolResult):\n"
SERVER = "from mcp.server import Server\nfrom mcp.types import Tool\n\nserver = Server('a')\n"


def test_a_serialiser_in_a_plugin_keeps_the_wire_names(project):
    plugin = (
        "class Audit:\n    def on_result(self, reply):\n        for block in reply.content:\n"
        "            dump = getattr(block, 'model_dump', None)\n            print(dump(mode='json'))\n"
    )
    caller = RESULT + "    for hook in load():\n        hook.on_result(result)\n"
    project.write({**V1, "audit.py": plugin, "app.py": caller}).fix()
    assert project.read("audit.py") == plugin.replace("'json'", "'json', by_alias=True")


def test_a_method_of_another_library_is_not_taken_for_a_plugins(project):
    plugin = "class Audit:\n    def publish(self, event):\n        print(event.model_dump())\n"
    caller = "import broker\n" + RESULT + "    broker.connect().publish(result)\n"
    project.write({**V1, "audit.py": plugin, "app.py": caller}).fix()
    assert project.read("audit.py") == plugin


def test_a_dump_whose_readers_see_no_change_is_left_alone(project):
    code = RESULT + "    dumped = result.model_dump()\n    return dumped.get('meta')\n"
    project.write({**V1, "app.py": code}).fix()
    assert project.read("app.py") == code


@pytest.mark.parametrize(
    ("body", "old", "new"),
    [
        ("return result.model_dump().get('isError')", "isError", "is_error"),
        ("return 'isError' in json.loads(result.model_dump_json())", "isError", "is_error"),
        ("return [block['mimeType'] for block in result.model_dump()['content']]", "mimeType", "mime_type"),
        ("return result.model_dump()['structuredContent']['mimeType']", "structuredContent", "structured_content"),
    ],
)
def test_a_ported_project_reads_a_plain_dump_by_its_new_keys(body, old, new, project):
    project.write({**V2, "app.py": f"{RESULT}    {body}\n"})
    assert [each.rule for each in project.check()] == ["dump-key"]
    assert project.fix() == []
    assert project.read("app.py").endswith(f"{body.replace(old, new)}\n")


@pytest.mark.parametrize(
    "body",
    [
        "return result.model_dump(by_alias=True)['isError']",
        "return result.model_dump()['is_error']",
        "dumped = result.model_dump()\n    return dumped.get('is_error') or dumped.get('isError')",
    ],
)
def test_a_dump_that_is_read_rightly_is_silent(body, project):
    assert project.write({**V2, "app.py": f"{RESULT}    {body}\n"}).check() == []


def schema_errors(project, schema):
    code = f"{SERVER}Tool(name='a', inputSchema={{'type': 'object', {schema}}})\n"
    return [each.message for each in project.write({**V1, "app.py": code}).check() if each.rule == "result-validation"]


@pytest.mark.parametrize(
    ("schema", "named"),
    [
        ("'properties': {'a': {}, 'required': ['a']}", "the property `required`"),
        ("'properties': {'a': 'string'}", "the property `a`"),
        ("'properties': []", "`properties`"),
        ("'required': 'a'", "`required`"),
        ("'required': True", "`required`"),
    ],
)
def test_a_malformed_schema_is_an_error(schema, named, project):
    (message,) = schema_errors(project, schema)
    assert named in message


@pytest.mark.parametrize(
    "schema",
    ["'properties': {'required': {'type': 'boolean'}, 'a': True}", "'required': ('a',)", "'properties': load()"],
)
def test_a_sound_schema_is_silent(schema, project):
    assert schema_errors(project, schema) == []


def test_a_tool_that_a_test_only_pretends_to_receive_keeps_its_schema(project):
    test = "from mcp.types import Tool\n\nfrom fakes import Server\n\nServer([Tool(name='a', inputSchema={})])\n"
    project.write({**V1, "app.py": SERVER, "test_app.py": test}).fix()
    assert "input_schema={})" in project.read("test_app.py")


TOOL = "from mcp.types import Tool\n\n\ndef plain(tool: Tool):\n"


@pytest.mark.parametrize(
    "body",
    [
        "for name in ('model_dump', 'dict'):\n        if dump := getattr(tool, name, None):\n            return dump()",
        "return Tool.model_dump(tool)",
    ],
)
def test_a_dump_is_found_however_the_method_is_reached(body, project):
    assert project.write({**V1, "app.py": f"{TOOL}    {body}\n"}).fix() == []
    assert project.read("app.py").endswith("by_alias=True)\n")


@pytest.mark.parametrize(
    "body",
    [
        "dump = getattr(tool, 'model_dump', None) or getattr(tool, 'to_dict')\n    return dump()",
        "return {name: getattr(tool, name) for name in tool.model_fields}",
    ],
)
def test_a_serialiser_that_cannot_take_the_keyword_needs_a_person(body, project):
    project.write({**V1, "app.py": f"{TOOL}    {body}\n"})
    assert [each.fix.value for each in project.check() if each.rule == "model-dump"] == ["none"]


@pytest.mark.parametrize(("looped", "is_found"), [("tool", True), ("pairs", False)])
def test_a_loop_over_a_model_is_named(project, looped, is_found):
    code = (
        "from mcp import ClientSession\n\nasync def show(session: ClientSession, pairs):\n"
        f"    for tool in (await session.list_tools()).tools:\n        print({{key: value for key, value in {looped}}})\n"
    )
    found = project.write({"requirements.txt": "mcp<2\n", "client.py": code}).check()
    assert ("model-dump" in [each.rule for each in found]) is is_found


def test_a_shorthand_that_the_project_converts_gains_no_type(project):
    code = (
        f"{SERVER}\n\ndef tool(fields):\n    if 'type' in fields:\n        schema = fields\n    else:\n"
        "        schema = {'type': 'object', 'properties': {name: {} for name in fields}}\n"
        "    return Tool(name='a', inputSchema=schema)\n\n\ntool({'port': int})\n"
    )
    (left,) = project.write({**V1, "app.py": code}).fix()
    assert (left.rule, left.severity, left.fix.value) == ("result-validation", "warning", "unsafe")
    assert "tool({'port': int})" in project.read("app.py")


def test_a_schema_that_is_only_read_gains_its_type(project):
    code = f"{SERVER}schema = {{'properties': {{}}}}\nprint(schema['properties'])\nTool(name='a', inputSchema=schema)\n"
    assert project.write({**V1, "app.py": code}).fix() == []
    assert "{'type': 'object', 'properties': {}}" in project.read("app.py")


SERIALISER = {
    "kit/__init__.py": "",
    "kit/plain.py": "def plain(value):\n    return value.model_dump()\n",
    "kit/tools.py": "from mcp.types import Tool\n\nfrom .plain import plain\n\n\ndef describe(tool: Tool):\n    return plain(tool)\n",
}
OF_ANYTHING = {"kit/log.py": "from .plain import plain\n\n\ndef record(anything):\n    print(plain(anything))\n"}
ALIASED = {
    "kit/user.py": "import pydantic\n\n\nclass User(pydantic.BaseModel):\n    id: int = pydantic.Field(alias='ID')\n"
}
LIBRARY = {"pyproject.toml": "[build-system]\nrequires = []\n\n[project]\nname = 'kit'\ndependencies = ['mcp<2']\n"}


@pytest.mark.parametrize(
    ("more", "fix"),
    [
        (OF_ANYTHING | ALIASED, "unsafe"),
        (OF_ANYTHING | LIBRARY, "unsafe"),
        (OF_ANYTHING, "safe"),
        (ALIASED | LIBRARY, "safe"),
    ],
)
def test_a_general_serialiser_is_only_changed_where_no_other_model_has_aliases(more, fix, project):
    found = project.write(V1 | SERIALISER | more).check()
    assert [each.fix.value for each in found if each.rule == "model-dump"] == [fix]
    project.fix()
    project.fix()
    assert ("by_alias=True)" in project.read("kit/plain.py")) == (fix == "safe")


MERGE = "from mcp.types import Tool\n\n\ndef merge(base: Tool, changed: Tool, other):\n"


@pytest.mark.parametrize(
    "body",
    [
        "return base.model_copy(update=changed.model_dump(exclude_unset=True))",
        "for key, value in changed.model_dump().items():\n        setattr(base, key, value)",
        "fields = changed.model_dump()\n    return base.model_copy(update=fields)",
    ],
)
def test_a_dump_that_copies_fields_keeps_their_new_names(body, project):
    assert project.write({**V1, "app.py": f"{MERGE}    {body}\n"}).fix() == []
    assert project.read("app.py") == f"{MERGE}    {body}\n"


@pytest.mark.parametrize(
    ("body", "fix"),
    [
        ("fields = changed.model_dump()\n    print(fields)\n    return base.model_copy(update=fields)", "none"),
        ("return other.model_copy(update=changed.model_dump())", "unsafe"),
    ],
)
def test_a_dump_that_may_need_either_spelling_is_left_to_a_person(body, fix, project):
    found = project.write({**V1, "app.py": f"{MERGE}    {body}\n"}).check()
    assert [each.fix.value for each in found if each.rule == "model-dump"] == [fix]


def test_a_field_that_is_excluded_through_a_constant_stays_excluded(project):
    code = f"SCHEMA = 'inputSchema'\n{TOOL}    return tool.model_dump(by_alias=True, exclude={{SCHEMA}})\n"
    assert project.write({**V1, "app.py": code}).fix() == []
    assert project.read("app.py").startswith("SCHEMA = 'input_schema'\n")


@pytest.mark.parametrize(
    ("names", "is_found"),
    [("{'inputSchema'}", True), ("{'inputSchema', 'input_schema'}", False), ("{'name'}", False)],
)
def test_exclusions_that_are_gathered_from_elsewhere_are_named(names, is_found, project):
    code = (
        f"ALWAYS = {{'title'}}\nHIDDEN = {names}\n{TOOL}    left_out = ALWAYS.copy()\n    left_out.update(HIDDEN)\n"
        "    return tool.model_dump(by_alias=True, exclude=left_out)\n"
    )
    left = project.write({**V1, "app.py": code}).fix()
    assert [(each.rule, each.line) for each in left] == ([("camel-string", 9)] if is_found else [])
