"""One deterministic world: an exchange, the wire to it, and a subject known only as a Driver."""
