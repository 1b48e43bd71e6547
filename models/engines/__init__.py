"""Ways to search. They share the steps, the world and the invariants."""
