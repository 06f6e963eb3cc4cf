"""The Model Context Protocol, for servers that offer tools and resources.

`handler` answers messages and knows neither a transport nor any particular tool. `stdio` is one
transport and `openlore.web.mcp` the other. `docs_server` puts the docs server together.
"""
