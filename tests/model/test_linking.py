"""Our own walk over syntax trees meets what Python's does."""

import ast
import sys

import pytest
from model_samples import probed

from mcp_migrate.model.linking import walk

LEAVES = (ast.expr_context, ast.operator, ast.boolop, ast.unaryop, ast.cmpop)
EVERY_FORM = """
import a.b as c
from . import d
@c
class A(B, metaclass=M):
    async def f(self, a, /, b: int = 1, *c, d, e=None, **g) -> None:
        global h
        async with a as b, c:
            yield {**a, 1: f"{b!r:>{c}}"}, [x async for x in y if -x < 1 < 2], lambda: (z := a[1:, ...])
        match a:
            case {"k": [1, *rest], **more} | A(b, c=None) as whole if b and c:
                del a.b
        try:
            assert a, b
        except E as error:
            raise X from error
probe(A)
"""
NEWER_FORMS = "type T[U: int, *V] = list[U]\n" if sys.version_info >= (3, 12) else ""


@pytest.fixture
def tree():
    model, _ = probed(EVERY_FORM + NEWER_FORMS)
    return model.modules[0].tree


def test_it_walks_in_the_same_order(tree):
    assert walk(tree) == [node for node in ast.walk(tree) if not isinstance(node, LEAVES)]


def test_each_node_knows_its_parent(tree):
    for node in walk(tree):
        children = [child for child in ast.iter_child_nodes(node) if not isinstance(child, LEAVES)]
        assert [child.parent for child in children] == [node] * len(children)
