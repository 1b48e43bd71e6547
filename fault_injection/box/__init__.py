"""What confines a real process: its namespaces, and its clock."""
