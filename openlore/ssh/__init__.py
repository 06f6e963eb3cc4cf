"""The SSH door: commands, an interactive shell and read-only SFTP, on Twisted Conch."""

from openlore.ssh.factory import make_factory
from openlore.ssh.hostkey import HostKey, load_host_key

__all__ = ["HostKey", "load_host_key", "make_factory"]
