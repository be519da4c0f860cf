"""What an expression can only be, as against what it is seen to be."""

import pytest
from model_samples import probed

SESSION = "mcp.client.session.ClientSession"
RESULT = "mcp.types.CallToolResult"
IMPORTS = "import asyncio, plugins\nfrom mcp import ClientSession\nfrom mcp.types import CallToolResult\n"
SERVE = "def serve(mode='a'):\n    probe(mode)\n"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("probe(-1)", {-1}),
        ("MODE = 'a'\nprobe(MODE)", {"a"}),
        ("mode = 'a' if input() else 'b'\nprobe(mode)", {"a", "b"}),
        ("from config import MODE\nprobe(MODE)", {"c"}),
        ("import config\nprobe(config.MODE)", {"c"}),
        (SERVE + "serve('b')", {"a", "b"}),
        ("def mode():\n    return 'a'\nprobe(mode())", {"a"}),
        ("class App:\n    MODE = 'a'\n    def run(self):\n        probe(self.MODE)", {"a"}),
        ("class App:\n    def __init__(self, mode):\n        self.mode = mode\nprobe(App('a').mode)", {"a"}),
        ("class App:\n    MODE = 'a'\n    def run(self):\n        probe(self.MODE)\nclass Web(App):\n    MODE = 'b'", {"a", "b"}),
        ("for mode in ('a', 'b'):\n    probe(mode)", {"a", "b"}),
        ("TABLE = {'mode': 'a', 'port': 1}\nprobe(TABLE['mode'])", {"a"}),
        ("MODE = 'a'\ndef web():\n    global MODE\n    MODE = 'b'\nprobe(MODE)", {"a", "b"}),
    ],
)  # fmt: skip
def test_constants_that_nothing_unseen_can_change(code, expected):
    model, node = probed(code, config="MODE = 'c'")
    assert model.constants(node) == expected


@pytest.mark.parametrize(
    ("code", "other"),
    [
        ("from pydantic_settings import BaseSettings\nclass S(BaseSettings):\n    mode: str = 'a'\nprobe(S().mode)", ""),
        ("from dataclasses import dataclass\n@dataclass\nclass S:\n    mode: str = 'a'\nprobe(S(**load()).mode)", ""),
        ("class S:\n    mode = 'a'\ns = S()\nsetattr(s, input(), 'b')\nprobe(s.mode)", ""),
        ("class S:\n    mode = 'a'\ns = S()\ns.__dict__.update(load())\nprobe(s.mode)", ""),
        ("class S:\n    mode = 'a'\ns = S()\nprobe(s.mode)", "from app import s\ns.mode = input()"),
        ("class S:\n    mode = 'a'\ns = S()\nparser.parse_args(namespace=s)\nprobe(s.mode)", ""),
        (SERVE, ""),
        (SERVE + "serve('a')\ntyper.run(serve)", ""),
        (SERVE + "serve(**load())", ""),
        (SERVE + "serve('a')\n__all__ = ['serve']", ""),
        ("@command\n" + SERVE + "serve('a')", ""),
        ("class A:\n    def serve(self, mode='a'):\n        probe(mode)\nA().serve()\nload().serve(input())", ""),
        ("class A:\n    def __init__(self, mode='a'):\n        probe(mode)\nA()\nfire.Fire(A)", ""),
        ("MODE = 'a'\nprobe(MODE)", "import app\napp.MODE = input()"),
        ("MODE = 'a'\nprobe(MODE)", "import app\nsetattr(app, input(), 'b')"),
        ("MODE = 'a'\nglobals().update(load())\nprobe(MODE)", ""),
        ("MODE = 'a'\nfrom local_settings import *\nprobe(MODE)", ""),
        ("MODE = 'a'\ndef ask():\n    global MODE\n    MODE = input()\nprobe(MODE)", ""),
        ("TABLE = {'mode': 'a'}\nTABLE.update(load())\nprobe(TABLE['mode'])", ""),
        ("TABLE = {'mode': 'a'}\nfill(TABLE)\nprobe(TABLE['mode'])", ""),
        ("TABLE = {'mode': 'a'}\nprobe(TABLE['mode'])", "from app import TABLE\nTABLE['mode'] = input()"),
        ("mode = 'a'\nmode += input()\nprobe(mode)", ""),
    ],
)  # fmt: skip
def test_a_value_that_may_come_from_elsewhere_is_no_constant(code, other):
    model, node = probed(code, other=other)
    assert model.constants(node) is None


def test_a_caller_in_a_test_is_a_sign_and_no_proof():
    model, node = probed(SERVE, test_app="from app import serve\nserve('b')")
    assert (model.constants(node), model.seen_constants(node)) == (None, {"a", "b"})


@pytest.mark.parametrize(
    ("code", "cls"),
    [
        ("probe(ClientSession(a, b))", SESSION),
        ("def use(session: ClientSession | None):\n    probe(session)", SESSION),
        ("async def use():\n    async with ClientSession(a, b) as session:\n        probe(session)", SESSION),
        ("def use(session):\n    probe(session)\nuse(ClientSession(a, b))", SESSION),
        ("def use(value):\n    if isinstance(value, ClientSession):\n        probe(value)", SESSION),
        ("class A:\n    def __init__(self):\n        self.s = None\n    def open(self):\n        self.s = ClientSession(a, b)\n    def use(self):\n        probe(self.s)", SESSION),
        ("class A:\n    async def open(self):\n        self.s = await self.stack.enter_async_context(ClientSession(a, b))\n        probe(self.s)", SESSION),
        ("async def use(session: ClientSession):\n    probe(await asyncio.wait_for(session.call_tool('a'), 1))", RESULT),
        ("async def use(session: ClientSession):\n    for tool in (await session.list_tools()).tools:\n        probe(tool)", "mcp.types.Tool"),
    ],
)  # fmt: skip
def test_must_be(code, cls):
    model, node = probed(IMPORTS + code)
    assert model.must_be(node, cls)


@pytest.mark.parametrize(
    ("code", "cls"),
    [
        ("probe(ClientSession(a, b) if input() else plugins.session())", SESSION),
        ("def use(session):\n    probe(session)\nuse(ClientSession(a, b))\nuse(plugins.session())", SESSION),
        ("def use(session):\n    probe(session)\nuse(ClientSession(a, b))\nplugins.register(use)", SESSION),
        ("def use(session: ClientSession | str):\n    probe(session)", SESSION),
        ("async def use(session):\n    probe(await session.call_tool('a'))\nuse(ClientSession(a, b))\nplugins.register(use)", RESULT),
        ("POOL = [ClientSession(a, b)]\nplugins.fill(POOL)\nprobe(POOL[0])", SESSION),
    ],
)  # fmt: skip
def test_may_be_and_need_not_be(code, cls):
    model, node = probed(IMPORTS + code)
    assert (model.is_instance(node, cls), model.must_be(node, cls)) == (True, False)
