from mcp_migrate.cli import main

main()
