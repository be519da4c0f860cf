"""The message types that were wrappers."""

import pytest

V1 = {"requirements.txt": "mcp<2\n"}
IMPORT = "from mcp.types import JSONRPCMessage\n\n\n"


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ("type(item) is JSONRPCMessage", "isinstance(item, JSONRPCMessage)"),
        ("type(item) != JSONRPCMessage", "not isinstance(item, JSONRPCMessage)"),
        ("item is JSONRPCMessage", "item is JSONRPCMessage"),
    ],
)
def test_a_test_of_the_exact_type_still_knows_a_message(test, expected, project):
    assert project.write({**V1, "app.py": f"{IMPORT}def is_message(item):\n    return {test}\n"}).fix() == []
    assert project.read("app.py").endswith(f"return {expected}\n")


@pytest.mark.parametrize(
    ("imports", "read", "is_found"),
    [
        (IMPORT, "args[0].root.params", True),
        (IMPORT, "getattr(args[0].root, 'method', None)", True),
        (IMPORT, "args[0].root.children", False),
        ("", "args[0].root.params", False),
    ],
)
def test_an_unknown_root_with_the_fields_of_a_message_is_a_warning(imports, read, is_found, project):
    found = project.write({**V1, "app.py": f"{imports}def wrapper(args):\n    return {read}\n"}).check()
    unions = [(each.severity, each.fix.value) for each in found if each.rule == "root-model"]
    assert unions == ([("warning", "unsafe")] if is_found else [])
