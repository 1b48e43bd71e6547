"""What is held and what it has made: positions, room for exits, and money."""
