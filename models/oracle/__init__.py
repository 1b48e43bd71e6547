"""What may be true, to someone who sees only the wire; and the exemptions that the world causes."""
