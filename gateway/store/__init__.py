"""The state folder: the journal, the log, the kill switch, and what is known now."""
