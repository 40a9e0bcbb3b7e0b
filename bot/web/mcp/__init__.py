"""MCP at `/mcp`, for assistants and outside agents."""
