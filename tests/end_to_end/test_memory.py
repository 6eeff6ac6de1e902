"""Memory is flat. SONONODE_TEST_IMAGES sets how many images pass, after those that warm the node up."""

import os

import numpy as np
import psutil

from db.tables import Study
from tests.support.dicom import save
from tests.support.node import Record, Serving, new_study, storescu, until_idle, write_config
from tests.support.servers import Orthanc

IMAGES = int(os.environ.get("SONONODE_TEST_IMAGES", 200))
A_STUDY = 20
WARM_UP = 3 * A_STUDY + IMAGES // 20
STAGES = 10
GROWTH_MB = 10


def own_megabytes(process):
    """Less the pages of files, such as libraries, which the kernel brings in and drops as it likes."""
    memory = process.memory_info()
    return (memory.rss - memory.shared) / 1e6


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
        return {name: (own_megabytes(part), part.num_fds()) for name, part in parts.items()}

    with Orthanc(tmp_path / "orthanc") as pacs:
        node = Record(write_config(tmp_path / "node", destinations=[pacs.destination()], study={"quiet_seconds": 1}))
        with Serving(node.config) as serving:
            parts = {name: psutil.Process(serving.pid(name)) for name in ("listen", "analyse", "report", "deliver")}
            feed(WARM_UP)
            readings = [feed(IMAGES // STAGES) for _ in range(STAGES)]
    for name in parts:
        print(f"{name}, MB:", *(f"{reading[name][0]:.1f}" for reading in readings))
    assert set(node.states(Study)) == {"delivered"}
    for name in parts:
        megabytes, files = np.ptp(np.median(np.split(np.array([one[name] for one in readings]), 2), axis=1), axis=0)
        assert megabytes < GROWTH_MB and files < 10, name
