"""The MCP server for assistants, a client of the HTTP API."""
