"""Each kind of edit, on code in the shapes that people write."""

import ast
import pickle

import pytest

from mcp_migrate.cli.knowledge import knowledge
from mcp_migrate.edits import (
    AddDecorator,
    AddItem,
    InsertAfter,
    InsertBefore,
    MakeAsync,
    Remove,
    RemoveItem,
    Rename,
    Replace,
    RewordComment,
)
from mcp_migrate.edits.code import copy, helper, imported
from mcp_migrate.model.module import parent
from mcp_migrate.model.nodes import call_taking, item_of, statement_of
from mcp_migrate.rewrite import python
from mcp_migrate.rewrite.rewriter import rewrite
from mcp_migrate.rewrite.splice import Clash
from mcp_migrate.workspace.projects import Project
from mcp_migrate.workspace.settings import Settings
from mcp_migrate.workspace.tree import Tree


@pytest.fixture
def edited(tmp_path):
    """The code after the edits that `make` gives for the name `X`, or with `kind` for the first such node."""

    def run(code, make, kind=None):
        path, tree = tmp_path / "app.py", Tree({}, "mcp")
        tree.change(path, code.encode(), tmp_path)
        program = knowledge().program([Project(tmp_path, [path], tree, Settings((tmp_path,)))])
        (module,) = program.modules
        assert module.tree.body
        edits = make(module.nodes(kind)[0] if kind else module.names["X"][0])
        (result,) = rewrite(program, edits if isinstance(edits, list) else [edits])
        return result.text

    return run


PLACES = [
    "X",
    "a = b = X",
    "a: X = 1",
    "a: 'list[X]' = 1",
    "a += X",
    "del a, X.b",
    "assert a, X",
    "raise a from X",
    "f(a, *X, b=1)",
    "f(b=1, *X)",
    "f(a, **X)",
    "a and b and X and c",
    "(a or X) or c",
    "a < b < X",
    "a[X]",
    "a[1:X, 2]",
    "a[*X]",
    "[a, *X]",
    "{**a, X: 1}",
    "[a for a in b for c in d if e if X]",
    "{a: X for a in b}",
    "lambda a, b=X: 1",
    "'a' f'{b} {c:{X}}' f'{d}'",
    'f"{a["b"]} {X}"',
    "type A[T] = list[X]",
    "def f(a, /, b=1, *c: X, d=2): pass",
    "def f(a=1, /, b=X): pass",
    "def f[T: (int, str)](*, a, b=X): pass  # a: b",
    "@a\n@X.b  # c\n# d\nasync def f(): pass",
    "async def f():\n\tawait a((yield X))",
    "class A(B, metaclass=X): 'a: b'",
    "with (a as b,\n      X as c): pass",
    "if a: pass\nelif X:  # b: c\n\n  # d:\n  pass\nelse: pass",
    "for a in b:\n  while X: c; d",
    "try: pass\nexcept (A, X) as e: pass",
    "try: pass\nexcept* X: pass",
    "try: pass\nexcept A, X, B: pass",
    "match (X):  # case\n  case 1: pass",
    "match a:\n  case 1: pass\n  case ({'b': [c, X(d=e)]} | None) if f: pass",
    "a = '\x01' + \\\n  X  # é",
    "if a:\r  b = [\r    X,\r  ]\r",
    "if a:\r\n  b = [\r\n    X,\r\n  ]\r\n",
]


@pytest.mark.parametrize("code", PLACES)
def test_a_name_is_found_wherever_it_stands_and_nothing_else_changes(code, edited):
    assert edited(code, lambda name: Rename(name, "X", "Y")) == code.replace("X", "Y")


@pytest.mark.parametrize(
    ("code", "new", "expected"),
    [
        ("X.a", "b or c", "(b or c).a"),
        ("(X).a", "b or c", "(b or c).a"),
        ("f(X)", "b or c", "f(b or c)"),
        ("not X", "b is None", "not b is None"),
        ("a - X", "b - c", "a - (b - c)"),
        ("X - a", "b - c", "b - c - a"),
        ("await X", "b + c", "await (b + c)"),
        ("a if X else b", "c if d else e", "a if (c if d else e) else b"),
        ("f'{X}'", "{1: 2}", "f'{({1: 2})}'"),
        ('f"{X}"', 'a["b"]', """f"{a['b']}\""""),
        ('a: "X"', 'Literal["b"]', """a: "Literal['b']\""""),
        ("f(X)", "1, 2", "f(1, 2)"),
        ("a, X = b", "*_", "a, *_ = b"),
        ("a = 'b', X", '"c"', "a = 'b', 'c'"),
    ],
)
def test_a_replacement_fits_its_place(code, new, expected, edited):
    assert edited(code, lambda name: Replace(name, new)) == expected


@pytest.mark.parametrize(
    ("code", "form", "expected"),
    [
        ("f(a or X)", "{}.b", "f((a or X).b)"),
        ("f((a or X))", "g({})", "f((g(a or X)))"),
        ("f(1, (\n  a  # b\n  + X\n))", "c={}", "f(1, c=(\n  a  # b\n  + X\n))"),
        ("c = a, X", "g({})", "c = g((a, X))"),
        ("f(X for a in b)", "c={}", "f(c=(X for a in b))"),
    ],
)
def test_a_copy_gets_the_parentheses_that_it_needs(code, form, expected, edited):
    assert edited(code, lambda name: Replace(parent(name), form.format(copy(parent(name))))) == expected


def test_replacements_of_one_node_nest_with_the_keyword_outermost(edited):
    def make(name):
        return [Replace(name, f'{copy(name)} or ""'), Replace(name, f"b={copy(name)}"), Rename(name, "X", "Y")]

    assert edited("f(a, X)", make) == 'f(a, b=Y or "")'


def test_two_replacements_that_do_not_nest_clash(edited):
    with pytest.raises(Clash):
        edited("X", lambda name: [Replace(name, "a"), Replace(name, "b")])


def test_code_that_leaves_its_brackets_keeps_holding_together(edited):
    def make(name):
        return Replace(call_taking(parent(name)), copy(parent(name)))

    assert edited("a = f(b\n  + X)", make) == "a = (b\n  + X)"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("f(X)", "f()"),
        ("f(a, X, b)", "f(a, b)"),
        ("f(a, b=(X))", "f(a)"),
        ("f(\n  a,\n  X,\n)", "f(\n  a,\n)"),
        ("f(\n  a,  # one\n  X,  # two\n  b,\n)", "f(\n  a,  # one\n  # two\n  b,\n)"),
        ("f(a, (  # one\n  X))", "# one\nf(a)"),
        ("(a, X)", "(a,)"),
        ("a[b, X]", "a[b]"),
        ("{1: (X), 2: 3}", "{2: 3}"),
        ("class A(X, B): pass", "class A(B): pass"),
    ],
)
def test_removing_an_item(code, expected, edited):
    assert edited(code, lambda name: RemoveItem(item_of(name))) == expected


@pytest.mark.parametrize(
    ("code", "kind", "new", "expected"),
    [
        ("f()", ast.Call, "a=1", "f(a=1)"),
        ("f(b=1)", ast.Call, "a", "f(a, b=1)"),
        ("f(a for a in b)", ast.Call, "c=1", "f((a for a in b), c=1)"),
        ("f(\n  a,  # one\n)", ast.Call, "b=1", "f(\n  a,  # one\n  b=1,\n)"),
        ("(a,)", ast.Tuple, "b, c", "(a, b, c)"),
        ('{\n  "a":  # (none)\n    f(),\n}', ast.Dict, '"b": 1', '{\n  "a":  # (none)\n    f(),\n  "b": 1,\n}'),
        ("def f[T: (int, str)](a): pass", ast.FunctionDef, "b: B", "def f[T: (int, str)](a, b: B): pass"),
        ("def f(a=1, /, **c): pass", ast.FunctionDef, "*, b", "def f(a=1, /, *, b, **c): pass"),
        ("class A: pass", ast.ClassDef, "B", "class A(B): pass"),
        ("class A(B, c=1): pass", ast.ClassDef, "D", "class A(B, D, c=1): pass"),
        ("with a: pass", ast.With, "b() as c", "with a, b() as c: pass"),
    ],
)
def test_adding_an_item(code, kind, new, expected, edited):
    assert edited(code, lambda holder: AddItem(holder, new), kind) == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('"a.X"', '"a.Y"'),
        ("'X, XX, \\nX'", "'Y, XX, \\nY'"),
        ('f"{X}.X"', 'f"{X}.Y"'),
        ('"\\x58"', '"Y"'),
    ],
)
def test_renaming_a_word_in_a_string(code, expected, edited):
    assert edited(code, lambda text: Rename(text, "X", "Y"), ast.Constant) == expected


def test_changing_a_definition(edited):
    def make(function):
        return [Remove(function.decorator_list[0]), AddDecorator(function, "c(1)"), MakeAsync(function)]

    code = "class A:\n  @a  # why\n  @b\n  def f(): pass\n"
    assert edited(code, make, ast.FunctionDef) == "class A:\n  # why\n  @b\n  @c(1)\n  async def f(): pass\n"


@pytest.mark.parametrize(
    ("code", "make", "expected"),
    [
        ("if a: X\n", lambda at: InsertBefore(at, "b"), "if a:\n    b\n    X\n"),
        ("X; a\n", lambda at: InsertAfter(at, "b"), "X\nb\na\n"),
        ("if a:\n\tX", lambda at: InsertAfter(at, "if b:\n    c"), "if a:\n\tX\n\tif b:\n\t\tc\n"),
        ("a; X; b\n", Remove, "a\nb\n"),
        ("if a:\n  X\n", Remove, "if a:\n  pass\n"),
        ("a\nX  # why\n", Remove, "a\n# why\n"),
    ],
)
def test_whole_statements(code, make, expected, edited):
    assert edited(code, lambda name: make(statement_of(name))) == expected


def test_a_copied_statement_is_indented_but_its_strings_are_not(edited):
    def make(name):
        statement = statement_of(name)
        return [Replace(statement, f"with a:\n    {copy(statement)}"), Rename(name, "X", "Y")]

    code = 'if X:\n  b = [\n    """c\nd"""]\n'
    assert edited(code, make) == 'with a:\n  if Y:\n    b = [\n      """c\nd"""]\n'


def test_a_comment_is_reworded_inside_a_statement_that_changes(edited):
    def make(name):
        return [Rename(name, "X", "Y"), RewordComment(parent(statement_of(name)), 4, "# new")]

    assert edited("f(  # old\n  X)", make) == "f(  # new\n  Y)"


def test_imports_are_added_reused_and_dropped(edited):
    code = "import os\nfrom typing import Any\n\nfrom a import X\n\nprint(os, Any, X)\n"
    new = f"{imported('typing', 'Literal')}[{imported('os', 'sep')}]"
    expected = "import os\nfrom typing import Any, Literal\n\n\nprint(os, Any, Literal[os.sep])\n"
    assert edited(code, lambda name: Replace(name, new)) == expected


@pytest.mark.parametrize(
    ("module", "name", "alias"),
    [
        ("mcp.server.mcpserver", "Context", "MCPContext"),
        ("mcp.server.mcpserver", "MCPServer", "UpstreamMCPServer"),
        ("starlette.requests", "Request", "StarletteRequest"),
        ("os", "sep", "os_sep"),
    ],
)
def test_an_import_whose_name_is_taken_gets_an_alias(module, name, alias, edited):
    text = edited(f"{name} = X\n", lambda node: Replace(node, imported(module, name)))
    assert text == f"from {module} import {name} as {alias}\n\n{name} = {alias}\n"


def test_a_name_from_typing_serves_for_its_twin(edited):
    code = "from typing import Callable\n\na: X\n"
    assert edited(code, lambda name: Replace(name, imported("collections.abc", "Callable"))) == code.replace(
        "X", "Callable"
    )


ONE = helper("one", "def one() -> int:\n    return 1")


def test_a_helper_that_is_there_is_used_again(edited):
    code = "def one() -> int:\n    return 1\n\n\nX\n"
    assert edited(code, lambda name: Replace(name, f"{ONE}()")) == code.replace("X", "one()")


def test_a_function_that_only_shares_its_name_is_not(edited):
    code = "import a\n\n\ndef one():\n    return a\n\n\nX\n"
    written = "import a\n\n\ndef one_() -> int:\n    return 1\n\n\ndef one():\n    return a\n\n\none_()\n"
    assert edited(code, lambda name: Replace(name, f"{ONE}()")) == written


def test_a_job_survives_the_way_to_another_process(edited, monkeypatch):
    rewritten = python.rewritten
    monkeypatch.setattr(python, "rewritten", lambda job: rewritten(pickle.loads(pickle.dumps(job))))
    assert edited("a: 'b[X]' = X", lambda name: Replace(name, f"c[{copy(name)}]")) == "a: 'b[X]' = c[X]"


def test_an_edit_in_code_that_goes_brings_no_import(edited):
    def make(name):
        return [Replace(name, imported("os", "sep")), Replace(parent(name), "b")]

    assert edited("f(X)\n", make) == "b\n"


def test_a_change_to_a_statement_without_an_edit_is_refused(edited, monkeypatch):
    apply = python.FileRewriter.apply
    monkeypatch.setattr(python.FileRewriter, "apply", lambda *given: apply(*given).replace("'a'", '"a"'))
    with pytest.raises(Clash, match="line 2"):
        edited("if X:\n  b = 'a'\n", lambda name: Rename(name, "X", "Y"))


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("X()\n", "if a:\n    X()  # why\n"),
        ("for b in X:\n    pass\n", "if a:\n    # why\n    for b in X:\n        pass\n"),
    ],
)
def test_a_comment_after_a_copied_statement_is_kept(edited, statement, expected):
    def guard(name):
        return Replace(statement_of(name), f"if a:\n    {copy(statement_of(name))}  # why")

    assert edited(statement, guard) == expected
