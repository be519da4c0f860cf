# Both hooks look at the whole project: the staged files alone do not show where a server is built or started.
- id: mcp-migrate
  name: mcp-migrate check
  description: List what breaks on v2 of the MCP Python SDK.
  entry: mcp-migrate check
  language: python
  pass_filenames: false
  files: &code-and-manifests |
    (?x)
      \.(py[iw]?|ipynb|f?cgi|wsgi|tac|mdx?|markdown)$
      | \.(toml|txt|in|pip|cfg|ini|lock|jsonc?|ya?ml)$
      | \.((ba|z)?sh|ps1|bat|cmd|mk|just|spec|[cm]?js)$
      | (^|/)[^/.]+$
      | ([Dd]ocker|[Cc]ontainer|[Mm]ake|[Jj]ust|[Pp]roc)file[^/]*$

- id: mcp-migrate-fix
  name: mcp-migrate fix
  description: Fix what breaks on v2 of the MCP Python SDK.
  entry: mcp-migrate fix
  language: python
  pass_filenames: false
  files: *code-and-manifests
