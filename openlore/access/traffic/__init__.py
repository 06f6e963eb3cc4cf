"""Client addresses, trusted proxies, and limits on connections and request rates."""
