name: mcp-migrate
description: Annotate what breaks on v2 of the MCP Python SDK, and add a migration report to the job summary.

inputs:
  working-directory:
    description: The folder to check.
    default: "."
  args:
    description: More arguments for `mcp-migrate check`, separated by spaces, such as `--fail-on warning`.
    default: ""
  summary:
    description: Whether to add `mcp-migrate report` to the job summary.
    default: "true"
  sarif-file:
    description: Where to write the findings as SARIF as well, relative to the workspace.
    default: ""

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: "3.13"
        update-environment: false

    - name: Install
      id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/mcp-migrate"
        bin="$RUNNER_TEMP/mcp-migrate/bin"
        [ -d "$bin" ] || bin="$RUNNER_TEMP/mcp-migrate/Scripts"
        "$bin/python" -m pip install --quiet "$GITHUB_ACTION_PATH"
        echo "command=$bin/mcp-migrate" >> "$GITHUB_OUTPUT"

    - name: Check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        COMMAND: ${{ steps.install.outputs.command }}
        ARGS: ${{ inputs.args }}
        SUMMARY: ${{ inputs.summary }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      # The last command decides the step, and names whatever made an earlier one fail.
      run: |
        read -r -a args <<< "${ARGS//$'\n'/ }"
        if [ "$SUMMARY" = true ]; then
          "$COMMAND" report --output-format markdown >> "$GITHUB_STEP_SUMMARY" || true
        fi
        if [ -n "$SARIF_FILE" ]; then
          "$COMMAND" check "${args[@]}" --output-format sarif > "$GITHUB_WORKSPACE/$SARIF_FILE" || true
        fi
        "$COMMAND" check --output-format github "${args[@]}"
