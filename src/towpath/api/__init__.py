"""The HTTP API, the Cockpit and the MCP server: parse, call one operation, render."""
