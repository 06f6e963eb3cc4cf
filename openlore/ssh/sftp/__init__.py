"""SFTP version 3: its packets, and the downloads and uploads of `avatars.sftp.SFTPAvatar`."""
