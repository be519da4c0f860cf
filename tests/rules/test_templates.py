import ast
from pathlib import Path

import pytest

TEMPLATES = Path(__file__).parents[2] / "rules" / "templates"
HELPERS = sorted(path for path in TEMPLATES.glob("*.py") if not path.stem.startswith(("_", "compat")))


@pytest.mark.parametrize("path", HELPERS, ids=lambda path: path.stem)
def test_docstrings_fit_79_columns_since_no_formatter_wraps_them(path):
    text = path.read_text(encoding="utf-8")
    definitions = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
    owners = [node for node in ast.walk(ast.parse(text)) if isinstance(node, definitions) and ast.get_docstring(node)]
    first_lines = [text.splitlines()[owner.body[0].lineno - 1] for owner in owners]
    assert [line for line in first_lines if len(line) > 79] == []
