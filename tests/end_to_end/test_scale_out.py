from contextlib import ExitStack

from db.tables import Image
from tests.support.node import Record, Serving, new_study, send, until_idle, write_config
from tests.support.servers import Redis, free_port


def test_two_listeners_and_separate_workers_make_one_report(tmp_path, postgres, pacs):
    images, other_port = new_study(6), free_port()
    with ExitStack() as stack:
        redis = stack.enter_context(Redis(tmp_path / "redis"))
        shared = {"database_url": postgres.new_database(), "broker_url": redis.url, "study": {"quiet_seconds": 3600}}
        node = Record(write_config(tmp_path, destinations=[pacs.destination()], **shared))
        for serving in (
            Serving(node.config, "listen", name="first"),
            Serving(node.config, "listen", name="second", env={"SONONODE_DICOM_PORT": str(other_port)}),
            Serving(node.config, "worker", "--duty", "analyse", name="gpu", env={"SONONODE_WORKERS_ANALYSERS": "2"}),
            Serving(node.config, "worker", "--duty", "report", "--duty", "deliver", name="rest"),
        ):
            stack.enter_context(serving)
        assert node.send(*images[:4]) == send(other_port, *images[2:]) == [0] * 4
        node.hurry()
        until_idle(node)
    assert node.states(Image) == ["analysed"] * 6 and len(node.events("image.analyse")) == 6
    assert node.states() == ["delivered"] and len(pacs.of("SR")) == 1 and node.damage() is None
