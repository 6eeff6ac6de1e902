"""TLS as DICOM's BCP 195 profile has it: version 1.2 or later, and every certificate checked."""

import ssl
from pathlib import Path

from node.config.peers import Destination
from node.config.settings import ListenerTls
from node.errors import NodeError


def server_context(tls: ListenerTls) -> ssl.SSLContext:
    context = _context(ssl.Purpose.CLIENT_AUTH, "dicom.tls", tls.ca_file, tls.cert_file, tls.key_file)
    context.verify_mode = ssl.CERT_REQUIRED
    return context


def client_context(destination: Destination) -> ssl.SSLContext:
    files = (destination.ca_file, destination.cert_file, destination.key_file)
    return _context(ssl.Purpose.SERVER_AUTH, f"destination {destination.name!r}", *files)


def _context(purpose: ssl.Purpose, owner: str, ca: Path | None, cert: Path | None, key: Path | None) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(purpose, cafile=ca)
    except OSError as error:
        raise NodeError(f"The ca_file of {owner}, {ca}, must be a readable PEM file ({explain(error)}).") from None
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    if cert:
        try:
            context.load_cert_chain(cert, key, password=b"")  # or OpenSSL would ask at the terminal
        except OSError as error:
            raise NodeError(
                f"The cert_file and key_file of {owner} must be a readable PEM pair with no passphrase"
                f" ({explain(error)})."
            ) from None
    return context


def explain(error: Exception) -> str:
    """A fault of a socket or of TLS, in a few words."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"certificate not trusted: {error.verify_message.rstrip('.')}"
    if isinstance(error, ssl.SSLError):
        return f"TLS: {(error.reason or 'failed').replace('_', ' ').lower()}"
    return (getattr(error, "strerror", None) or str(error) or type(error).__name__).lower()
