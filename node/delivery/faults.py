"""How a request to a destination can fail. Each message is a sentence, and holds nothing about a patient."""

from node.errors import NodeError


class PeerFault(NodeError):
    """It may pass, so the request is made again."""


class Unreachable(PeerFault):
    """The destination as a whole is away, so its whole queue waits."""


class Refusal(PeerFault):
    """The destination said no, and would say so again."""
