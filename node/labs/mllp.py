"""The HL7 listener: MLLP, one acknowledgement a message, sent once the results are on disk."""

import asyncio
import re
import threading
from contextlib import suppress

import hl7
from hl7.mllp import HL7StreamReader, HL7StreamWriter, InvalidBlockError, start_hl7_server

from db.audit.actions import Action, Outcome
from node.context import Node, Person
from node.labs.oru import read_results
from node.labs.store import keep
from node.labs.values import LabFault
from node.listener.negotiation import is_at, plain_address
from node.listener.server import open_port
from node.logs import log

ACTOR = "hl7:laboratory"
MAX_BYTES = 4 << 20


class LabListener:
    """Making one opens its port."""

    def __init__(self, node: Node) -> None:
        self._node, self._settings = node, node.settings.labs
        self._port = open_port(self._settings.host, self._settings.port or 0, "labs.port")

    def run(self, stop: threading.Event) -> None:
        asyncio.run(self._serve(stop))

    async def _serve(self, stop: threading.Event) -> None:
        server = await start_hl7_server(self._converse, sock=self._port, limit=MAX_BYTES)
        await asyncio.to_thread(stop.wait)
        server.close()

    async def _converse(self, reader: HL7StreamReader, writer: HL7StreamWriter) -> None:
        peer = plain_address(writer.get_extra_info("peername")[0])
        sender, senders = Person(ACTOR, str(peer)), self._settings.senders
        try:
            if not (any(is_at(host, peer) for host in senders) if senders else peer.is_loopback):
                raise LabFault("Its address isn't among labs.senders.")
            with suppress(asyncio.IncompleteReadError, ConnectionError):
                while True:
                    writer.writeblock(await asyncio.to_thread(self._answer, await _block(reader), sender))
                    await writer.drain()
        except LabFault as fault:
            await asyncio.to_thread(self._note, Outcome.REFUSED, sender, str(fault))
        except Exception:  # with no acknowledgement, the laboratory sends the message again
            log.exception("An HL7 message couldn't be kept.")
        finally:
            writer.close()

    def _answer(self, block: bytes, sender: Person) -> bytes:
        text = re.sub("[\r\n]+", "\r", block.decode(self._settings.encoding, errors="replace"))
        try:
            message = hl7.parse(text)
            answer = message.create_ack()
        except (hl7.ParseException, LookupError, AssertionError):
            raise LabFault("It sent something that isn't HL7 v2.") from None
        try:
            results = read_results(message, self._settings)
        except LabFault as fault:
            code, outcome, reason = "AR", Outcome.REFUSED, str(fault)
        else:
            keep(self._node, results.labs, sender, f"HL7 message {message['MSH.10'][:64]}")
            code, outcome, reason = "AE", Outcome.FAILURE, " ".join(results.faults)
        if reason:
            self._note(outcome, sender, reason, message=message["MSH.10"][:64])
            answer["MSA.1"], answer["MSA.3"] = code, answer.escape(reason[:80].encode("ascii", "replace").decode())
        return f"{answer}".encode(self._settings.encoding, errors="replace")

    def _note(self, outcome: Outcome, sender: Person, reason: str, **details: str) -> None:
        self._node.note(Action.LAB_RECEIVE, outcome, by=sender, reason=reason, details=details)


async def _block(reader: HL7StreamReader) -> bytes:
    try:
        return bytes(await reader.readblock())
    except (InvalidBlockError, ValueError):
        raise LabFault(f"It sent something that isn't MLLP, or a message of over {MAX_BYTES >> 20} MiB.") from None
