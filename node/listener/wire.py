"""DICOM's upper layer (PS3.8) and commands (PS3.7) on a blocking socket.

pynetdicom reads and writes the PDUs of negotiation. Its reactor is left out: two threads for each association poll
every millisecond and hold each PDU in memory, where this passes the bytes from the socket to their file as they come.
"""

import socket
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from io import BufferedReader

from node.identity import IMPLEMENTATION_NAME, IMPLEMENTATION_UID

MAX_PDU = 1024 * 1024
_CHUNK = 256 * 1024
_PDU = struct.Struct(">BxL")
_PDV = struct.Struct(">LBB")
_ELEMENT = struct.Struct("<HHL")
_IS_COMMAND, _IS_LAST = 1, 2
_NO_DATA_SET = 0x0101
_RESPONSE = 0x8000


class Pdu(IntEnum):
    ASSOCIATE = 1
    DATA = 4
    RELEASE = 5
    ABORT = 7


class Operation(IntEnum):
    C_STORE = 0x0001
    C_ECHO = 0x0030
    N_EVENT_REPORT = 0x0100


class Field(IntEnum):
    """The elements of group 0000."""

    LENGTH = 0x0000
    SOP_CLASS = 0x0002
    OPERATION = 0x0100
    MESSAGE_ID = 0x0110
    RESPONDING_TO = 0x0120
    DATA_SET_TYPE = 0x0800
    STATUS = 0x0900
    ERROR_COMMENT = 0x0902
    SOP_INSTANCE = 0x1000
    EVENT_TYPE = 0x1002
    MOVE_ORIGINATOR = 0x1030


class Broken(Exception):
    """The association can't go on. The message says why, in a sentence."""


@dataclass(frozen=True)
class Command:
    context_id: int
    fields: dict[int, bytes]

    def number(self, field: Field) -> int:
        return int.from_bytes(self.fields.get(field, b""), "little")

    def text(self, field: Field) -> str:
        return self.fields.get(field, b"").decode("ascii", "replace").strip("\0 ")


class Wire:
    """`peer_max_pdu` is the longest PDU that the peer takes, or 0 for any."""

    def __init__(self, connection: socket.socket) -> None:
        self.peer_max_pdu = 0
        self._socket = connection
        self._reader = BufferedReader(socket.SocketIO(connection, "rb"), 16 * 1024)
        self._buffer = memoryview(bytearray(_CHUNK))
        self._left_in_pdu = 0

    def close(self) -> None:
        self._reader.close()

    def send(self, data: bytes) -> None:
        self._socket.sendall(data)
        # A sender that leaves Nagle's algorithm on would otherwise wait 40 ms for each image's first acknowledgement.
        if hasattr(socket, "TCP_QUICKACK"):
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)

    def request(self) -> bytes | None:
        """The A-ASSOCIATE-RQ, or None if the peer left without a word, as a load balancer's probe does."""
        if not self._reader.peek(1):
            return None
        start = self._read(_PDU.size)
        kind, length = _PDU.unpack(start)
        if kind != Pdu.ASSOCIATE or length > MAX_PDU:
            raise Broken("The caller doesn't speak DICOM, or speaks TLS to the plain port.")
        return start + self._read(length)

    def command(self) -> Command | None:
        """The next command, or None if the peer asks for release."""
        if not self._left_in_pdu and not self._next_pdu():
            return None
        encoded, last = b"", False
        while not last:
            length, context_id, last = self._next_fragment(_IS_COMMAND)
            if len(encoded) + length > MAX_PDU:
                raise Broken("The caller sent a command that is too long.")
            encoded += self._read(length)
        fields, at = {}, 0
        while at + _ELEMENT.size <= len(encoded):
            _group, element, length = _ELEMENT.unpack_from(encoded, at)
            at += _ELEMENT.size + length
            fields[element] = encoded[at - length : at]
        return Command(context_id, fields)

    def data_set(self, command: Command) -> Iterator[memoryview]:
        """Its bytes as they arrive, each piece valid until the next. It must be read to its end."""
        last = command.number(Field.DATA_SET_TYPE) == _NO_DATA_SET
        while not last:
            length, _, last = self._next_fragment(0)
            while length:
                if not (count := self._reader.readinto1(self._buffer[: min(length, _CHUNK)])):
                    raise ConnectionResetError
                length -= count
                yield self._buffer[:count]

    def respond(self, command: Command, status: int, comment: str = "") -> None:
        fields = {field: command.fields.get(field) for field in (Field.SOP_CLASS, Field.SOP_INSTANCE, Field.EVENT_TYPE)}
        fields |= {
            Field.OPERATION: (command.number(Field.OPERATION) | _RESPONSE).to_bytes(2, "little"),
            Field.RESPONDING_TO: command.fields.get(Field.MESSAGE_ID),
            Field.DATA_SET_TYPE: _NO_DATA_SET.to_bytes(2, "little"),
            Field.STATUS: status.to_bytes(2, "little"),
            Field.ERROR_COMMENT: _even(comment[:64], b" ") or None,
        }
        body = b"".join(_ELEMENT.pack(0, tag, len(value)) + value for tag, value in sorted(fields.items()) if value)
        encoded = _ELEMENT.pack(0, Field.LENGTH, 4) + len(body).to_bytes(4, "little") + body
        step = max(self.peer_max_pdu - _PDV.size, 2) if self.peer_max_pdu else len(encoded)
        for at in range(0, len(encoded), step):
            piece, flags = encoded[at : at + step], _IS_COMMAND | _IS_LAST * (at + step >= len(encoded))
            fragment = _PDV.pack(len(piece) + 2, command.context_id, flags) + piece
            self.send(_PDU.pack(Pdu.DATA, len(fragment)) + fragment)

    def _next_pdu(self) -> bool:
        kind, length = _PDU.unpack(self._read(_PDU.size))
        if kind == Pdu.ABORT:
            raise Broken("The caller aborted.")
        if kind == Pdu.RELEASE:
            self._read(4)
            return False
        if kind != Pdu.DATA:
            raise Broken("The caller sent a PDU that has no place here.")
        self._left_in_pdu = length
        return True

    def _next_fragment(self, expected: int) -> tuple[int, int, bool]:
        """The length, context and lastness of the fragment whose bytes come next."""
        if not self._left_in_pdu and not self._next_pdu():
            raise Broken("The caller asked for release in the middle of a message.")
        length, context_id, flags = _PDV.unpack(self._read(_PDV.size))
        self._left_in_pdu -= length + 4
        if length < 2 or self._left_in_pdu < 0 or flags & _IS_COMMAND != expected:
            raise Broken("The caller sent a malformed message.")
        return length - 2, context_id, bool(flags & _IS_LAST)

    def _read(self, count: int) -> bytes:
        if len(data := self._reader.read(count)) < count:
            raise ConnectionResetError
        return data


def file_start(command: Command, transfer_syntax: str) -> bytes:
    """The preamble and file meta information. They don't name the sender, so that two copies are the same file."""
    elements = (
        (0x0002, b"UI", _even(command.text(Field.SOP_CLASS)[:64], b"\0")),
        (0x0003, b"UI", _even(command.text(Field.SOP_INSTANCE)[:64], b"\0")),
        (0x0010, b"UI", _even(transfer_syntax, b"\0")),
        (0x0012, b"UI", _even(IMPLEMENTATION_UID, b"\0")),
        (0x0013, b"SH", _even(IMPLEMENTATION_NAME, b" ")),
    )
    body = struct.pack("<HH2sxxL2s", 2, 0x0001, b"OB", 2, b"\0\1")
    body += b"".join(struct.pack("<HH2sH", 2, tag, vr, len(value)) + value for tag, vr, value in elements)
    return bytes(128) + b"DICM" + struct.pack("<HH2sHL", 2, 0, b"UL", 4, len(body)) + body


def _even(text: str, padding: bytes) -> bytes:
    return text.encode("ascii", "replace") + padding * (len(text) % 2)
