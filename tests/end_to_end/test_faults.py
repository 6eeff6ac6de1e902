"""Studies flow while processes and servers are killed. SONONODE_TEST_STUDIES and SONONODE_TEST_FAULTS set the size."""

import os
import random
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from db.tables import Image, Report, Result
from tests.support.node import Record, Serving, new_study, until_idle, write_config
from tests.support.servers import Orthanc, wait_for

STUDIES = int(os.environ.get("SONONODE_TEST_STUDIES", 20))
FAULTS = int(os.environ.get("SONONODE_TEST_FAULTS", 9))
SEED = int(os.environ.get("SONONODE_TEST_SEED", 7))
SETTINGS = {
    "study": {"quiet_seconds": 0.5},
    "workers": {"lease_seconds": 3, "analysers": 2, "max_attempts": 10},
    "delivery": {"first_retry_seconds": 0.25, "longest_retry_seconds": 2},
}


def send_until_acknowledged(node, images):
    """As a scanner does. An image that was acknowledged is never sent again, so its loss would show."""
    deadline = time.monotonic() + 300
    for image in images:
        while True:
            with suppress(RuntimeError):
                if node.send(image) == [0]:
                    break
            assert time.monotonic() < deadline, "the listener never came back"
            time.sleep(0.2)
    return images[0].StudyInstanceUID, {image.SOPInstanceUID for image in images}


def faults(serving, pacs, servers, rng):
    def kill(part):
        with suppress(ProcessLookupError):
            os.kill(serving.pid(part), signal.SIGKILL)

    def restart(server, how):
        server.stop(how)
        time.sleep(rng.uniform(0, 1.5))
        server.start()

    kinds = [lambda part=part: kill(part) for part in ("listen", "analyse", "report", "deliver")]
    kinds.append(lambda: restart(pacs, signal.SIGKILL))
    if servers:
        kinds.append(servers["redis"].flush)
        kinds.append(lambda: restart(servers["redis"], signal.SIGKILL))
        kinds.append(lambda: restart(servers["postgres"], signal.SIGQUIT))  # with no checkpoint, as in a crash
    while True:
        yield from rng.sample(kinds, len(kinds))


def test_no_study_is_lost(tmp_path, backend):
    rng, sent = random.Random(SEED), {}
    with Orthanc(tmp_path / "orthanc") as pacs:
        node = Record(
            write_config(tmp_path / "node", destinations=[pacs.destination()], **SETTINGS, **backend.settings)
        )
        with Serving(node.config) as serving, ThreadPoolExecutor(3) as scanners:
            strike = faults(serving, pacs, backend.servers, rng)
            for turn in range(FAULTS):
                numbers = range(STUDIES * turn // FAULTS, STUDIES * (turn + 1) // FAULTS)
                studies = [new_study(rng.randint(1, 3), PatientID=f"P{number}") for number in numbers]
                sending = [scanners.submit(send_until_acknowledged, node, images) for images in studies]
                time.sleep(rng.uniform(0.02, 0.6))
                next(strike)()
                sent |= dict(each.result() for each in sending)
            until_idle(node, 180 + STUDIES)
            wait_for(lambda: not node.stray_files(), "stray files to be tidied")
        held = pacs.datasets()

    assert len(sent) == STUDIES and Counter(node.states()) == {"delivered": STUDIES}
    assert Counter(node.states(Image)) == {"analysed": sum(map(len, sent.values()))}
    assert {event.instance_uid for event in node.events("object.receive", outcome="success")} == set().union(
        *sent.values()
    )

    by_uid = {dataset.SOPInstanceUID: dataset for dataset in held}
    latest = {report.study_id: report.id for report in node.rows(Report)}.values()
    results = node.rows(Result)
    assert {row.sop_instance_uid for row in results if row.report_id in latest} <= by_uid.keys()
    assert by_uid.keys() <= {row.sop_instance_uid for row in results}
    reported = {}
    for sr in (by_uid[row.sop_instance_uid] for row in results if row.kind == "sr" and row.report_id in latest):
        cited = sr.CurrentRequestedProcedureEvidenceSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence
        reported[sr.StudyInstanceUID] = {item.ReferencedSOPInstanceUID for item in cited}
    assert reported == sent
    versions = Counter((d.StudyInstanceUID, d.SeriesNumber, d.SeriesDescription, d.InstanceNumber) for d in held)
    assert max(versions.values()) == 1, "a version exists under two sets of UIDs"
    assert {event.instance_uid for event in node.events("result.create")} >= by_uid.keys()
    assert node.damage() is None and "Quillfeather" not in serving.log.read_text()
    deaths = len(node.events("node.stop", outcome="failure"))
    assert deaths
    print(
        f"{STUDIES} studies, {len(node.rows(Image))} images, {len(held)} results, {FAULTS} faults, {deaths} parts died"
    )
