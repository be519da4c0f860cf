# Both hooks look at the whole project: the staged files alone do not show where a server is built or started.
- id: mcp-migrate
  name: mcp-migrate check
  description: List what breaks on v2 of the MCP Python SDK.
  entry: mcp-migrate check
  language: python
  pass_filenames: false
  files: &code-and-manifests |
    (?x)
      \.(pyw?|ipynb|md|toml|txt|in|cfg|ini|lock|json|ya?ml|sh|bash|mk)$
      | (^|/)(Pipfile|[^/]*([Dd]ocker|Container|[Mm]ake|[Jj]ust)file[^/]*)$

- id: mcp-migrate-fix
  name: mcp-migrate fix
  description: Fix what breaks on v2 of the MCP Python SDK.
  entry: mcp-migrate fix
  language: python
  pass_filenames: false
  files: *code-and-manifests
