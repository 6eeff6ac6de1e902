"""A throwaway node on loopback, for the demo and the benchmarks. It is the real command, in a process of its own."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from db import jobs
from db.database import Database
from node.config import Settings
from node.config.load import DEFAULT_FILE, PREFIX
from node.errors import NodeError

COMMAND = (sys.executable, "-m", "ops.cli")


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def environment(own: Settings) -> dict[str, str]:
    """Of the user's configuration it keeps the models, results and limits alone, so a real node is never touched."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith(PREFIX)}
    for section, values in own.model_dump(mode="json", include={"models", "results", "limits"}).items():
        for key, value in values.items():
            if value is not None:
                variables[f"{PREFIX}{section}_{key}".upper()] = value if isinstance(value, str) else json.dumps(value)
    return variables


@dataclass
class ScratchNode:
    process: subprocess.Popen[bytes]
    log: Path
    port: int
    console_port: int
    database: Database

    def is_ready(self) -> bool:
        return "Ready:" in self.log.read_text()

    def is_idle(self) -> bool:
        with self.database.read() as session:
            return not jobs.backlogs(session)

    def wait(self, condition: Callable[[], bool]) -> None:
        """For as long as the node runs."""
        while not condition():
            if self.process.poll() is not None:
                last = "".join(self.log.read_text().splitlines()[-1:]).removeprefix("Error: ")
                raise NodeError(f"The node has stopped. {last}")
            time.sleep(0.1)


@contextmanager
def scratch_node(
    folder: Path, variables: dict[str, str], configuration: str = "", words: Sequence[str] = ("serve",)
) -> Iterator[ScratchNode]:
    """Starts the command that `words` name, on free ports, with its data in `folder`/data. It doesn't wait for it."""
    port, console_port = free_ports(2)
    own = f"dicom.port = {port}\nconsole.port = {console_port}\nstorage.min_free_gb = 0.1\n"
    with closing(Database(folder / "data")) as database, (folder / "node.log").open("wb") as log:
        (folder / DEFAULT_FILE).write_text(own + configuration)
        process = subprocess.Popen([*COMMAND, *words], cwd=folder, env=variables, stdin=subprocess.DEVNULL, stderr=log)
        try:
            yield ScratchNode(process, Path(log.name), port, console_port, database)
        finally:
            process.terminate()
            process.wait()


def destination(ae_title: str, port: int) -> str:
    """The line of configuration for a PACS on loopback."""
    return f'destinations = [{{ name = "pacs", ae_title = "{ae_title}", host = "127.0.0.1", port = {port} }}]\n'
