"""Stops and flattening: the journal says what is wanted, and one loop makes it so."""
