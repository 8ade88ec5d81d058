"""A long run of mixed traffic and faults through the gateway, on loopback."""
