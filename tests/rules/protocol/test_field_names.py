"""Which camelCase names are renamed, and which are left alone."""

import pytest

from mcp_migrate.workspace.settings import Major

V1 = {"requirements.txt": "mcp>=1.24,<2\n"}
TYPES = "from mcp.types import CallToolResult, Resource, Tool, ToolAnnotations\n"


def fixed(project, code):
    left = project.write({**V1, "app.py": TYPES + code}).fix()
    return project.read("app.py"), [(each.rule, each.severity.value) for each in left if each.rule != "todo"]


@pytest.mark.parametrize(
    "code",
    [
        "def read(client):\n    return client.read().isError()\n",
        "def read(reply):\n    return getattr(reply, 'isError')()\n",
        "import zeep\n\ndef read():\n    reply = zeep.Client('a').service.call()\n    return reply.isError\n",
        "import zeep\n\ndef failed(reply):\n    return reply.isError\n\nfailed(zeep.connect().call())\n",
        "import zeep\n\nclass Api:\n    def __init__(self):\n        self.client = zeep.connect()\n    def read(self):\n        return self.client.call().isError\n",
    ],
)
def test_a_field_of_another_library_keeps_its_name(code, project):
    text, left = fixed(project, code)
    assert text.endswith(code)
    assert "error" not in dict(left).values()


def test_what_an_adapter_hands_back_is_the_sdks(project):
    code = "import acme_mcp_adapters\n\nprint(acme_mcp_adapters.connect().call().isError)\n"
    assert "call().is_error" in fixed(project, code)[0]


def test_a_common_name_is_not_renamed_where_another_librarys_value_arrives_too(project):
    code = "import drive\n\ndef kind(item):\n    return item.mimeType\n\nkind(Resource(name='a', uri='a://b'))\nkind(drive.get())\n"
    text, left = fixed(project, code)
    assert ("item.mimeType" in text, left) == (True, [("camel-attribute", "error")])


def test_a_name_is_found_in_any_number_of_files(project):
    plugins = {f"plugins/p{number}.py": "def check(tool):\n    return tool.inputSchema\n" for number in range(70)}
    found = project.write({**V1, **plugins, "app.py": TYPES}).check()
    assert sum(each.rule == "camel-attribute" for each in found) == 70


def test_a_member_that_a_subclass_overrides_is_not_the_sdks(project):
    code = (
        "from mcp.server.fastmcp import Context\n\n"
        "class Desk(Context):\n    client_id = 'desk'\n\n"
        "def who(visitor: Context):\n    return visitor.client_id\n\n"
        "who(Desk.model_construct())\n"
    )
    assert "return visitor.client_id" in fixed(project, code)[0]


STAND_IN = (
    "from types import SimpleNamespace\n\n"
    "def schema(tool):\n    return tool.inputSchema\n\n"
    "cached = SimpleNamespace({})\nschema(cached)\nschema(Tool(name='a', inputSchema=dict()))\n"
)


def test_a_stand_in_follows_the_code_that_reads_it(project):
    text, left = fixed(project, STAND_IN.format("inputSchema=1") + "print(cached.inputSchema)\n")
    assert ("inputSchema" in text, left) == (False, [])


@pytest.mark.parametrize(
    "code", [STAND_IN.format("**load()"), STAND_IN.format("inputSchema=1") + "save(vars(cached))\n"]
)
def test_a_stand_in_whose_names_are_data_needs_a_person(code, project):
    text, left = fixed(project, code)
    assert ("tool.inputSchema" in text, left) == (True, [("camel-attribute", "error")])


def test_a_line_that_was_left_does_not_make_a_migrated_client_look_like_v1(project):
    code = "from mcp.types import Tool\n" + STAND_IN.format("**load()")
    project.write({"requirements.txt": "mcp<2\n", "app.py": code}).fix()
    assert [each.rule for each in project.check()] == ["camel-attribute"]


@pytest.mark.parametrize(
    "filling",
    [
        "extra['readOnlyHint'] = True",
        "extra.update(readOnlyHint=True)",
        "extra.setdefault('readOnlyHint', True)",
        "extra['readOnlyHint'] = True\n    print(extra['readOnlyHint'])",
    ],
)
def test_keys_that_are_put_into_an_update_are_renamed(filling, project):
    code = f"def safer(given: ToolAnnotations):\n    extra = {{}}\n    {filling}\n    return given.model_copy(update=extra)\n"
    text, left = fixed(project, code)
    assert (code.replace("readOnlyHint", "read_only_hint") in text, left) == (True, [])


def test_an_update_that_also_goes_elsewhere_needs_a_person(project):
    code = "import json\n\ndef safer(given: ToolAnnotations):\n    extra = {'readOnlyHint': True}\n    print(json.dumps(extra))\n    return given.model_copy(update=extra)\n"
    text, left = fixed(project, code)
    assert ("'readOnlyHint'" in text, left) == (True, [("camel-string", "error")])


HINTS = "HINTS = ('readOnlyHint', 'openWorldHint')\n\ndef check(given: ToolAnnotations):\n"


def test_a_constant_that_only_names_fields_is_edited_in_place(project):
    code = HINTS + "    for hint in HINTS:\n        assert getattr(given, hint), f'{hint} is unset'\n"
    text, _ = fixed(project, code)
    assert text.endswith(code.replace("readOnlyHint", "read_only_hint").replace("openWorldHint", "open_world_hint"))


def test_a_constant_that_is_also_output_stays(project):
    text, _ = fixed(project, HINTS + "    return {hint: getattr(given, hint) for hint in HINTS}\n")
    assert HINTS in text
    assert "{hint: getattr(given, to_snake(hint))" in text


def test_a_constant_that_another_module_prints_stays(project):
    project.write({"show.py": "from app import HINTS\n\nprint(HINTS)\n"})
    assert HINTS in fixed(project, HINTS + "    return [getattr(given, hint) for hint in HINTS]\n")[0]


def test_keywords_are_renamed_as_a_project_migrates(project):
    text, left = fixed(
        project, "class Own(ToolAnnotations): ...\n\nCallToolResult(content=[], isError=True)\nOwn(readOnlyHint=True)\n"
    )
    assert ("is_error=True" in text, "Own(read_only_hint=True)" in text, left) == (True, True, [])


def test_keywords_stay_in_a_project_that_is_on_v2(project):
    before = project.write(
        {"requirements.txt": "mcp>=2.3,<3\n", "app.py": TYPES + "ToolAnnotations(readOnlyHint=True)\n"}
    ).snapshot()
    assert (project.fix(), project.snapshot()) == ([], before)


def test_the_keyword_of_an_own_constructor_stays(project):
    code = "class Own(ToolAnnotations):\n    def __init__(self, readOnlyHint):\n        super().__init__(title=str(readOnlyHint))\n\nOwn(readOnlyHint=True)\n"
    assert fixed(project, code)[0].endswith(code)


def test_the_first_argument_of_an_error_that_may_be_another_is_not_rewritten(project):
    code = "from mcp import McpError\n\ntry:\n    pass\nexcept (McpError, ValueError) as error:\n    print(error.args[0])\n"
    text, _ = fixed(project, code)
    assert "error.args[0]" in text
    assert "todo[mcp-error-args]" in text


def test_a_member_that_a_mixin_supplies_is_not_the_sdks(project):
    code = (
        "from mcp.server.fastmcp import Context\n\n"
        "class Named:\n    client_id = 'desk'\n\nclass Desk(Named, Context): ...\n\n"
        "def who(visitor: Context):\n    return visitor.client_id\n\nwho(Desk())\n"
    )
    assert "return visitor.client_id" in fixed(project, code)[0]


@pytest.mark.parametrize(
    "filling",
    ["fill(extra)", "for hint in ('readOnlyHint',):\n        extra[hint] = True"],
)
def test_keys_that_get_into_an_update_indirectly_are_renamed(filling, project):
    code = f"def safer(given: ToolAnnotations):\n    extra = {{}}\n    {filling}\n    return given.model_copy(update=extra)\n"
    if "fill" in filling:
        code += "\ndef fill(hints):\n    hints['readOnlyHint'] = True\n"
    assert fixed(project, code)[0].endswith(code.replace("readOnlyHint", "read_only_hint"))


def test_keywords_stay_for_both_majors(project):
    project.write({**V1, "app.py": TYPES + "ToolAnnotations(readOnlyHint=True)\n"}).fix(target=Major.BOTH)
    assert "readOnlyHint=True" in project.read("app.py")


READS = "# Speaks mcp.\ndef failed(result):\n    return result.isError\n"
OWN_TYPE = "class Result:\n    isError: bool = False\n"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (V1, [("error", "safe")]),
        ({"tools.py": "from langchain_mcp_adapters import client\n"}, [("error", "unsafe")]),
        ({}, [("warning", "unsafe")]),
        ({"types.py": OWN_TYPE}, []),
    ],
)
def test_an_unknown_value_is_only_renamed_in_a_project_that_has_the_sdk(files, expected, project):
    found = project.write({"pyproject.toml": "[project]\nname = 'a'\n", "app.py": READS, **files}).check()
    assert [(each.severity, each.fix.value) for each in found if each.rule == "camel-attribute"] == expected


@pytest.mark.parametrize(("read", "is_found"), [("getattr(params, 'task', None)", False), ("params.task", True)])
def test_a_probe_for_what_only_some_subclasses_keep_is_silent(read, is_found, project):
    code = f"from mcp.types import RequestParams\n\n\ndef task_of(params: RequestParams):\n    return {read}\n"
    assert ("removed-member" in [each.rule for each in project.write({**V1, "app.py": code}).check()]) is is_found
