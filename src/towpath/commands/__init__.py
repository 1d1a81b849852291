"""What each command does. The command line, the HTTP API and MCP all call these."""
