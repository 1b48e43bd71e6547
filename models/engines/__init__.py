"""Ways to search. They share the steps, the world and the invariants, and differ in how they choose."""
