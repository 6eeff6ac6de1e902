"""Results through the database, and the studies that a correction reopens."""

from dataclasses import replace
from datetime import UTC, datetime

import hl7

from db.tables import Image
from node.context import Person
from node.images.header import read_header
from node.labs.oru import read_results
from node.labs.store import keep, matcher
from node.sources import as_stored, result_of
from tests.support.labs import obx, oru
from tests.support.node import new_study

TODAY = f"{datetime.now(UTC):%Y%m%d}"


def test_a_study_is_analysed_again_only_when_a_value_that_it_used_falls(start_node, pacs, database_url):
    inline = start_node(database_url=database_url, destinations=[pacs.destination()])
    node = inline.node

    def receive(*observations, taken=f"{TODAY}0005", **fields):
        message = hl7.parse(oru(*observations, taken=taken, **fields))
        keep(node, read_results(message, node.settings.labs).labs, Person("lab", "127.0.0.1"), "a test")
        return len(inline.events("study.reprocess"))

    receive(obx(value="412.5"))
    inline.process(*new_study(PatientID="P1", PatientBirthDate="19600102", StudyDate=TODAY))
    with node.write() as session:
        image = session.get(Image, inline.rows(Image)[0].id)
        used = matcher(node).factors(read_header(node.folder / image.path))
        image.result = as_stored(replace(result_of(image), factors=used))
    assert [(one.value, one.taken.replace("-", "")) for one in used if one.taken] == [(412.5, TODAY)]

    assert receive(obx(value="412.5")) == 0
    assert receive(obx(value="9"), taken=f"{TODAY}2355", order="O2") == 0
    assert receive(obx(status="W"), patient="P1^^^ELSEWHERE^MR") == 0
    assert receive(obx(status="W")) == 1
