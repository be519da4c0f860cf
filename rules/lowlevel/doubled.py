"""Projects whose code or tests handle the decorators themselves, so that these have to stay methods of the server."""

from __future__ import annotations

import ast

from mcp_migrate.api import Module, Program, call_of, helper, imported, module_of, parent, remembered

from .. import sdk
from ..usage.common_names import ANY
from ..usage.registrations import registrations
from ..usage.subclassing import patches_of

SUBCLASS = helper(
    "DecoratedServer",
    f'''
    class DecoratedServer({imported("mcp.server", "Server")}[{ANY}]):
        """The SDK's low-level server, with the decorators that this project relies on."""
    ''',
)


@remembered
def bases_to_replace(program: Program) -> list[ast.expr]:
    """The expressions that name the SDK's class to build or derive a server. None of them if adapters will do."""
    if not registrations(program) or program.mentioning("_mcp_server"):
        return []
    called = [each.func for each in program.calls_to(sdk.LOWLEVEL)]
    derived = [each for cls in program.subclasses(sdk.LOWLEVEL) for each in cls.bases]
    bases = [*called, *(each for each in derived if sdk.LOWLEVEL in program.symbols(each))]
    kinds = {each.kind for each in registrations(program)}
    patching = {module_of(text) for each in called for text in patches_of(program, each)}
    is_faked = any(_fakes(module, kind) for module in patching for kind in kinds)
    return bases if is_faked or any(not each.call for each in registrations(program)) else []


def _fakes(test: Module, kind: str) -> bool:
    """Whether a test that replaces the server gives its stand-in that decorator, or looks at it."""
    handled = any(not call_of(each) for each in test.attributes.get(kind, ()))
    defined = any(isinstance(parent(each), ast.ClassDef) for each in test.definitions.get(kind, ()))
    return handled or defined or any(each.arg == kind for each in test.nodes(ast.keyword))
