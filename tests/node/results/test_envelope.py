import pytest
from pydantic import ValidationError

from node.results.objects import SOP_CLASSES
from node.results.settings import ResultSettings
from tests.support.findings import MODELS, lesion, liver


def series(results):
    return list(dict.fromkeys((dataset.SeriesNumber, dataset.SeriesDescription) for dataset in results.all))


@pytest.fixture
def study(study):
    study.add(liver(), lesion())
    return study


def test_every_object_is_in_the_study_and_names_each_algorithm(study):
    results = study.results()
    assert {dataset.SOPClassUID for dataset in results.all} == set(SOP_CLASSES.values())
    for dataset in results.all:
        assert dataset.StudyInstanceUID == study.attributes["StudyInstanceUID"]
        assert all(uid.startswith("2.25.") for uid in (dataset.SOPInstanceUID, dataset.SeriesInstanceUID))
        assert {
            (item.ManufacturerModelName, item.SoftwareVersions, item.ContributionDescription[-64:])
            for item in dataset.ContributingEquipmentSequence
        } == {(model.name, model.version, model.weights_sha256) for model in MODELS}
        assert any("Unverified. Not for diagnosis." in str(element.value) for element in dataset.iterall())


def test_a_later_version_cites_its_predecessor_and_is_plainly_the_later_one(study):
    first = study.results()
    second = study.results(version=2, predecessor=first.predecessor)

    assert series(first) == [(900, "AI measurements"), (910, "AI lesions"), (950, "AI organs"), (901, "AI key images")]
    assert series(second) == [(number, f"v2 {description}") for number, description in series(first)]
    (cited,) = second.sr.PredecessorDocumentsSequence[0].ReferencedSeriesSequence
    assert cited.SeriesInstanceUID == first.sr.SeriesInstanceUID
    assert cited.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == first.sr.SOPInstanceUID
    assert (second.sr.SeriesDate, second.sr.SeriesTime) > (first.sr.SeriesDate, first.sr.SeriesTime)
    assert not {each.SeriesInstanceUID for each in first.all} & {each.SeriesInstanceUID for each in second.all}


def test_numbers_descriptions_and_the_uid_root_are_configurable(study):
    root = "1.2.826.0.1.3680043.10.99999.1234567.89"
    settings = ResultSettings(
        uid_root=f"{root}.", sr_series_number=7000, sr_description="KI-Maße", organ_seg_series_number=7100
    )
    results = study.results(settings)
    assert series(results)[::2] == [(7000, "KI-Maße"), (7100, "AI organs")]
    uids = [uid for dataset in results.all for uid in (dataset.SOPInstanceUID, dataset.SeriesInstanceUID)]
    assert all(uid.startswith(f"{root}.") and uid.is_valid for uid in uids)


@pytest.mark.parametrize(
    "wrong",
    [
        {"uid_root": "1.02.3"},
        {"uid_root": "hospital"},
        {"uid_root": "1." + "2" * 40},
        {"sr_description": "AI\\SR"},
        {"sr_description": "x" * 33},
        {"institution": "two\nlines"},
        {"sr_series_number": 0},
    ],
)
def test_a_setting_that_would_make_an_invalid_object_is_refused(wrong):
    with pytest.raises(ValidationError, match=next(iter(wrong))):
        ResultSettings(**wrong)
