"""The protocol types of `mcp.types`, and errors."""

from mcp_migrate.api import rules_in

from . import camel_case, coverage, dumps, errors, fields, meta, schemas, unions, urls

RULES = rules_in(camel_case, coverage, dumps, errors, fields, meta, schemas, unions, urls)
