"""The SSH protocol on Twisted Conch: a realm whose users open exec, shell and SFTP avatars."""
