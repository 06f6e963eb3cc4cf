"""Commands that show or digest bytes: dumps, base64 and checksums."""
