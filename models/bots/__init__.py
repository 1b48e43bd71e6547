"""A user's own bot as the subject: unmodified, in a sandboxed child process, on virtual time."""
