"""The signs by which a search decides whether to parse a file."""

import pytest

from mcp_migrate.text.search import TextSearch

IMPORT = "from base import Base\n"


@pytest.mark.parametrize(
    "code",
    [
        "class Shop(Base): ...",
        "class Shop(Generic[T], Base[T]): ...",
        "class Shop(\n    mixin(1), Base\n): ...",
        "Parent = Base",
        "Parent=Base",
        "Parent: type = Base",
        "Parent = other and Base",
        "Parent = Base and other",
        "Parent = (\n    Other\n    if old(1) else Base\n)",
        "Parent = partial(Base, 1)",
        "Parent = other or(Base)",
        "First, Second = Other, Base",
        "print(Parent := Base)",
        "Parent = '(' and Base",
        "try: pass\nexcept Error: Parent = Base",
        "print(\rParent = Base",
        "from base import Base as Parent",
    ],
)
def test_a_class_that_may_get_a_subclass_or_another_name_is_handed_on(code):
    assert TextSearch(IMPORT + code).hands_on("Base")


@pytest.mark.parametrize(
    "code",
    [
        "shop = Base(1)",
        "with pytest.raises(Base, match='no'): ...",
        "assert isinstance(shop, (Other, Base))",
        "def open(shop: Base, shops: list[Base]) -> Other | Base: ...",
        "shop = Mock(\n    spec=Base,\n)",
        "patch('base.Base')",
        "try: pass\nexcept Base: pass",
        "# Base is ours.",
        "Parent = BaseModel, DataBase",
    ],
)
def test_a_class_that_is_only_used_is_not(code):
    assert not TextSearch(IMPORT + code).hands_on("Base")


@pytest.mark.parametrize(
    ("code", "qualifiers"),
    [
        ("server.run()", ["server"]),
        ("(server\n    .run())", [""]),
        ("server. \\\n    run()", [""]),
        ("app.server.run(); make().run()", ["", ""]),
        ("run(); server.running; server.rerun", []),
        ("from app.run import main", []),
    ],
)
def test_an_attribute_is_found_with_the_name_before_it(code, qualifiers):
    assert list(TextSearch(code).qualifiers("run")) == qualifiers
    assert TextSearch(code).has_attribute("run") is bool(qualifiers)


@pytest.mark.parametrize(
    "comment", ["todo[uri-value] On v2 this needs `AnyUrl`.", "ignore[uri-value, model-dump]", "ignore-file"]
)
def test_our_own_comments_add_no_word_to_a_file(comment):
    assert sorted(TextSearch(f"first  # mcp-migrate: {comment}\r\nlast\n").words()) == [b"first", b"last"]
