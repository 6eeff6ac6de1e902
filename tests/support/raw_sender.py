"""A sender whose bytes go when the test says, for slow, stalled and cut transfers."""

import socket
from io import BytesIO

from pynetdicom import build_context
from pynetdicom.dimse_messages import C_STORE_RQ, C_STORE_RSP
from pynetdicom.dimse_primitives import C_STORE
from pynetdicom.dsutils import encode
from pynetdicom.pdu import A_ASSOCIATE_RQ, P_DATA_TF
from pynetdicom.pdu_primitives import A_ASSOCIATE, MaximumLengthNotification


class RawSender:
    """`answer` is the type of the PDU that answered its request: 2 if it was accepted."""

    def __init__(self, port, dataset, max_pdu=16384):
        self.dataset, self.socket = dataset, socket.create_connection(("127.0.0.1", port), timeout=120)
        self.reader = self.socket.makefile("rb")
        context = build_context(dataset.SOPClassUID, dataset.file_meta.TransferSyntaxUID)
        context.context_id = 1
        length, request = MaximumLengthNotification(), A_ASSOCIATE()
        length.maximum_length_received = max_pdu
        request.application_context_name = "1.2.840.10008.3.1.1.1"
        request.calling_ae_title, request.called_ae_title = "US1", "SONONODE"
        request.presentation_context_definition_list, request.user_information = [context], [length]
        self.socket.sendall(A_ASSOCIATE_RQ(request).encode())
        self.answer = self.pdu()[0]

    def message(self, max_pdu=4096, data_set=None):
        store, message = C_STORE(), C_STORE_RQ()
        store.MessageID, store.Priority = 7, 0
        store.AffectedSOPClassUID, store.AffectedSOPInstanceUID = self.dataset.SOPClassUID, self.dataset.SOPInstanceUID
        store.DataSet = BytesIO(data_set or encode(self.dataset, False, True))
        message.primitive_to_message(store)
        return b"".join(P_DATA_TF(data).encode() for data in message.encode_msg(1, max_pdu))

    def pdu(self):
        start = self.reader.read(6)
        return start + self.reader.read(int.from_bytes(start[2:]))

    def response(self):
        message = C_STORE_RSP()
        while True:
            pdu = P_DATA_TF()
            pdu.decode(self.pdu())
            if message.decode_msg(pdu.to_primitive()):
                return message.command_set

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.reader.close()
        self.socket.close()
