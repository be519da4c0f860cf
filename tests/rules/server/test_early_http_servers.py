import pytest

SERVER = 'from mcp.server.fastmcp import FastMCP\n\nmcp = FastMCP("a"{})\n'


def found(project, release, code, given="", files=None):
    project.write({"requirements.txt": f"mcp=={release}\n", "server.py": SERVER.format(given) + code + "\n"})
    findings = project.write(files or {}).check()
    return [finding for finding in findings if finding.rule in ("old-http-defaults", "env-settings")]


def severities(findings):
    return sorted(finding.severity.value for finding in findings)


@pytest.mark.parametrize(("release", "host"), [("1.9.0", ', host="0.0.0.0"'), ("1.9.1", "")])
def test_the_default_address_is_kept(project, release, host):
    found(project, release, 'mcp.run("sse")')
    assert "error" not in severities(project.fix())
    assert f'mcp.run("sse"{host})' in project.read("server.py")


def test_a_host_of_its_own_is_not_replaced(project):
    found(project, "1.8.0", 'mcp.run("sse")', ', host="localhost"')
    project.fix()
    assert 'mcp.run("sse", host="localhost")' in project.read("server.py")


@pytest.mark.parametrize("release", ["1.8.0", "1.22.0"])
def test_an_app_that_would_refuse_its_public_name_stays_an_error(project, release):
    assert severities(found(project, release, "app = mcp.sse_app()")) == ["error", "warning"]
    project.fix()
    assert "app = mcp.sse_app()" in project.read("server.py")
    [left] = [finding for finding in project.check() if finding.severity == "error"]
    assert "allowed_hosts" in left.message


def test_only_the_protections_that_are_new_are_named(project):
    [warning] = found(project, "1.29.0", 'mcp.run("streamable-http")')
    assert "session_idle_timeout" in warning.message
    assert "MiB" not in warning.message
    assert "Host" not in warning.message


@pytest.mark.parametrize(
    ("release", "code", "given"),
    [
        ("1.30.0", "app = mcp.streamable_http_app()", ""),
        ("1.29.0", "app = mcp.streamable_http_app()", ", stateless_http=True"),
        ("1.8.0", "mcp.run()", ""),
    ],
)
def test_silent_where_nothing_is_new(project, release, code, given):
    assert found(project, release, code, given) == []


def test_an_app_on_a_public_host_is_no_error(project):
    assert severities(found(project, "1.14.0", "app = mcp.sse_app()", ', host="0.0.0.0"')) == ["warning"]


@pytest.mark.parametrize(
    "files",
    [
        {".env": "TOKEN=secret\nfastmcp_port=1\n", ".gitignore": ".env\n"},
        {"Dockerfile": "FROM python\nENV A=1 FASTMCP_PORT=1\n"},
        {"deploy/compose.yaml": "environment:\n  FASTMCP_PORT: 1\n"},
    ],
)
def test_a_variable_in_a_file_is_named_at_the_server(project, files):
    name = next(iter(files))
    [error] = [each for each in found(project, "1.12.2", 'mcp.run("sse")', files=files) if each.rule == "env-settings"]
    assert (error.severity, error.path.name) == ("error", "server.py")
    assert f"{name}:2" in error.message
    project.fix()
    assert project.read(name) == files[name]


@pytest.mark.parametrize(
    ("release", "code", "given", "line"),
    [
        ("1.12.3", 'mcp.run("sse")', "", "FASTMCP_PORT=1"),
        ("1.12.2", "mcp.run()", "", "FASTMCP_PORT=1"),
        ("1.12.2", 'mcp.run("sse")', ", port=2", "FASTMCP_PORT=1"),
        ("1.12.2", 'mcp.run("sse")', "", "# FASTMCP_PORT=1"),
    ],
)
def test_silent_about_a_variable_that_had_no_effect(project, release, code, given, line):
    assert "env-settings" not in [each.rule for each in found(project, release, code, given, {".env": line})]
