"""A machine in memory: its clock, scheduler, locks, network and disk."""
