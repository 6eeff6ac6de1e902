"""Memory is flat. SONONODE_TEST_IMAGES sets how many images pass, after those that warm the node up."""

import os

import psutil

from db.tables import Study
from tests.support.dicom import save
from tests.support.node import Record, Serving, new_study, storescu, until_idle, write_config
from tests.support.servers import Orthanc

IMAGES = int(os.environ.get("SONONODE_TEST_IMAGES", 200))
A_STUDY = 20
WARM_UP = 3 * A_STUDY + IMAGES // 20
GROWTH_MB = 10


def test_no_part_grows(tmp_path):
    def feed(count):
        for _ in range(count // A_STUDY):
            images = new_study(A_STUDY)
            for image in images[2:]:  # as in a real study, most show neither organ
                image.PixelData = bytes(len(image.PixelData))
            assert (
                storescu(node.port, "-R", *(save(i, tmp_path / f"{n}.dcm") for n, i in enumerate(images))).returncode
                == 0
            )
        until_idle(node, 180 + count // 10)
        return {name: (part.memory_info().rss / 1e6, part.num_fds()) for name, part in parts.items()}

    with Orthanc(tmp_path / "orthanc") as pacs:
        node = Record(write_config(tmp_path / "node", destinations=[pacs.destination()], study={"quiet_seconds": 1}))
        with Serving(node.config) as serving:
            parts = {name: psutil.Process(serving.pid(name)) for name in ("listen", "analyse", "report", "deliver")}
            before, after = feed(WARM_UP), feed(IMAGES)
    print(*(f"{name}: {before[name][0]:.1f} to {after[name][0]:.1f} MB" for name in parts), sep="\n")
    assert set(node.states(Study)) == {"delivered"}
    for name in parts:
        assert after[name][0] - before[name][0] < GROWTH_MB and after[name][1] - before[name][1] < 10, name
