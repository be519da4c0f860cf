"""The command line."""

from __future__ import annotations

import gc
import os
import sys


def main() -> None:
    # Start-up makes many objects and frees none, and at exit the system frees them faster than the collector.
    gc.disable()
    for name in "stdout", "stderr":
        if not getattr(sys, name):  # Closed by the caller, as with `>&-`.
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    if sys.argv[1:2] in (["fix"], ["diff"], ["report"]):
        from mcp_migrate.rewrite import background

        background.start()
    try:
        from mcp_migrate.cli.app import parse_and_run

        parse_and_run()
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        if os.environ.get("MCP_MIGRATE_DEBUG"):
            raise
        from mcp_migrate.cli.running import refuse

        refuse(error)
    finally:
        gc.freeze()
