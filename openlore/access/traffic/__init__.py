"""Who a client is on the network, and how much of the server it may have."""
