"""A Python bot behind an Adapter as the subject, in a sandboxed process."""
