"""Our gateway, or a subclass, as the subject: in the simulator or in a real process."""
