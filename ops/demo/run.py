"""The demo's steps. The node is `sononode serve` itself, in a process of its own."""

import logging
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from pydicom import dcmread

from db import users
from db.audit.actors import local_actor
from db.audit.verify import verify
from db.database import Database
from node.config import Settings
from node.config.peers import Destination
from node.delivery.dimse import storing
from node.delivery.faults import PeerFault
from node.errors import NodeError
from node.images.errors import UnreadableImage, damage_means
from node.images.header import read_header, text
from ops.analyze.inputs import find_inputs
from ops.cli.terminal import printable
from ops.demo import outcome, pacs
from ops.demo.study import Truth, write_phantom_study
from ops.scratch import ScratchNode, destination, environment, scratch_node
from ops.supervisor import catch_signals


def run_demo(own: Settings, source: Path | None, *, keep: bool) -> None:
    files = find_inputs([source]).files if source else []
    logging.getLogger("pynetdicom").setLevel(logging.CRITICAL)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sononode-demo-")))
        pacs_port, signalled = stack.enter_context(pacs.small_pacs(folder / "pacs")), catch_signals()
        configuration = f"study.quiet_seconds = 1\n{destination(pacs.AE_TITLE, pacs_port)}"
        node = stack.enter_context(scratch_node(folder, environment(own), configuration))
        _say([f"Starting a node on 127.0.0.1:{node.port} and a PACS on 127.0.0.1:{pacs_port}."])

        def wait(condition: Callable[[], bool]) -> None:
            node.wait(lambda: bool(signalled) or condition())
            if signalled:
                raise NodeError("The demo was interrupted.")

        truths: list[Truth] = []
        if not source:
            files, truths = write_phantom_study(folder / "phantom")
        wait(node.is_ready)
        _say([f"Sending {len(files)} {'files' if source else 'simulated images: a liver and a kidney'}."])
        _say(_send(files, node.port, folder / "copy.dcm"))
        wait(node.is_idle)
        database, objects = node.database, outcome.received(folder / "pacs")
        pairs = outcome.compare(truths, objects)
        _say([*outcome.describe(objects, database), *(outcome.table(pairs) if pairs else ()), _audit_line(database)])
        if pairs and not any(found for _, found in pairs):
            raise NodeError("No measurement of the phantoms came back: run `sononode check`.")
        if keep:
            _say(_invitation(node, folder))
            node.wait(lambda: bool(signalled))


def _say(lines: Iterable[str]) -> None:
    for line in lines:
        print(*map(printable, line.split("\n")), sep="\n", flush=True)


def _send(files: Sequence[Path], port: int, scratch: Path) -> Iterator[str]:
    """Gives a line for each file that didn't go."""
    node = Destination(name="node", ae_title="SONONODE", host="127.0.0.1", port=port)
    scanner = Settings.model_validate({"dicom": {"ae_title": "DEMO_SCANNER"}})
    for path in files:
        try:
            sendable = _with_file_meta(path, scratch)
            with storing(scanner, node, [sendable]) as store:
                store(sendable)
        except (PeerFault, UnreadableImage) as fault:
            yield f"  {path} wasn't taken. {fault}"


def _with_file_meta(path: Path, scratch: Path) -> Path:
    """Old archives export bare data sets, and a sender must say what class and syntax it sends."""
    header = read_header(path, ["SOPClassUID", "SOPInstanceUID"])
    needed = ("MediaStorageSOPClassUID", "MediaStorageSOPInstanceUID", "TransferSyntaxUID")
    if header.preamble and all(text(header.file_meta, keyword) for keyword in needed):
        return path
    with damage_means("It lacks the UIDs that DICOM needs for sending it."):
        dcmread(path, force=True).save_as(scratch, enforce_file_format=True)
    return scratch


def _audit_line(database: Database) -> str:
    verdict = verify(database.engine, database.trail)
    if verdict.damage:
        raise NodeError(f"The demo's audit trail is damaged. {verdict.damage.message}")
    return f"The audit trail has {verdict.events} events, and verifies."


def _invitation(node: ScratchNode, folder: Path) -> Iterator[str]:
    password = users.new_password()
    users.add_user(node.database, "demo", password, roles=users.Role, full_name="Demo User", actor=local_actor())
    yield f"\nConsole:      http://127.0.0.1:{node.console_port}/  user demo, password {password}"
    yield f"Send to it:   storescu -aec SONONODE 127.0.0.1 {node.port} FILE..."
    yield f"Audit trail:  sononode audit query --config {folder / 'sononode.toml'}"
    yield f"Results:      {folder / 'pacs'}"
    yield "Press Ctrl-C to stop. The folder is then deleted."
