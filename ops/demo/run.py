"""The demo's steps. The node is `sononode serve` itself, in a process of its own."""

import json
import logging
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from pydicom import dcmread

from db import jobs, users
from db.audit.actors import local_actor
from db.audit.verify import verify
from db.database import Database
from node.config import Settings
from node.config.load import PREFIX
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
from ops.supervisor import catch_signals

_CONFIGURATION = """\
data_dir = "data"
dicom.port = {dicom}
console.port = {console}
study.quiet_seconds = 1
storage.min_free_gb = 0.1
destinations = [{{ name = "pacs", ae_title = "{title}", host = "127.0.0.1", port = {pacs} }}]
"""


def run_demo(own: Settings, source: Path | None, *, keep: bool) -> None:
    files = find_inputs([source]).files if source else []
    logging.getLogger("pynetdicom").setLevel(logging.CRITICAL)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sononode-demo-")))
        ports = {"pacs": stack.enter_context(pacs.small_pacs(folder / "pacs")), **_free_ports("dicom", "console")}
        (folder / "sononode.toml").write_text(_CONFIGURATION.format(title=pacs.AE_TITLE, **ports))
        _say([f"Starting a node on 127.0.0.1:{ports['dicom']} and a PACS on 127.0.0.1:{ports['pacs']}."])
        wait = stack.enter_context(_node(folder, own))
        truths: list[Truth] = []
        if not source:
            files, truths = write_phantom_study(folder / "phantom")
        wait(lambda: "Ready:" in (folder / "node.log").read_text())
        _say([f"Sending {len(files)} {'files' if source else 'simulated images: a liver and a kidney'}."])
        _say(_send(files, ports["dicom"], folder / "copy.dcm"))
        database = stack.enter_context(closing(Database(folder / "data")))
        wait(lambda: _is_idle(database))
        objects = outcome.received(folder / "pacs")
        pairs = outcome.compare(truths, objects)
        _say([*outcome.describe(objects, database), *(outcome.table(pairs) if pairs else ()), _audit_line(database)])
        if pairs and not any(found for _, found in pairs):
            raise NodeError("No measurement of the phantoms came back: run `sononode check`.")
        if keep:
            _say(_invitation(database, folder, ports))
            wait(bool, interruptible=True)


def _say(lines: Iterable[str]) -> None:
    for line in lines:
        print(*map(printable, line.split("\n")), sep="\n", flush=True)


def _free_ports(*names: str) -> dict[str, int]:
    with ExitStack() as held:
        return {name: held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for name in names}


class _Waiter:
    """Waits for conditions, for as long as the node runs and nobody asks the demo to stop."""

    def __init__(self, node: subprocess.Popen[bytes], log: Path) -> None:
        self._node, self._log, self._signalled = node, log, catch_signals()

    def __call__(self, condition: Callable[[], bool], *, interruptible: bool = False) -> None:
        while not condition():
            if self._signalled and interruptible:
                return
            if self._signalled:
                raise NodeError("The demo was interrupted.")
            if self._node.poll() is not None:
                last = "".join(self._log.read_text().splitlines()[-1:]).removeprefix("Error: ")
                raise NodeError(f"The demo's node has stopped. {last}")
            time.sleep(0.1)


@contextmanager
def _node(folder: Path, own: Settings) -> Iterator[_Waiter]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith(PREFIX)}
    for section, values in own.model_dump(mode="json", include={"models", "results", "limits"}).items():
        for key, value in values.items():
            if value is not None:
                environment[f"{PREFIX}{section}_{key}".upper()] = value if isinstance(value, str) else json.dumps(value)
    with (folder / "node.log").open("wb") as log:
        command = [sys.executable, "-m", "ops.cli", "serve"]
        node = subprocess.Popen(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stderr=log)
    try:
        yield _Waiter(node, folder / "node.log")
    finally:
        node.terminate()
        node.wait()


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


def _is_idle(database: Database) -> bool:
    with database.read() as session:
        return not jobs.backlogs(session)


def _audit_line(database: Database) -> str:
    verdict = verify(database.engine, database.trail)
    if verdict.damage:
        raise NodeError(f"The demo's audit trail is damaged. {verdict.damage.message}")
    return f"The audit trail has {verdict.events} events, and verifies."


def _invitation(database: Database, folder: Path, ports: dict[str, int]) -> Iterator[str]:
    password = users.new_password()
    users.add_user(database, "demo", password, roles=users.Role, full_name="Demo User", actor=local_actor())
    yield f"\nConsole:      http://127.0.0.1:{ports['console']}/  user demo, password {password}"
    yield f"Send to it:   storescu -aec SONONODE 127.0.0.1 {ports['dicom']} FILE..."
    yield f"Audit trail:  sononode audit query --config {folder / 'sononode.toml'}"
    yield f"Results:      {folder / 'pacs'}"
    yield "Press Ctrl-C to stop. The folder is then deleted."
