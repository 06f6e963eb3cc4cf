"""Makes `twistd openlore` exist. twistd imports `openlore.tap` only when it is asked for."""

from twisted.application.service import ServiceMaker

openlore = ServiceMaker(
    "OpenLore", "openlore.tap", "Serve documents to agents over SSH, SFTP and MCP.", "openlore"
)
