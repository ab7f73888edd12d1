"""The MCP server: a thin interface over the jobs, and the only code that imports the SDK."""
