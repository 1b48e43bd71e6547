"""Text from a subject or a venue must not steer the terminal that shows it."""

MAX_TEXT_LENGTH = 400


def printable(text: str) -> str:
    clipped = text if len(text) <= MAX_TEXT_LENGTH else text[:MAX_TEXT_LENGTH] + "..."
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in clipped)
