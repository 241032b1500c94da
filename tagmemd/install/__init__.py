"""Start at login, and the connections to DSH and MCP clients."""
