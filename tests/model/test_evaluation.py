"""What an expression is seen to be."""

import pytest
from model_samples import probed

from mcp_migrate.model.reach import callees

TOOL = "mcp.types.Tool"
MADE = "from mcp.types import Tool\ntool = Tool()\n"


@pytest.mark.parametrize(
    "code",
    [
        "from made import tool\nprobe(tool)",
        "from made import *\nprobe(Tool())",
        "import made\nprobe(made.Tool())",
        MADE + "def use(item):\n    probe(item)\nuse(item=tool)",
        MADE + "table = {}\ntable['a'] = [tool]\nfor _, items in table.items():\n    probe(items[0])",
        MADE + "class Box:\n    def put(self, item):\n        self.item = item\nBox().put(tool)\nprobe(Box().item)",
        MADE + "def walk(item):\n    return walk(item) if input() else item\nprobe(walk(tool))",
        MADE + "def tools():\n    yield tool\nprobe(next(tools()))",
        MADE + "def use(item):\n    if isinstance(item, Tool):\n        probe(item)",
        MADE + "def use(items: 'list[Tool | None]'):\n    probe(items[0])",
        MADE + "class Hook:\n    def on_tool(self, item):\n        probe(item)\nload().on_tool(tool)",
    ],
)
def test_a_value_is_followed(code):
    model, node = probed(code, made=MADE)
    assert model.is_instance(node, TOOL)


@pytest.mark.parametrize(
    "code",
    [
        "from other import Tool\nprobe(Tool())",
        MADE + "tool = 1\nprobe(tool)",
        MADE + "item = tool if input() else 1\nif not isinstance(item, Tool):\n    probe(item)",
        MADE + "pair = (tool, 1)\nprobe(pair[1])",
    ],
)
def test_another_value_is_not_taken_for_it(code):
    model, node = probed(code)
    assert not model.is_instance(node, TOOL)


def test_origins_see_through_an_annotation():
    model, node = probed(MADE + "def use(item: Tool):\n    probe(item)\nuse(tool)")
    assert [value.site.lineno for value in model.values(node)] == [3]
    assert [value.site.lineno for value in model.origins(node)] == [2]


@pytest.mark.parametrize(
    "code",
    [
        "from compat import Tool\nprobe(Tool)",
        "from compat import types\nprobe(types.Tool)",
        "from compat import Alias\nprobe(Alias)",
    ],
)
def test_a_use_is_found_through_the_projects_own_modules(code):
    model, node = probed(code, compat="from mcp import types\nfrom mcp.types import Tool\nAlias = Tool")
    assert node in model.uses_of(TOOL)


def test_a_module_that_has_the_name_from_elsewhere_is_not_parsed():
    model, _ = probed(MADE + "probe(tool)", web="from flask import Tool\nimport asyncio\nTool(asyncio.Tool)")
    model.uses_of(TOOL)
    assert ["tree" in vars(module) for module in model.modules] == [True, False]


def test_makers_lead_back_to_the_library_that_a_value_came_from():
    model, node = probed("import zeep\ndef use(reply):\n    probe(reply.body)\nuse(zeep.connect().call())")
    assert model.makers(node) == {"zeep.connect"}


def test_a_function_is_found_under_its_alias_and_not_under_a_namesakes():
    code = """
        class Ours:
            def send(self, message):
                probe(message)

        class Theirs:
            def send(self, message): ...

        deliver = Ours().send
        post = Theirs().send
        deliver("ours")
        post("theirs")
    """
    model, message = probed(code)
    assert model.seen_constants(message) == {"ours"}


@pytest.mark.parametrize("annotation", ["callable", "Handler", "hooks.Hook[str]"])
def test_a_function_is_found_behind_an_annotation_that_does_not_say_callable(annotation):
    code = f"""
        import hooks

        class Handler:
            def __call__(self): ...

        def tide(): ...

        def register(handler: {annotation}):
            probe(handler)

        register(tide)
    """
    model, handler = probed(code)
    assert [function.name for function in model.functions(handler)] == ["tide"]


def test_what_a_call_may_run_comes_in_the_order_of_the_text():
    names = [f"step_{number}" for number in range(30)]
    functions = "".join(f"def {name}(): ...\n" for name in names)
    model, call = probed(f"{functions}for step in [{', '.join(reversed(names))}]:\n    probe(step())\n")
    assert [function.name for function in callees(model, call)] == names
