"""Makes calls to the venue, at its pace and outside the waits that it asks for."""
