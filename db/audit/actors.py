"""How the trail names people."""

import os
import pwd


def local_actor() -> str:
    """The operating system's account that runs this command. A console user's name never has a colon."""
    try:
        return f"os:{pwd.getpwuid(os.getuid()).pw_name}"
    except KeyError:  # a container may run under a bare number
        return f"os:{os.getuid()}"
