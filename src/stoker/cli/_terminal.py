"""Text from files, made safe to print."""


def printable(text: str) -> str:
    """On one line, and without control codes."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
