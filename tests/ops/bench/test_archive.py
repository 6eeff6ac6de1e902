from contextlib import closing

from db.database import Database
from db.tables import Study
from ops.bench.archive import IMAGES, fill_studies


def test_each_of_the_other_studies_has_images_and_a_delivered_sr(tmp_path):
    with closing(Database(tmp_path)) as database:
        fill_studies(database, 30)
        with database.read() as session:
            studies = session.query(Study).all()
            assert len({study.study_uid for study in studies}) == 30
            assert {(len(study.images), study.deliveries[0].kind) for study in studies} == {(IMAGES, "sr")}
