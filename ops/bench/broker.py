"""How long a wake-up takes through each transport that needs no server."""

import random
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from queue import SimpleQueue
from statistics import median

from kombu.connection import Connection

from ops.bench.rows import Row
from ops.bench.run import Bench


def measure(bench: Bench, folder: Path) -> Iterator[Row]:
    for name, connection in transports(folder):
        yield Row(f"A wake-up through {name}", median(latencies(connection, bench.size(20, 1))))


def transports(folder: Path) -> Iterator[tuple[str, Connection]]:
    """Kombu's own are as Celery sets them up, but for the last, which polls as often as the node's."""
    files = dict.fromkeys(("data_folder_in", "data_folder_out", "control_folder"), str(folder))
    own = "workers.folder_transport:Transport"
    yield "sononode's folder", Connection("localhost", transport=own, transport_options={"folder": str(folder)})
    yield "Kombu's SQLite", Connection(f"sqla+sqlite:///{folder}/broker.db")
    yield "Kombu's filesystem", Connection("filesystem://localhost", transport_options=files)
    quick = {**files, "polling_interval": 0.01}
    yield "Kombu's filesystem, polled each 10 ms", Connection("filesystem://localhost", transport_options=quick)


def latencies(connection: Connection, messages: int) -> list[float]:
    """Of the messages that came through: one that is read while half written is lost."""
    taken: SimpleQueue[float] = SimpleQueue()
    rng, inbox, outbox = random.Random(0), connection.SimpleBuffer("bench"), connection.clone().SimpleBuffer("bench")

    def consume() -> None:
        while True:
            try:
                sent = inbox.get().payload
            except ValueError:
                continue
            if sent == 0:
                return
            taken.put(time.monotonic() - sent)

    consumer = threading.Thread(target=consume, daemon=True)
    consumer.start()
    for _ in range(messages):
        outbox.put(time.monotonic())
        time.sleep(rng.uniform(0.1, 0.5))
    outbox.put(0)
    consumer.join(5)
    return [taken.get() for _ in range(taken.qsize())]
