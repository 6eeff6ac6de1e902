import numpy as np
import pytest

from models.findings import KIDNEY, LENGTH, LIVER, LIVER_MASS, LONG_AXIS, RENAL_CYST, Algorithm, Caliper, Finding
from models.tracking import follow

ALGORITHM = Algorithm("scripted", "1.0", "0" * 64, ())


def seen(kind=LIVER_MASS, x=100, width=40, detection=0.9, caliper=LONG_AXIS, **fields):
    """A square finding, as a function of its frame."""
    ring = tuple((x + dx * width / 2, 100 + dy * width / 2) for dx, dy in ((-1, -1), (1, -1), (1, 1), (-1, 1)))
    calipers = (Caliper(caliper, ring[:2], width / 2),) if caliper else ()
    return lambda frame: Finding(kind, frame, (ring,), ALGORITHM, calipers, {"detection": detection}, **fields)


def liver(width=300):
    return seen(LIVER, width=width, caliper=None)


def followed(*frames):
    """The kind and frame of each finding that stands. A frame is one sighting, or a list of them."""
    frames = [each if isinstance(each, list) else [each] for each in frames]
    findings = follow([[sighting(number) for sighting in frame] for number, frame in enumerate(frames, 1)])
    return [(finding.kind, finding.frame) for finding in findings]


def test_all_of_a_stills_findings_stand():
    assert followed([liver(), seen(), seen(x=300)]) == [(LIVER, 1), (LIVER_MASS, 1), (LIVER_MASS, 1)]


@pytest.mark.parametrize(
    ("pattern", "count"),
    [
        ("..x...", 0),
        (".xx...", 0),
        (".xxx..", 1),
        ("x.x.x.", 1),
        ("x..x..x", 0),
        ("xx..xx", 0),
        ("xxx....xxx", 1),
        ("xx", 1),
        ("x.", 0),
    ],
)
def test_a_lesion_must_persist_and_counts_once(pattern, count):
    assert len(followed(*(seen() if mark == "x" else [] for mark in pattern))) == count


def test_flickers_in_different_places_make_no_lesion():
    assert followed(*(seen(x=x) for x in (100, 200, 300, 400, 100, 200))) == []


def test_a_sweep_through_a_moving_lesion_is_measured_at_its_widest():
    widths = (20, 32, 38, 40, 37, 30)
    assert followed(*(seen(x=100 + 12 * step, width=width) for step, width in enumerate(widths))) == [(LIVER_MASS, 4)]


def test_a_quick_sweep_keeps_its_one_central_cut():
    assert followed(seen(width=25), seen(width=40), seen(width=25)) == [(LIVER_MASS, 2)]


def test_an_outline_that_leaks_on_one_frame_is_not_the_measurement():
    assert followed(*(seen(width=width) for width in (38, 39, 62, 40, 38))) == [(LIVER_MASS, 4)]


def test_a_doubted_frame_is_not_the_measurement():
    assert followed(seen(width=38), seen(width=44, detection=0.5), seen(width=40)) == [(LIVER_MASS, 3)]


def test_neighbours_stay_two_lesions_each_on_its_own_best_frame():
    frames = [[seen(x=100, width=one), seen(x=135, width=other)] for one, other in ((34, 26), (31, 28), (30, 30))]
    assert followed(*frames) == [(LIVER_MASS, 1), (LIVER_MASS, 3)]


def test_panes_and_kinds_lend_each_other_no_frames():
    assert followed(seen(), seen(region=1), seen(RENAL_CYST), seen()) == []


def test_an_organ_glimpsed_is_not_reported():
    assert followed([], liver(), liver(), [], []) == []


def test_the_liver_is_reported_where_its_lesion_is():
    frames = [[liver(), seen(width=width)] for width in (30, 34, 31)]
    assert followed(liver(350), *frames) == [(LIVER, 3), (LIVER_MASS, 3)]


def test_the_liver_is_not_reported_from_a_frame_with_a_lesion_that_fell():
    assert followed(liver(), [liver(350), seen()], liver(320)) == [(LIVER, 3)]


def test_a_kidney_is_reported_where_its_length_is_greatest():
    frames = [seen(KIDNEY, width=width, caliper=LENGTH) for width in (190, 205, 200)]
    assert followed(seen(KIDNEY, width=260, caliper=None), *frames) == [(KIDNEY, 3)]


def test_two_kidneys_side_by_side_in_one_pane_are_both_kept():
    frames = [
        [seen(KIDNEY, x=150, width=one, caliper=LENGTH), seen(KIDNEY, x=450, width=other, caliper=LENGTH)]
        for one, other in ((200, 170), (190, 175), (195, 180))
    ]
    assert followed(*frames, frames[1][1]) == [(KIDNEY, 1), (KIDNEY, 3)]


def test_a_suspicious_mass_is_not_taken_for_the_return_of_an_indeterminate_one():
    first, second = seen(assessment="indeterminate"), seen(width=36, assessment="suspicious")
    assert followed(*[first] * 3, [], [], *[second] * 3) == [(LIVER_MASS, 1), (LIVER_MASS, 6)]


@pytest.mark.parametrize("seed", range(10))
def test_a_jittering_lesion_among_flickers_is_the_one_finding(seed):
    rng = np.random.default_rng(seed)
    frames = [[seen(x=100 + rng.normal(0, 4), width=rng.uniform(36, 44))] for _ in range(32)]
    for frame in frames[::4]:
        frame.insert(rng.integers(2), seen(RENAL_CYST if seed % 2 else LIVER_MASS, x=rng.uniform(200, 400)))
    assert [kind for kind, _ in followed(*frames)] == [LIVER_MASS]
