import numpy as np
import pytest

from models.findings import RENAL_CYST
from models.masks import fill
from tests.support.findings import child, kidney, lesion, liver, oval, seg_masks, speckle


def described(results):
    return [(seg.SeriesNumber, seg.SeriesDescription, seg.NumberOfFrames) for seg in results.segs]


@pytest.mark.parametrize(
    ("shape", "encoding"), [((240, 320), "BINARY"), ((241, 323), "FRACTIONAL"), ((242, 324), "FRACTIONAL")]
)
def test_masks_read_back_on_their_own_images(study, shape, encoding):
    large, small = lesion(x=100, width=80), lesion(x=220, y=90, width=31, height=17)
    first, second = (study.add(liver(), found, shape=shape).result.sop_instance_uid for found in (small, large))
    seg, _ = study.results().segs

    masks = seg_masks(seg)
    assert masks.keys() == {("AI L1 suspicious 0.87", second, None), ("AI L2 suspicious 0.87", first, None)}
    assert all(map(np.array_equal, masks.values(), (fill(each.outlines, shape) for each in (large, small))))
    assert seg.SegmentationType == encoding
    assert set(np.unique(seg.pixel_array)) == {0, 1 if encoding == "BINARY" else 255}


def test_forty_images_add_a_handful_of_series(study):
    for index in range(34):
        study.add(liver(), *[lesion(width=40 + index)] * (index < 5))
    study.add(liver(frame=2), lesion(frame=2), frames=3)
    for _ in range(4):
        study.add(liver(frame=2), frames=3)
    study.add(kidney(frame=3), frames=3)

    results = study.results()
    assert described(results) == [
        (910, "AI lesions", 5),
        (911, "AI lesions clip 35", 1),
        (950, "AI organs", 34),
        (951, "AI organs clip 40", 1),
    ]
    assert [frame for seg in results.segs[1::2] for _, _, frame in seg_masks(seg)] == [2, 3]
    assert len({dataset.SeriesInstanceUID for dataset in results.all}) == 6


def test_each_source_series_and_size_has_its_own_seg(study):
    study.add(liver())
    study.add(liver(), shape=(256, 320))
    study.add(liver(), SeriesInstanceUID="2.25.7", SeriesNumber=2)
    results = study.results()
    assert [name for _, name, _ in described(results)] == [
        "AI organs S1 320x240",
        "AI organs S1 320x256",
        "AI organs S2",
    ]
    assert results.segs[2].ReferencedSeriesSequence[0].SeriesInstanceUID == "2.25.7"


def test_a_view_saved_twice_is_one_segment_on_both_images_tracked_as_in_the_sr(study):
    for _ in range(2):
        study.add(liver(), lesion(), pixels=speckle(1))
    results = study.results()
    (segment,) = results.segs[0].SegmentSequence
    assert results.segs[0].NumberOfFrames == 2
    assert segment.TrackingUID == child(results.groups[0], "Tracking Unique Identifier").UID


def test_organs_stay_out_of_the_lesions_seg_and_overlap_is_declared(study):
    study.add(liver(), kidney(side="right"), oval(RENAL_CYST, side="right"))
    lesions, organs = study.results().segs
    assert [segment.SegmentLabel for segment in lesions.SegmentSequence] == ["AI L1 Rt possible cyst"]
    assert [segment.SegmentLabel for segment in organs.SegmentSequence] == ["AI liver", "AI right kidney"]
    assert (lesions.SegmentsOverlap, organs.SegmentsOverlap) == ("NO", "YES")


@pytest.mark.parametrize(("other", "spacing"), [((0.4, 0.3), [0.3, 0.4]), ((0.5, 0.5), None), (None, None)])
def test_a_pixel_spacing_is_given_only_where_every_image_has_it(study, other, spacing):
    study.add(liver(), scale=(0.4, 0.3))
    study.add(liver(), scale=other)
    (seg,) = study.results().segs
    assert seg.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].get("PixelSpacing") == spacing
