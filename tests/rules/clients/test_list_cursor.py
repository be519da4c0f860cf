CATALOGUE = """
from mcp import ClientSession


class Shelf:
    def __init__(self, session: ClientSession):
        self.session = session

    async def list_prompts(self, cursor=None):
        return await self.session.list_prompts(cursor)
"""
TESTS = """
from shelf import Shelf


class EmptyShelf(Shelf):
    async def list_prompts(self, cursor=None):
        return [cursor]


class ShelfLookalike:
    async def list_prompts(self, cursor=None):
        return [cursor]


class Peer:
    async def list_prompts(self, cursor=None):
        return [cursor]


def test_pages(shelf, session):
    Shelf(Peer())
    shelf.list_prompts.assert_awaited_with("p2")
    session.list_prompts.assert_awaited_with("p2")
"""


def test_only_doubles_of_the_session_take_params(project):
    project.write({"requirements.txt": "mcp<2\n", "shelf.py": CATALOGUE, "test_shelf.py": TESTS}).fix()
    after = project.read("test_shelf.py")
    own, _, session = after.partition("class Peer")
    assert own.count("list_prompts(self, cursor=None)") == 2
    assert "cursor = params.cursor if params else None" in session
    assert 'shelf.list_prompts.assert_awaited_with("p2")' in after
    assert 'session.list_prompts.assert_awaited_with(params=PaginatedRequestParams(cursor="p2"))' in after


def test_a_first_page_is_expected_as_the_code_now_asks_for_it(project):
    test = "def test_first(session):\n    session.list_prompts.assert_awaited_with(None)\n"
    project.write({"requirements.txt": "mcp<2\n", "shelf.py": CATALOGUE, "test_shelf.py": test}).fix()
    assert "params=PaginatedRequestParams(cursor=cursor)" in project.read("shelf.py")
    assert "assert_awaited_with(params=PaginatedRequestParams(cursor=None))" in project.read("test_shelf.py")
