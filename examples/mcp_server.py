"""An MCP server on stdio with its own name and instructions: python mcp_server.py FOLDER"""

import sys

import openlore

openlore.McpServer(
    sys.argv[1],
    name="Company Knowledge Base",
    instructions="Use grep and cat to explore the docs.",
    allowed=["*.md", "*.txt"],
).run()
