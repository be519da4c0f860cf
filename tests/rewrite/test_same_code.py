"""The check that formatting left the syntax tree as it was."""

from pathlib import Path

import pytest

from mcp_migrate.rewrite.checking import is_same_code

LAID_OUT = 'import os\n\nfirst(1, 2)\nsame()\n\n\ndef second():\n    return "a"\n\n\nsame()\nlast(3)\n'


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("first(1, 2)", "first(\n    1,\n    2,\n)", True),
        ('\n\n\ndef second():\n    return "a"', "\ndef second():\n    return ('a')", True),
        ("import os\n", "import  os  # Why.\n", True),
        ("last(3)\n", "last( 3 )", True),
        ("first(1, 2)", "first(2, 1)", False),
        ('"a"', '"a "', False),
        ("import os\n", "", False),
        ("import os\n", "extra()\nimport os\n", False),
        ("last(3)\n", "last(3)\nextra()\n", False),
        ("\nsame()\nlast", "\n    same()\nlast", False),
        ("first(1, 2)\nsame()\n", 'first(1, 2, """\nsame()\n""")\n', False),
    ],
)
def test_only_the_layout_may_differ(old, new, is_same):
    assert is_same_code(Path("app.py"), LAID_OUT, LAID_OUT.replace(old, new)) is is_same
