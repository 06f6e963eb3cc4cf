"""The OAuth 2.1 authorization server, for MCP clients and for workloads such as CI jobs."""
