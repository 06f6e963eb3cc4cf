"""Every way to prove who one is: keys, tokens, passkeys and sessions."""
