"""What may be printed."""


def printable(text: str) -> str:
    """A sender's text must neither steer the terminal nor start a line that passes for another."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
