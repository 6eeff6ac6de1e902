"""HL7 messages as a laboratory sends them."""

from hl7.client import MLLPClient


def obx(code="1834-1^AFP^LN", value="412", unit="ng/mL", status="F", kind="NM"):
    return f"OBX|1|{kind}|{code}||{value}|{unit}|||||{status}"


def oru(
    *observations, patient="P1^^^^MR", born="19600102", taken="202603010830", order="O1", sent="202603011200", mode="P"
):
    segments = [
        f"MSH|^~\\&|LIS|LAB|SONONODE|RAD|{sent}||ORU^R01|M1|{mode}|2.5.1",
        f"PID|1||{patient}||Test^Pat||{born}|F",
        f"OBR|1||{order}|24325-3^Panel^LN|||{taken}",
        *(observations or [obx()]),
    ]
    return "\r".join(segments)


def send_hl7(port, *messages):
    """Each acknowledgement's MSA fields, or None where the node closed the connection."""
    with MLLPClient("127.0.0.1", port) as client:
        answers = [client.send_message(message).decode().split("\r") for message in messages]
    return [next((line.split("|")[1:] for line in answer if line.startswith("MSA")), None) for answer in answers]
