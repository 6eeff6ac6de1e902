from dataclasses import replace

from models.findings import LIVER, LIVER_MASS, LONG_AXIS, SHORT_AXIS, Algorithm, Caliper, Finding
from ops.bench.models import agree

ORGAN = Finding(LIVER, 1, (), Algorithm("frame", "0", "", ()))


def mass(long, short, assessment="suspicious"):
    calipers = tuple(Caliper(name, ((0, 0), (1, 1)), mm) for name, mm in ((LONG_AXIS, long), (SHORT_AXIS, short)))
    return replace(ORGAN, kind=LIVER_MASS, calipers=calipers, assessment=assessment)


def test_frames_agree_only_if_all_that_is_reported_does():
    reference = [ORGAN, mass(30, 20), mass(12, 10)]
    assert agree([mass(12, 10), ORGAN, mass(30.2, 19.9)], reference)
    for other in (mass(30.4, 20), mass(30, 20.3), mass(30, 20, "indeterminate"), replace(mass(30, 20), calipers=())):
        assert not agree([ORGAN, other, mass(12, 10)], reference)
    assert not agree(reference[:2], reference)
