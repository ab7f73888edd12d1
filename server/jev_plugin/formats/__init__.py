"""jev-bridge's and jev-mcp's files, translated at the edge."""
