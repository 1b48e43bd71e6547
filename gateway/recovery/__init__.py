"""What a new or restored journal takes over from the venue, before it admits an entry."""
