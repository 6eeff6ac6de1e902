"""The outside programs that send, receive and serve as baselines: DCMTK's `storescu` and `storescp`, and Orthanc."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from node.errors import NodeError
from ops.scratch import free_ports

LOOPBACK = Path(__file__).with_name("loopback.c")
_NO_DELAY = {"TCP_NODELAY": "1"}  # DCMTK reads it, also inside Orthanc


class Absent(NodeError):
    """A program isn't installed."""


def find_program(name: str, package: str) -> str:
    """The environment's own scripts are passed over: pynetdicom names some as DCMTK does."""
    folders = [*os.get_exec_path(), "/usr/sbin", *sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")))]
    own = Path(sys.prefix, "bin")
    path = shutil.which(name, path=os.pathsep.join(folder for folder in folders if Path(folder) != own))
    if path is None:
        raise Absent(f"{name} is absent: install Debian's {package}")
    return path


def preloading(source: Path, folder: Path) -> dict[str, str]:
    """An environment in which programs load that C file first."""
    folder.mkdir(parents=True, exist_ok=True)
    library = (folder / f"{source.stem}.so").absolute()
    subprocess.run([find_program("cc", "gcc"), "-shared", "-fPIC", "-o", library, source], check=True)
    return os.environ | {"LD_PRELOAD": str(library)}


def storescu(port: int, files: Sequence[Path], calling: str = "BENCH") -> None:
    """On one association."""
    command = [find_program("storescu", "dcmtk"), "-R", "-aet", calling, "-aec", "SONONODE", "127.0.0.1", str(port)]
    sent = subprocess.run([*command, *files], env=os.environ | _NO_DELAY, capture_output=True, text=True)
    if sent.returncode:
        raise NodeError(f"storescu failed: {sent.stderr.strip()}")


@contextmanager
def storescp(folder: Path) -> Iterator[int]:
    """A PACS that costs the cores under test next to nothing: it writes what comes, unparsed. Gives its port."""
    (port,) = free_ports(1)
    with _serving([find_program("storescp", "dcmtk"), "--bit-preserving", "-pdu", "131072", str(port)], folder, port):
        yield port


@contextmanager
def orthanc(folder: Path) -> Iterator[int]:
    """With its defaults, which sync each file to `folder`/OrthancStorage. Gives its DICOM port."""
    (port,), program = free_ports(1), find_program("Orthanc", "orthanc")
    folder.mkdir()
    (folder / "orthanc.json").write_text(json.dumps({"DicomPort": port, "HttpServerEnabled": False}))
    with _serving([program, "orthanc.json"], folder, port):
        yield port


@contextmanager
def _serving(command: Sequence[str], folder: Path, port: int) -> Iterator[None]:
    variables, quiet = preloading(LOOPBACK, folder) | _NO_DELAY, subprocess.DEVNULL
    with subprocess.Popen(command, cwd=folder, env=variables, stdin=quiet, stdout=quiet, stderr=quiet) as process:
        try:
            while not is_listening(port):
                if process.poll() is not None:
                    raise NodeError(f"{command[0]} stopped as it started, with status {process.returncode}.")
                time.sleep(0.05)
            yield
        finally:
            process.terminate()
            process.wait()  # on Ctrl-C, leaving the block would not


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
