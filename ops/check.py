"""The checks of `sononode check`. Each says what it found, or raises an error that says what to fix."""

import errno
import os
import socket
import stat
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import numpy as np
from sqlalchemy import select

from db import jobs
from db.audit.actors import local_actor
from db.audit.settings import SyslogSettings
from db.audit.verify import check_checkpoints
from db.errors import RecordError
from db.tables import Part
from models.errors import ModelError
from models.pane import Pane
from models.phantom import liver_phantom
from node import health, tls
from node.changes import without_login
from node.config import Settings
from node.config.peers import Destination
from node.context import Node, Person, open_database
from node.delivery.peers import echo
from node.errors import NodeError
from node.listener.server import open_port
from node.storage import GIGABYTE, DataFolder
from node.syslog.sender import probe
from ops.parts import LABS
from workers import worker
from workers.broker import make_app


@dataclass(frozen=True)
class Outcome:
    name: str
    passed: bool
    message: str


def run_checks(settings: Settings) -> Iterator[Outcome]:
    folder = settings.data_dir
    if os.geteuid() == 0 and folder.exists() and (owner := folder.stat().st_uid):
        # The day's folder for images would be root's, and the listener would refuse everything.
        raise NodeError(f"{folder} isn't root's: run this as the node's user, with `sudo -u '#{owner}'`.")
    yield _try("disk", partial(_disk, settings))
    yield (database := _try("database", partial(_database, settings)))
    yield _try("broker", partial(_broker, settings))
    yield _try("models", partial(_models, settings))
    if syslog := settings.audit.syslog:
        yield _try("syslog", partial(_syslog, syslog))
    if not database.passed:  # an echo is audited
        yield from (Outcome(each.name, False, "Not tried: mend the database first.") for each in settings.destinations)
        return
    with closing(open_database(settings)) as opened:
        node = Node(settings, opened)
        yield _try("audit trail", partial(_trail, node))
        yield _try("listener", partial(_listener, node))
        if settings.labs.port:
            yield _try("labs", partial(_labs, node, settings.labs.port))
        for destination in settings.destinations:
            yield _try(destination.name, partial(_destination, node, destination))
    if not settings.destinations:
        yield Outcome("destinations", True, "None: results stay in the data folder until you add [[destinations]].")


def _try(name: str, check: Callable[[], str]) -> Outcome:
    try:
        return Outcome(name, True, check())
    except (ModelError, NodeError, RecordError) as error:
        return Outcome(name, False, str(error))
    except OSError as error:
        return Outcome(name, False, f"{error.filename or 'It'} can't be used ({tls.explain(error)}): check data_dir.")


def _disk(settings: Settings) -> str:
    folder = DataFolder(settings.data_dir, settings.storage.min_free_gb)
    free = f"{folder.root} has {folder.free_bytes() / GIGABYTE:.1f} GB free"
    if not folder.has_room():
        raise NodeError(f"{free}, so images would be refused: make room, or lower storage.min_free_gb.")
    file = folder.create("images")
    try:
        file.append(memoryview(b"check"))
        file.sync()
    finally:
        file.discard()
    if folder.root.stat().st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        raise NodeError(f"Other users can write to {folder.root}: run `chmod 700` on it.")
    return f"{free}."


def _database(settings: Settings) -> str:
    with closing(open_database(settings)) as database, database.write():
        return f"{without_login(str(database.engine.url))} is at the current schema."


def _trail(node: Node) -> str:
    with node.database.engine.connect() as connection:
        anchoring = check_checkpoints(connection, node.database.trail)
    if anchoring.damage:
        raise NodeError(anchoring.damage.message)
    return anchoring.warning or "It agrees with its checkpoints. `sononode audit verify` checks every event."


def _syslog(syslog: SyslogSettings) -> str:
    probe(syslog)
    return f"{syslog.address} accepts a connection."


def _broker(settings: Settings) -> str:
    where = without_login(settings.broker_url) if settings.broker_url else "The built-in broker"
    with make_app(settings).connection_for_write() as connection:
        try:
            connection.connect()
        except Exception as error:  # each transport has errors of its own
            raise NodeError(f"{where} can't be used ({str(error).rstrip('.')}): check Redis and broker_url.") from error
    return f"{where} answers."


def _models(settings: Settings) -> str:
    models, phantom = worker.load_models(settings), liver_phantom(0)
    scale = (phantom.mm_per_pixel, phantom.mm_per_pixel)
    if not models.analyse([Pane(np.ascontiguousarray(phantom.pixels), scale)])[0]:
        raise NodeError("The models load, but find nothing on a phantom of a liver: reinstall sononode.")
    return f"{', '.join(f'{model.name} {model.version}' for model in models.algorithms)} load and run."


def _listener(node: Node) -> str:
    dicom, ports = node.settings.dicom, {}
    if dicom.tls:
        tls.server_context(dicom.tls)
        ports["dicom.tls.port"] = dicom.tls.port
    if not (dicom.tls and dicom.tls.only):
        ports["dicom.port"] = dicom.port
    where = f"{dicom.ae_title} at {dicom.host}:{' and '.join(map(str, ports.values()))}"
    with node.database.read() as session:
        running = health.running(session)[health.LISTEN]
    for key, port in ports.items():
        try:
            open_port(dicom.host, port, key).close()
        except NodeError as error:
            if running and getattr(error.__cause__, "errno", None) == errno.EADDRINUSE:
                return f"{where} is running."
            raise
    for sender in node.settings.senders:
        _require_address(sender.host, f"sender {sender.ae_title}")
    callers = f"{len(node.settings.senders)} listed senders" if node.settings.senders else "this machine alone"
    return f"{where} can start, and will accept {callers}."


def _labs(node: Node, port: int) -> str:
    labs = node.settings.labs
    for host in labs.senders:
        _require_address(host, "an entry of labs.senders")
    with node.database.read() as session:
        if session.scalar(select(Part).where(Part.duty == LABS, Part.seen_at >= jobs.after(-health.SILENT_SECONDS))):
            return "The HL7 listener is running."
    open_port(labs.host, port, "labs.port").close()
    return f"The HL7 listener can start at {labs.host}:{port}."


def _require_address(host: str, owner: str) -> None:
    try:
        socket.getaddrinfo(host.partition("/")[0], None)
    except (OSError, UnicodeError):
        raise NodeError(f"The host of {owner}, {host}, has no address: correct it, or give its IP address.") from None


def _destination(node: Node, destination: Destination) -> str:
    if reason := echo(node, destination, Person(local_actor())):
        keys = (
            "url and login"
            if destination.url
            else f"host, port and ae_title, and that it knows {node.settings.dicom.ae_title}"
        )
        raise NodeError(f"{reason} Check its {keys}.")
    return f"{destination.address} answers."
