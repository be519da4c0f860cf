import pytest

FACTORY = """from mcp.server.fastmcp import FastMCP

def build({parameter}):
    return FastMCP("tides", **options)
"""
MAIN = "from factory import build\n\ndef main(args):\n    {building}\n    server.run('sse')\n"


def fixed(project, parameter, building):
    files = {"factory.py": FACTORY.format(parameter=parameter), "cli.py": MAIN.format(building=building)}
    assert project.write(files).fix() == []
    return project.read("factory.py"), project.read("cli.py")


@pytest.mark.parametrize(
    ("parameter", "building", "rest"),
    [
        ("**options", "server = build(port=args.port, debug=True)", "build(debug=True)"),
        ("options", "server = build({'port': args.port, 'debug': True})", "build({'debug': True})"),
        ("options", "own = {'port': args.port, 'debug': True}\n    server = build(own)", "own = {'debug': True}"),
    ],
)
def test_a_setting_that_a_factory_only_passes_on_goes_straight_to_run(project, parameter, building, rest):
    factory, cli = fixed(project, parameter, building)
    assert 'MCPServer("tides", **options)' in factory
    assert rest in cli
    assert "server.run('sse', port=args.port)" in cli


@pytest.mark.parametrize("use", ["print(own['port'])", "print(own)"])
def test_a_dict_that_is_read_elsewhere_keeps_the_setting(project, use):
    _, cli = fixed(project, "options", f"own = {{'port': args.port}}\n    {use}\n    server = build(own)")
    assert "own = {'port': args.port}" in cli
    assert "port=factory.port" in cli


GUARDED = """from mcp.server.fastmcp import FastMCP

mcp = FastMCP("tides")


def main(args, transport):
    if transport == "sse":
        if args.quiet or args.port < 1024:
            # Only root may.
            print("low port")

        # Tell the server's settings.
        mcp.settings.port = args.port

    mcp.run(transport)
"""


@pytest.mark.parametrize(("selected", "is_joined"), [("SIM", True), ("E", False)])
def test_an_if_that_is_left_around_another_joins_it_where_the_linter_demands_that(project, selected, is_joined):
    project.write({"server.py": GUARDED, "ruff.toml": f'lint.select = ["{selected}"]\n'}).fix()
    joined = '    if transport == "sse" and (args.quiet or args.port < 1024):\n        # Only root may.\n        print('
    assert (joined in project.read("server.py")) is is_joined
    assert "settings" not in project.read("server.py")
    assert "port=args.port" in project.read("server.py")
