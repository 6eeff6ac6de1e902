"""The broker alone, with no sweeper to make up for it."""

import threading

import pytest

from node.config import Settings
from tests.support.servers import Redis, wait_for
from workers import worker
from workers.broker import Waker, make_app


class Counting:
    def __init__(self, queue):
        self.queue, self.drains = queue, 0

    def drain(self):
        self.drains += 1


@pytest.mark.parametrize("queues", [["analyse"], ["deliver:pacs", "deliver:Röntgen 2"]])
@pytest.mark.parametrize("transport", ["folder", "redis"])
def test_a_wake_reaches_the_task_of_its_queue(tmp_path, request, transport, queues):
    url = None
    if transport == "redis":
        redis = Redis(tmp_path / "redis").start()
        request.addfinalizer(redis.stop)
        url = redis.url
    app, runners = make_app(Settings(data_dir=tmp_path, broker_url=url)), [Counting(queue) for queue in queues]
    consumer = worker.make_consumer(app, runners)
    thread = threading.Thread(target=consumer.start, daemon=True)
    thread.start()
    try:
        wake = Waker(app)
        for count in (1, 2, 3):
            wake(queues[-1])
            wait_for(lambda count=count: runners[-1].drains == count)
        assert [runner.drains for runner in runners[:-1]] == [0] * (len(queues) - 1)
    finally:
        from celery.worker import state

        state.should_terminate = 0
        thread.join(60)
        state.should_terminate = None


def test_wakes_dont_pile_up_while_workers_are_away(tmp_path):
    app = make_app(Settings(data_dir=tmp_path))
    for _ in range(5):
        app.send_task("sononode.work", ("analyse",), queue="sononode.analyse", ignore_result=True)
    assert [path.name for path in (tmp_path / "broker").iterdir()] == ["sononode.analyse"]
