"""The Model Context Protocol, for servers that offer tools only.

`handler` answers messages and knows neither a transport nor any particular tool. `stdio` is one
transport and `openlore.web.mcp` the other. `shell_tools` holds the tools of the docs server.
"""
