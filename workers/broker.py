"""The Celery app, and the waking of workers through it. A message says only which queue is worth a look."""

import threading
import time

from celery import Celery
from celery.signals import setup_logging

from node.config import Settings
from node.logs import log

TASK = "sononode.work"
_GATHER_SECONDS = 0.02
_RESTS_SECONDS = 2


@setup_logging.connect  # type: ignore[untyped-decorator]
def _keep_own_logging(**_: object) -> None:
    """Celery leaves logging alone if this signal has a receiver."""


def broker_queue(queue: str) -> str:
    return f"sononode.{queue}"


def make_app(settings: Settings) -> Celery:
    app = Celery("sononode", set_as_current=False, fixups=[])
    if settings.broker_url:
        timeouts = {"socket_timeout": 5, "socket_connect_timeout": 5, "socket_keepalive": True}
        app.conf.update(broker_url=settings.broker_url, broker_transport_options=timeouts)
    else:
        folder = settings.data_dir / "broker"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        app.conf.update(
            broker_url="folder://localhost",
            broker_transport="workers.folder_transport:Transport",
            broker_transport_options={"folder": str(folder)},
        )
    app.conf.update(
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        worker_enable_remote_control=False,
        # Messages are acknowledged on receipt: leases in SQL, not redelivery, make up for a worker that dies.
        worker_prefetch_multiplier=0,
    )
    return app


class Waker:
    """A `node.context.Wake`. It publishes from a thread, so a broker that is slow or away holds up no sender."""

    def __init__(self, app: Celery) -> None:
        self._app = app
        self._queues: set[str] = set()
        self._wanted = threading.Event()
        threading.Thread(target=self._publish, daemon=True).start()

    def __call__(self, queue: str) -> None:
        self._queues.add(queue)
        self._wanted.set()

    def _publish(self) -> None:
        failing = False
        while self._wanted.wait():
            self._wanted.clear()
            try:
                while self._queues:
                    queue = self._queues.pop()
                    self._app.send_task(TASK, (queue,), queue=broker_queue(queue), ignore_result=True)
            except Exception:  # each transport has errors of its own
                if not failing:
                    log.warning("The broker is away. Workers will find their work by themselves.", exc_info=True)
                failing = True
            else:
                failing = False
            time.sleep(_RESTS_SECONDS if failing else _GATHER_SECONDS)
