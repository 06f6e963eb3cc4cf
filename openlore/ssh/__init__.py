"""The SSH protocol on Twisted Conch: a realm whose users open exec, shell and SFTP avatars."""

from openlore.ssh.factory import make_factory
from openlore.ssh.hostkey import HostKey, load_host_key

__all__ = ["HostKey", "load_host_key", "make_factory"]
