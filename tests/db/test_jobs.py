import pytest

from db import jobs
from db.tables import Job


def claim(database, lease=60):
    with database.write() as session:
        return jobs.claim(session, "q", lease)


def test_the_most_urgent_job_that_is_due_goes_first_and_to_one_worker(database):
    with database.write() as session:
        for subject, priority, at in ((1, 0, None), (2, 9, jobs.after(3600)), (3, 5, None), (4, 0, None)):
            jobs.add(session, "q", subject, priority, at)
    assert [claim(database).subject for _ in range(3)] == [3, 1, 4]
    assert claim(database) is None


def test_a_lapsed_lease_passes_on_and_its_holder_cant_finish(database):
    with database.write() as session:
        jobs.add(session, "q", 1, 0)
    dead, heir = claim(database, lease=-1), claim(database)
    assert (dead.attempts, heir.attempts) == (1, 2)
    with pytest.raises(jobs.LeaseLost), database.write() as session:
        jobs.finish(session, dead)
    with database.write() as session:
        jobs.finish(session, heir)
        assert session.get(Job, heir.id) is None


def test_a_job_that_is_scheduled_while_it_runs_runs_again(database):
    with database.write() as session:
        jobs.add(session, "q", 1, 0)
    held = claim(database)
    with database.write() as session:
        jobs.schedule(session, "q", 1, 0)
    assert claim(database) is None
    with database.write() as session:
        jobs.finish(session, held)
    assert claim(database).attempts == 1
