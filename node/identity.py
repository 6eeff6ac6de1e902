"""How the node names itself to its peers."""

from importlib.metadata import version

VERSION = version("sononode")
IMPLEMENTATION_UID = "2.25.163710442905817352196402518390716455129"
IMPLEMENTATION_NAME = f"SONONODE_{VERSION}"[:16]
